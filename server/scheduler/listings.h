// What the fleet has, as the Jobs service lists it.
#pragma once

#include "absl/status/statusor.h"
#include "fleetmark/v1/jobs.pb.h"
#include "server/scheduler/scheduler.h"

namespace fleetmark {

// In natural order. `now` is when a connected node was last seen.
absl::StatusOr<v1::ListNodesResponse> ListNodes(const Scheduler& scheduler,
                                                const v1::ListNodesRequest& request,
                                                absl::Time now);

absl::StatusOr<v1::ListKernelsResponse> ListKernels(const Fleet& fleet,
                                                    const v1::ListKernelsRequest& request);

}  // namespace fleetmark
