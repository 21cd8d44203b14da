#include "kernels/backends/gpu/launch.cuh"
#include "kernels/hotspot/hotspot.h"

namespace fleetmark::kernels::hotspot {
namespace {

constexpr int kThreads = 128;

// A thread has kWidth columns of kRows rows, so that it loads most of its neighbours only once. n
// is a multiple of kWidth.
template <typename T, int kWidth, int kRows>
__global__ void __launch_bounds__(kThreads)
    HotspotKernel(uint64_t n, unsigned tiles_across, T* __restrict__ next,
                  const T* __restrict__ temperature, const T* __restrict__ power) {
  for (const uint64_t tile : gpu::Blocks(CeilDiv(n, kRows) * tiles_across)) {
    const uint64_t top = uint64_t{static_cast<unsigned>(tile) / tiles_across} * kRows;
    const uint64_t left =
        uint64_t{static_cast<unsigned>(tile) % tiles_across * kThreads + threadIdx.x} * kWidth;
    if (left >= n) continue;
    // Row r of these is row top - 1 + r of the grid, clamped.
    const auto start_of = [&](int r) {
      const uint64_t below = top + r;
      return (below == 0 ? 0 : (below > n ? n : below) - 1) * n + left;
    };
    gpu::Pack<T, kWidth> rows[kRows + 2];
    gpu::Pack<T, kWidth> powers[kRows];
    T wests[kRows];
    T easts[kRows];
#pragma unroll
    for (int r = 0; r < kRows + 2; ++r) rows[r] = gpu::LoadPack<kWidth>(temperature + start_of(r));
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      const uint64_t start = start_of(r + 1);
      powers[r] = gpu::LoadPack<kWidth>(power + start);
      wests[r] = temperature[left == 0 ? start : start - 1];
      easts[r] = temperature[start + (left + kWidth == n ? kWidth - 1 : kWidth)];
    }
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      const gpu::Pack<T, kWidth>& here = rows[r + 1];
      gpu::Pack<T, kWidth> result;
#pragma unroll
      for (int i = 0; i < kWidth; ++i) {
        result.at[i] =
            Step(here.at[i], rows[r].at[i], rows[r + 2].at[i],
                 i == 0 ? wests[r] : here.at[(i + kWidth - 1) % kWidth],
                 i == kWidth - 1 ? easts[r] : here.at[(i + 1) % kWidth], powers[r].at[i]);
      }
      if (top + r < n) gpu::StorePack(next + start_of(r + 1), result);
    }
  }
}

template <typename T, int kWidth, int kRows>
void LaunchStep(const gpu::Gpu& gpu, uint64_t n, const Buffers& set) {
  const auto tiles_across = static_cast<unsigned>(CeilDiv(n, kThreads * kWidth));
  gpu.Launch(HotspotKernel<T, kWidth, kRows>, CeilDiv(n, kRows) * tiles_across, kThreads, n,
             tiles_across, set[kNext].as<T>(), set[kTemperature].as<T>(), set[kPower].as<T>());
}

void RegisterGpu(Registry& registry) {
  registry.Add(gpu::SimpleVariant<float, double>(
      "hotspot", "tuned",
      []<typename T>(gpu::Type<T>, const gpu::Gpu& gpu, Size size, const Buffers& set) {
        // Packs need every row to start aligned.
        constexpr int kWidth = gpu::Pack<T>::kSize;
        if (size.n % kWidth == 0) {
          LaunchStep<T, kWidth, 2>(gpu, size.n, set);
        } else {
          LaunchStep<T, 1, 8>(gpu, size.n, set);
        }
      }));
}

const Registrar kGpu(RegisterGpu);

}  // namespace
}  // namespace fleetmark::kernels::hotspot
