// A row of our own CSV or JSON.
#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "client/import/intake.h"
#include "fleetmark/v1/types.pb.h"

namespace fleetmark {

// Adds a result whose columns are set, allowing for a file that was written by hand.
absl::Status AddOwnRow(v1::Result result, std::uint64_t line, Intake& intake);

}  // namespace fleetmark
