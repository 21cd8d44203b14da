// Element-wise kernels at the speed of memory: out[i] = formula(in[i]...).
#pragma once

#include <cstdint>

#include "kernels/backends/gpu/launch.cuh"

namespace fleetmark::kernels::gpu {

// Wraps a formula that takes the element's index before the inputs.
template <typename Formula>
struct Indexed : Formula {};

template <typename T, typename Formula, typename... In>
__device__ T Apply(const Formula& formula, uint64_t, In... in) {
  if constexpr (sizeof...(In) == 0) {
    return formula.template operator()<T>();
  } else {
    return formula(in...);
  }
}
template <typename T, typename Formula, typename... In>
__device__ T Apply(const Indexed<Formula>& formula, uint64_t index, In... in) {
  return formula(index, in...);
}

// A thread's packs of one array, a block's width apart.
template <int kThreads, int kPacks, typename T>
struct Share {
  __device__ explicit Share(const T* first) {
#pragma unroll
    for (int p = 0; p < kPacks; ++p) {
      packs[p] = LoadPack<Pack<T>::kSize>(first + p * kThreads * Pack<T>::kSize);
    }
  }
  Pack<T> packs[kPacks];
};

// Taking the shares as arguments puts every load before the first store, although they may alias.
template <int kThreads, int kPacks, typename T, typename Formula, typename... Shares>
__device__ void MapShares(const Formula& formula, T* out, uint64_t first, const Shares&... in) {
  constexpr int kSize = Pack<T>::kSize;
#pragma unroll
  for (int p = 0; p < kPacks; ++p) {
    const uint64_t at = first + p * kThreads * kSize;
    Pack<T> result;
#pragma unroll
    for (int i = 0; i < kSize; ++i) result.at[i] = Apply<T>(formula, at + i, in.packs[p].at[i]...);
    StorePack(out + at, result);
  }
}

// One pack a thread. Short-lived blocks start in order, so the device sweeps memory in one narrow
// front, which DRAM serves better than the spread-out fronts of long-lived ones.
template <typename T, typename Formula, typename... In>
__global__ void MapKernel(Formula formula, uint64_t count, T* out, const In*... in) {
  constexpr int kSize = Pack<T>::kSize;
  for (const uint64_t pack : Threads(count / kSize)) {
    MapShares<1, 1>(formula, out, pack * kSize, Share<1, 1, T>(in + pack * kSize)...);
  }
  for (const uint64_t i : Threads(count % kSize)) {
    const uint64_t at = count - 1 - i;
    out[at] = Apply<T>(formula, at, in[at]...);
  }
}

// The arrays must be aligned to 16 bytes. `out` may be one of the inputs.
template <typename T, typename Formula, typename... In>
void Map(const Gpu& gpu, Formula formula, uint64_t count, T* out, const In*... in) {
  gpu.LaunchOver(MapKernel<T, Formula, In...>, CeilDiv(count, Pack<T>::kSize), formula, count, out,
                 in...);
}

}  // namespace fleetmark::kernels::gpu
