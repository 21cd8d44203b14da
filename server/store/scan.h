// Reading results one at a time, for callers inside the coordinator that need no pages.
#pragma once

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "common/selector.h"
#include "fleetmark/v1/types.pb.h"
#include "server/store/sqlite.h"

namespace fleetmark {

// Passes `visit` the matching results, newest first and without raw samples, for as long as it
// returns true.
absl::Status ScanResults(Database& db, const Selector& selector,
                         absl::FunctionRef<bool(v1::Result& result)> visit);

}  // namespace fleetmark
