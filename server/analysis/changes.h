// What an upgrade changed.
#ifndef FLEETMARK_SERVER_ANALYSIS_CHANGES_H_
#define FLEETMARK_SERVER_ANALYSIS_CHANGES_H_

#include "fleetmark/v1/analysis.pb.h"
#include "server/analysis/snapshot.h"

namespace fleetmark {

// Pairs each device and point of `after` with itself in `before`.
v1::FindChangesResponse FindChanges(const Snapshot& before, const Snapshot& after);

}  // namespace fleetmark

#endif  // FLEETMARK_SERVER_ANALYSIS_CHANGES_H_
