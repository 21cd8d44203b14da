// Finds the names in a request that none of its nodes knows.
#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "fleetmark/v1/jobs.pb.h"
#include "server/scheduler/fleet.h"

namespace fleetmark {

// A name that only some of the nodes know is no mistake: on the others its points end UNSUPPORTED.
// A broken or unknown node is given the benefit of the doubt, so that it fails rather than the
// call.
absl::Status CheckNames(const Fleet& fleet, const std::vector<std::string>& nodes,
                        const v1::SubmitRequest& request);

}  // namespace fleetmark
