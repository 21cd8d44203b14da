#include <functional>

#include "kernels/backends/gpu/fold.cuh"
#include "kernels/spmv/gpu_vendor.cuh"
#include "kernels/spmv/spmv.h"

namespace fleetmark::kernels::spmv {
namespace {

constexpr int kThreads = 256;
// Consecutive rows, which reuse the same part of x from the cache.
constexpr int kRowsPerBlock = 256;
constexpr int kLanesPerRow = 4;

// One lane's share of the entries from `begin` to `end`. It takes aligned packs, several at once so
// that their loads overlap, and leaves out the entries of the neighbouring rows.
template <typename T, int kWidth>
__device__ T SumShare(unsigned begin, unsigned end, const int32_t* __restrict__ columns,
                      const T* __restrict__ values, const T* __restrict__ x) {
  constexpr int kPacks = 16 / sizeof(T);
  constexpr unsigned kStep = kWidth * kLanesPerRow;
  T sum = 0;
  for (unsigned first = (begin / kWidth + threadIdx.x % kLanesPerRow) * kWidth; first < end;
       first += kPacks * kStep) {
    gpu::Pack<int32_t, kWidth> pack_columns[kPacks];
    gpu::Pack<T, kWidth> pack_values[kPacks];
#pragma unroll
    for (int p = 0; p < kPacks; ++p) {
      if (first + p * kStep >= end) continue;
      pack_columns[p] = gpu::LoadPack<kWidth>(columns + first + p * kStep);
      pack_values[p] = gpu::LoadPack<kWidth>(values + first + p * kStep);
    }
#pragma unroll
    for (int p = 0; p < kPacks; ++p) {
#pragma unroll
      for (int i = 0; i < kWidth; ++i) {
        // An entry before `begin` wraps to a large number.
        if (first + p * kStep + i - begin < end - begin) {
          sum += pack_values[p].at[i] * x[pack_columns[p].at[i]];
        }
      }
    }
  }
  return sum;
}

// The number of entries is a multiple of kWidth.
template <typename T, int kWidth>
__global__ void __launch_bounds__(kThreads)
    SpmvKernel(uint64_t n, T* __restrict__ y, const uint64_t* __restrict__ offsets,
               const int32_t* __restrict__ columns, const T* __restrict__ values,
               const T* __restrict__ x) {
  __shared__ unsigned starts[kRowsPerBlock + 1];
  const uint64_t top = uint64_t{blockIdx.x} * kRowsPerBlock;
  const uint64_t base = offsets[top] / kWidth * kWidth;
  for (int r = threadIdx.x; r <= kRowsPerBlock; r += kThreads) {
    starts[r] = static_cast<unsigned>(offsets[top + r < n ? top + r : n] - base);
  }
  __syncthreads();
  for (int r = threadIdx.x / kLanesPerRow; r < kRowsPerBlock; r += kThreads / kLanesPerRow) {
    const T share = SumShare<T, kWidth>(starts[r], starts[r + 1], columns + base, values + base, x);
    const T sum = gpu::FoldLanes<kLanesPerRow>(share, std::plus<T>());
    if (threadIdx.x % kLanesPerRow == 0 && top + r < n) y[top + r] = sum;
  }
}

template <typename T>
void LaunchTuned(gpu::Type<T>, const gpu::Gpu& gpu, Size size, const Buffers& set) {
  const bool whole_packs = set[kColumns].bytes / sizeof(int32_t) % 4 == 0;
  gpu.Launch(whole_packs ? SpmvKernel<T, 4> : SpmvKernel<T, 1>, CeilDiv(size.n, kRowsPerBlock),
             kThreads, size.n, set[kY].as<T>(), set[kOffsets].as<uint64_t>(),
             set[kColumns].as<int32_t>(), set[kValues].as<T>(), set[kX].as<T>());
}

void RegisterGpu(Registry& registry) {
  registry.Add(gpu::SimpleVariant<double, float>(
      "spmv", "tuned", [](auto... arguments) { LaunchTuned(arguments...); }));
  registry.Add(GpuVendor());
}

const Registrar kGpu(RegisterGpu);

}  // namespace
}  // namespace fleetmark::kernels::spmv
