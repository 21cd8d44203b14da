// Turns a Target into nodes and devices.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "fleetmark/v1/jobs.pb.h"
#include "server/scheduler/fleet.h"

namespace fleetmark {

// The names of the nodes that a request runs on, at least one. They may be absent and, if the
// request gives a wait, unknown. NOT_FOUND is a mistake that a worker's arrival could put right.
absl::StatusOr<std::vector<std::string>> ResolveNodes(const Fleet& fleet,
                                                      const v1::SubmitRequest& request);

// The devices that pass the target's labels, model and device list.
std::vector<DeviceView> FilterDevices(std::vector<DeviceView> devices, const v1::Target& target);

// Whether the target picks among a node's devices.
inline bool PicksDevices(const v1::Target& target) {
  return !target.model().empty() || !target.devices().empty();
}

// NOT_FOUND, naming the nearest known nodes.
absl::Status UnknownNodes(const Fleet& fleet, const std::vector<std::string>& names);

// A hostlist short enough for a message.
std::string BriefHostlist(std::vector<std::string> names);

}  // namespace fleetmark
