#include "kernels/backends/gpu/launch.cuh"
#include "kernels/pathfinder/pathfinder.h"

namespace fleetmark::kernels::pathfinder {
namespace {

constexpr int kThreads = 512;
constexpr int kWidth = 4;
// A block works down a strip alone. What it cannot know of its neighbours spoils one more column at
// each side with every row, so it keeps only the middle.
constexpr int kMargin = 128;
constexpr int kKept = kThreads * kWidth - 2 * kMargin;
// Rows loaded ahead of their use.
constexpr int kAhead = 4;
static_assert(kMargin >= kRows && kRows % kAhead == 0);
// The cost of a cell outside the wall: too dear for any path, and too small to overflow.
constexpr int32_t kOutside = 1 << 20;

using Cells = gpu::Pack<int32_t, kWidth>;

// Left of the wall, `column` has wrapped to a huge number. With kAligned, n is whole packs.
template <bool kAligned>
__device__ Cells LoadCells(const int32_t* row, uint64_t column, uint64_t n) {
  Cells cells;
  if (kAligned) cells = gpu::LoadPack<kWidth>(row + (column < n ? column : 0));
#pragma unroll
  for (int i = 0; i < kWidth; ++i) {
    if (kAligned && column >= n) cells.at[i] = kOutside;
    if (!kAligned) cells.at[i] = column + i < n ? row[column + i] : kOutside;
  }
  return cells;
}

template <bool kAligned>
__global__ void __launch_bounds__(kThreads)
    StripKernel(uint64_t n, int32_t* __restrict__ costs, const int32_t* __restrict__ wall) {
  // Two of each, so that one barrier a row is enough.
  __shared__ int32_t firsts[2][kThreads];
  __shared__ int32_t lasts[2][kThreads];
  const int thread = threadIdx.x;
  for (const uint64_t strip : gpu::Blocks(CeilDiv(n, kKept))) {
    const uint64_t column = strip * kKept + thread * kWidth - kMargin;
    Cells cost = {};
    for (int top = 0; top < kRows; top += kAhead) {
      Cells rows[kAhead];
#pragma unroll
      for (int r = 0; r < kAhead; ++r)
        rows[r] = LoadCells<kAligned>(wall + (top + r) * n, column, n);
#pragma unroll
      for (int r = 0; r < kAhead; ++r) {
        firsts[r % 2][thread] = cost.at[0];
        lasts[r % 2][thread] = cost.at[kWidth - 1];
        __syncthreads();
        int32_t left = lasts[r % 2][max(thread - 1, 0)];
        const int32_t beyond = firsts[r % 2][min(thread + 1, kThreads - 1)];
#pragma unroll
        for (int i = 0; i < kWidth; ++i) {
          const int32_t above = cost.at[i];
          const int32_t right = i + 1 < kWidth ? cost.at[(i + 1) % kWidth] : beyond;
          cost.at[i] = rows[r].at[i] + min(above, min(left, right));
          left = above;
        }
      }
    }
    if (thread * kWidth < kMargin || thread * kWidth >= kMargin + kKept) continue;
#pragma unroll
    for (int i = 0; i < kWidth; ++i) {
      if (column + i < n) costs[column + i] = cost.at[i];
    }
  }
}

void RegisterGpu(Registry& registry) {
  registry.Add(gpu::SimpleVariant<int32_t>(
      "pathfinder", "tuned", [](auto, const gpu::Gpu& gpu, Size size, const Buffers& set) {
        gpu.Launch(size.n % kWidth == 0 ? StripKernel<true> : StripKernel<false>,
                   CeilDiv(size.n, kKept), kThreads, size.n, set[kCosts].as<int32_t>(),
                   set[kWall].as<int32_t>());
      }));
}

const Registrar kGpu(RegisterGpu);

}  // namespace
}  // namespace fleetmark::kernels::pathfinder
