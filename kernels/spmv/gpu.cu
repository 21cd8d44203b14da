#include <functional>

#include "kernels/backends/gpu/fold.cuh"
#include "kernels/spmv/gpu_vendor.cuh"
#include "kernels/spmv/spmv.h"

namespace fleetmark::kernels::spmv {
namespace {

constexpr int kThreads = 256;

// A team of kTeam lanes for each row. A lane takes aligned packs of four entries, and leaves out
// those of the neighbouring rows. A block takes several rounds of consecutive rows, which reuse the
// same part of x from the cache.
template <typename T, int kTeam, int kRounds>
__global__ void __launch_bounds__(kThreads)
    SpmvKernel(uint64_t n, uint64_t entries, T* __restrict__ y,
               const uint64_t* __restrict__ offsets, const int32_t* __restrict__ columns,
               const T* __restrict__ values, const T* __restrict__ x) {
  constexpr int kTeams = kThreads / kTeam;
  for (const uint64_t block : gpu::Blocks(CeilDiv(n, kTeams * kRounds))) {
    for (int round = 0; round < kRounds; ++round) {
      const uint64_t row = (block * kRounds + round) * kTeams + threadIdx.x / kTeam;
      const uint64_t begin = row < n ? offsets[row] : 0;
      const uint64_t end = row < n ? offsets[row + 1] : 0;
      T sum = 0;
      for (uint64_t first = begin / 4 * 4 + threadIdx.x % kTeam * 4; first < end;
           first += 4 * kTeam) {
        if (first + 4 <= entries) {
          const auto pack_columns = gpu::LoadPack<4>(columns + first);
          const auto pack_values = gpu::LoadPack<4>(values + first);
#pragma unroll
          for (int i = 0; i < 4; ++i) {
            const bool ours = first + i >= begin && first + i < end;
            sum += pack_values.at[i] * (ours ? x[pack_columns.at[i]] : T(0));
          }
        } else {
          for (uint64_t i = first < begin ? begin : first; i < end; ++i) {
            sum += values[i] * x[columns[i]];
          }
        }
      }
      sum = gpu::FoldLanes<kTeam>(sum, std::plus<T>());
      if (row < n && threadIdx.x % kTeam == 0) y[row] = sum;
    }
  }
}

template <typename T, int kTeam, int kRounds>
void LaunchProduct(const gpu::Gpu& gpu, uint64_t n, const Buffers& set) {
  gpu.Launch(SpmvKernel<T, kTeam, kRounds>, CeilDiv(n, kThreads / kTeam * kRounds), kThreads, n,
             set[kColumns].bytes / sizeof(int32_t), set[kY].as<T>(), set[kOffsets].as<uint64_t>(),
             set[kColumns].as<int32_t>(), set[kValues].as<T>(), set[kX].as<T>());
}

void RegisterGpu(Registry& registry) {
  registry.Add(gpu::SimpleVariant<double, float>(
      "spmv", "tuned",
      []<typename T>(gpu::Type<T>, const gpu::Gpu& gpu, Size size, const Buffers& set) {
        LaunchProduct<T, 8, 8>(gpu, size.n, set);
      }));
  registry.Add(GpuVendor());
}

const Registrar kGpu(RegisterGpu);

}  // namespace
}  // namespace fleetmark::kernels::spmv
