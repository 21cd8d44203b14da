// nvbench's JSON.
#pragma once

#include <istream>

#include "absl/status/status.h"
#include "client/import/intake.h"
#include "client/import/json_stream.h"

namespace fleetmark {

inline constexpr char kNvbenchStatePath[] = "/benchmarks/*/states/*";

// `outline` is the file's document without its states.
absl::Status ReadNvbench(std::istream& file, const nlohmann::json& outline, Intake& intake);

}  // namespace fleetmark
