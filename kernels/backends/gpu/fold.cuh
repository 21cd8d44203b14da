// Reductions at the speed of memory, in one launch and in a fixed order.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/backends/gpu/launch.cuh"
#include "kernels/backends/gpu/map.cuh"

namespace fleetmark::kernels::gpu {

// Combines each aligned group of `kWidth` lanes. Every lane gets its group's result.
template <int kWidth = kLanes, typename T, typename Op>
__device__ T FoldLanes(T value, Op op) {
#pragma unroll
  for (int mask = kWidth / 2; mask > 0; mask /= 2) value = op(value, ShuffleXor(value, mask));
  return value;
}

// Thread 0 gets the result. A barrier must separate two calls.
template <int kThreads, typename T, typename Op>
__device__ T FoldBlock(T value, Op op) {
  __shared__ T of_warp[kThreads / kLanes];
  value = FoldLanes(value, op);
  if (threadIdx.x % kLanes == 0) of_warp[threadIdx.x / kLanes] = value;
  __syncthreads();
  if (threadIdx.x == 0) {
    for (int warp = 1; warp < kThreads / kLanes; ++warp) value = op(value, of_warp[warp]);
  }
  return value;
}

// A term is the product of the inputs' elements, which for one input is the element.
template <int kPacks, typename T, typename Op, typename... Shares>
__device__ T FoldShares(T value, Op op, const Shares&... in) {
#pragma unroll
  for (int p = 0; p < kPacks; ++p) {
#pragma unroll
    for (int i = 0; i < Pack<T>::kSize; ++i) value = op(value, (in.packs[p].at[i] * ...));
  }
  return value;
}

// The block that finishes last combines all the blocks' results.
template <int kThreads, int kPacks, typename T, typename Op, typename... In>
__global__ void __launch_bounds__(kThreads)
    FoldKernel(T identity, uint64_t count, T* result, T* of_block, unsigned* done,
               const In*... in) {
  constexpr uint64_t kTile = kThreads * kPacks * Pack<T>::kSize;
  const Op op;
  T value = identity;
  for (const uint64_t tile : Blocks(count / kTile)) {
    const uint64_t first = tile * kTile + threadIdx.x * Pack<T>::kSize;
    value = FoldShares<kPacks>(value, op, Share<kThreads, kPacks, T>(in + first)...);
  }
  const uint64_t rest = count / kTile * kTile;
  for (const uint64_t i : Threads(count - rest)) value = op(value, (in[rest + i] * ...));
  value = FoldBlock<kThreads>(value, op);

  __shared__ bool last;
  if (threadIdx.x == 0) {
    of_block[blockIdx.x] = value;
    __threadfence();
    // Wraps to 0, ready for the next launch.
    last = atomicInc(done, gridDim.x - 1) == gridDim.x - 1;
  }
  __syncthreads();
  if (!last) return;
  __threadfence();
  value = identity;
#pragma unroll 4
  for (unsigned block = threadIdx.x; block < gridDim.x; block += kThreads) {
    value = op(value, static_cast<const volatile T*>(of_block)[block]);
  }
  value = FoldBlock<kThreads>(value, op);
  if (threadIdx.x == 0) *result = value;
}

// Returns a launch that folds arrays 1, 2 and so on, one for each `In`, into array 0.
template <typename T, typename Op, typename... In>
auto Fold(const Gpu& gpu, T identity, uint64_t count) {
  constexpr int kThreads = 1024;
  constexpr int kPacks = CeilDiv(4, sizeof...(In));
  // Many waves of short blocks keep the reads in one front, as in MapKernel.
  constexpr uint64_t kWaves = 8 * sizeof...(In);
  const auto kernel = FoldKernel<kThreads, kPacks, T, Op, In...>;
  const uint64_t tiles = CeilDiv(count, kThreads * kPacks * Pack<T>::kSize);
  // Huge arrays get more blocks rather than longer ones.
  const uint64_t blocks =
      std::clamp(kWaves * gpu.ResidentBlocks(kernel, kThreads), CeilDiv(tiles, kWaves), tiles);
  return
      [=, of_block = gpu.Scratch<T>(blocks), done = gpu.Scratch<unsigned>(1)](const Buffers& set) {
        [&]<size_t... kInput>(std::index_sequence<kInput...>) {
          gpu.Launch(kernel, blocks, kThreads, identity, count, set[0].as<T>(), of_block.get(),
                     done.get(), set[1 + kInput].template as<T>()...);
        }
        (std::index_sequence_for<In...>());
      };
}

}  // namespace fleetmark::kernels::gpu
