#include <cmath>

#include "kernels/backends/cpu/variants.h"
#include "kernels/fma/fma.h"

namespace fleetmark::kernels::fma {
namespace {

// One vector of lanes. Its eight chains cover the latency of two pipelines.
template <typename T, int kBytes>
void RunLanes(cpu::Width<kBytes>, uint64_t steps, const T* start, T* out) {
  using V = cpu::Vector<T, kBytes>;
  V chains[kChains];
  for (int c = 0; c < kChains; ++c) chains[c] = cpu::Load<V>(start + c * kPeriod);
  for (uint64_t step = 0; step < steps; ++step) {
#pragma GCC unroll 8
    for (V& x : chains) {
      if constexpr (kBytes > 16) {
        // The build fuses this.
        x = x * T{kFactor} + T{kAddend};
      } else {
        for (size_t i = 0; i < kBytes / sizeof(T); ++i)
          x[i] = std::fma(x[i], T{kFactor}, T{kAddend});
      }
    }
  }
  V sum = chains[0];
  for (int c = 1; c < kChains; ++c) sum += chains[c];
  cpu::Store(out, sum);
}

void RegisterCpu(Registry& registry) {
  cpu::AddThreaded<float, double>(
      registry, "fma",
      []<typename T>(T, const cpu::Threads& threads, uint64_t n, const Buffers& buffers) {
        const uint64_t lanes = buffers[kOut].bytes / sizeof(T);
        threads.Run(threads.size(), [&](auto width, int member) {
          const cpu::Share share = cpu::ShareOf(lanes, kPeriod, member, threads.size());
          for (uint64_t lane = share.begin; lane < share.end; lane += width / sizeof(T)) {
            RunLanes(width, n, buffers[kStart].as<T>() + lane % kPeriod,
                     buffers[kOut].as<T>() + lane);
          }
        });
      });
}

const Registrar kCpu(RegisterCpu);

}  // namespace
}  // namespace fleetmark::kernels::fma
