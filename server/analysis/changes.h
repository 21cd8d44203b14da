// What an upgrade changed.
#pragma once

#include "fleetmark/v1/analysis.pb.h"
#include "server/analysis/snapshot.h"

namespace fleetmark {

// Pairs each device and point of `after` with itself in `before`.
v1::FindChangesResponse FindChanges(const Snapshot& before, const Snapshot& after);

}  // namespace fleetmark
