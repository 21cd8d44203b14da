// bfs: the number of hops from vertex 0 to each vertex of a directed graph, or -1.
#pragma once

#include <cstdint>

namespace fleetmark::kernels::bfs {

// The graph is in CSR form: n + 1 offsets of 64 bits, and 32-bit targets. kHops starts poisoned, so
// a launch sets all of it. kQueue is room for n 32-bit vertices.
enum ArrayIndex { kHops, kOffsets, kTargets, kQueue };

inline constexpr uint64_t kMeanDegree = 6;
inline constexpr int32_t kUnreached = -1;

}  // namespace fleetmark::kernels::bfs
