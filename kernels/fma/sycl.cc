#include "kernels/backends/sycl/launch.h"
#include "kernels/fma/fma.h"

namespace fleetmark::kernels::fma {
namespace {

const auto kLaunch = []<typename T>(T, sycl_api::Queue& queue, const Problem& problem,
                                    const Buffers& buffers) {
  const T* start = buffers[kStart].as<T>();
  T* out = buffers[kOut].as<T>();
  sycl_api::ForEach(queue, problem.device_lanes, [=, steps = problem.size.n](uint64_t lane) {
    T x[kChains];
#pragma unroll
    for (int c = 0; c < kChains; ++c) x[c] = start[c * kPeriod + lane % kPeriod];
#pragma unroll 16
    for (uint64_t step = 0; step < steps; ++step) {
#pragma unroll
      for (T& link : x) link = sycl::fma(link, T{kFactor}, T{kAddend});
    }
#pragma unroll
    for (int c = 1; c < kChains; ++c) x[0] += x[c];
    out[lane] = x[0];
  });
};

void RegisterSycl(Registry& registry) {
  sycl_api::AddLaunch<float, double>(registry, "fma", kLaunch);
}

const Registrar kSycl(RegisterSycl);

}  // namespace
}  // namespace fleetmark::kernels::fma
