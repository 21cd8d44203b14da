// pathfinder: the cheapest way down a wall to each cell of its last row. A cell costs its own value
// plus the least of the three above it, or of two at an edge.
#pragma once

namespace fleetmark::kernels::pathfinder {

// kWall is kRows by n, row-major. kCosts is the last row's costs, and kSpare room for another row.
enum ArrayIndex { kCosts, kWall, kSpare };

inline constexpr int kRows = 100;

}  // namespace fleetmark::kernels::pathfinder
