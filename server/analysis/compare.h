// Which is faster.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "fleetmark/v1/analysis.pb.h"
#include "server/analysis/snapshot.h"

namespace fleetmark {

// Leaves one model in a side, or refuses and lists the models. A name among `patterns` that is one
// model's whole name picks it, since no words tell "H200" from "H200 NVL". `selector` is the side
// as the user wrote it.
absl::Status NarrowToOneModel(Snapshot& side, const std::vector<std::string>& patterns,
                              std::string_view selector);

// B's speed over A's. Each side holds one model.
v1::CompareResponse Compare(const Snapshot& a, const Snapshot& b);

}  // namespace fleetmark
