#include <utility>

#include "kernels/backends/sycl/launch.h"
#include "kernels/pathfinder/pathfinder.h"

namespace fleetmark::kernels::pathfinder {
namespace {

// A group takes several rows in one launch. Each row spoils one more column at either end of its
// strip, so neighbouring strips overlap by that much.
constexpr int kRowsAtOnce = 11;
constexpr int kStrip = sycl_api::kGroupSize;
constexpr int kGoodColumns = kStrip - 2 * kRowsAtOnce;
static_assert((kRows - 1) % (2 * kRowsAtOnce) == kRowsAtOnce, "the last launch must write kCosts");

void Descend(sycl_api::Queue& queue, uint64_t n, const int32_t* above, const int32_t* wall,
             int32_t* below) {
  const auto strip = [=](sycl::nd_item<1> item, const sycl::local_accessor<int32_t>& local) {
    const int x = item.get_local_id(0);
    // Left of the wall it wraps, so one test finds both edges.
    const uint64_t column = item.get_group(0) * kGoodColumns + x - kRowsAtOnce;
    int32_t cost = column < n ? above[column] : INT32_MAX;
    for (int row = 0; row < kRowsAtOnce; ++row) {
      // Two rows in turn, so that one barrier is enough.
      const int here = row % 2 * kStrip + x;
      local[here] = cost;
      sycl::group_barrier(item.get_group());
      if (column < n && x > 0 && x < kStrip - 1) {
        cost =
            wall[row * n + column] + sycl::min(cost, sycl::min(local[here - 1], local[here + 1]));
      }
    }
    if (column < n && x >= kRowsAtOnce && x < kStrip - kRowsAtOnce) below[column] = cost;
  };
  sycl_api::ForGroups<int32_t, 2 * kStrip>(queue, CeilDiv(n, kGoodColumns), strip);
}

// For a CPU, whose cache holds the rows of costs anyway.
void DescendOneRow(sycl_api::Queue& queue, uint64_t n, const int32_t* above, const int32_t* wall,
                   int32_t* below) {
  sycl_api::ForEach(queue, n, [=](uint64_t column) {
    const int32_t left = column > 0 ? above[column - 1] : INT32_MAX;
    const int32_t right = column + 1 < n ? above[column + 1] : INT32_MAX;
    below[column] = wall[column] + sycl::min(above[column], sycl::min(left, right));
  });
}

void LaunchDescents(int32_t /*zero*/, sycl_api::Queue& queue, const Problem& problem,
                    const Buffers& buffers) {
  const uint64_t n = problem.size.n;
  const int32_t* wall = buffers[kWall].as<int32_t>();
  int32_t* below = buffers[kCosts].as<int32_t>();
  int32_t* above = buffers[kSpare].as<int32_t>();
  const bool on_cpu = queue.on_cpu();
  for (int row = 1; row < kRows; row += on_cpu ? 1 : kRowsAtOnce) {
    (on_cpu ? DescendOneRow : Descend)(queue, n, row == 1 ? wall : above, wall + row * n, below);
    std::swap(above, below);
  }
}

void RegisterSycl(Registry& registry) {
  sycl_api::AddLaunch<int32_t>(registry, "pathfinder", LaunchDescents);
}

const Registrar kSycl(RegisterSycl);

}  // namespace
}  // namespace fleetmark::kernels::pathfinder
