// How workerd starts bench-runner. Their messages are in fleetmark/runner/pipe.proto.
#pragma once

#include <cstddef>

namespace fleetmark {

// The runner's one argument.
inline constexpr char kServeArgument[] = "--serve";
inline constexpr int kEventDescriptor = 3;
// Keeps the report that carries an event under gRPC's 4 MiB.
inline constexpr size_t kMaxEventBytes = size_t{3} << 20;

}  // namespace fleetmark
