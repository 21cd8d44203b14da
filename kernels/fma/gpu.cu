#include "kernels/backends/gpu/launch.cuh"
#include "kernels/fma/fma.h"

namespace fleetmark::kernels::fma {
namespace {

// So many steps a turn of the loop that its own instructions take under 1% of the issue slots.
constexpr int kUnrolled = 64;

template <typename T>
__device__ void Advance(T (&chains)[kChains], T factor, T addend) {
#pragma unroll
  for (T& x : chains) x = ::fma(x, factor, addend);
}

template <typename T>
__global__ void __launch_bounds__(256)
    FmaKernel(uint64_t lanes, uint64_t steps, T factor, T addend, T* out, const T* start) {
  const unsigned lane = blockIdx.x * blockDim.x + threadIdx.x;
  if (lane >= lanes) return;
  T chains[kChains];
#pragma unroll
  for (int chain = 0; chain < kChains; ++chain)
    chains[chain] = start[chain * kPeriod + lane % kPeriod];
#pragma unroll 1
  for (uint64_t turns = steps / kUnrolled; turns > 0; --turns) {
#pragma unroll
    for (int step = 0; step < kUnrolled; ++step) Advance(chains, factor, addend);
  }
#pragma unroll 1
  for (int rest = steps % kUnrolled; rest > 0; --rest) Advance(chains, factor, addend);
  T sum = chains[0];
#pragma unroll
  for (int chain = 1; chain < kChains; ++chain) sum += chains[chain];
  out[lane] = sum;
}

void RegisterGpu(Registry& registry) {
  registry.Add(gpu::SimpleVariant<float, double>(
      "fma", "tuned",
      []<typename T>(gpu::Type<T>, const gpu::Gpu& gpu, Size size, const Buffers& set) {
        const uint64_t lanes = set[kOut].bytes / sizeof(T);
        gpu.LaunchOver(FmaKernel<T>, lanes, lanes, size.n, T(kFactor), T(kAddend),
                       set[kOut].as<T>(), set[kStart].as<T>());
      }));
}

const Registrar kGpu(RegisterGpu);

}  // namespace
}  // namespace fleetmark::kernels::fma
