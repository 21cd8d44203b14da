#include "kernels/backends/gpu/map.cuh"
#include "kernels/batched/batched.h"
#include "kernels/stream/stream.h"

namespace fleetmark::kernels::batched {
namespace {

// A block for each entry.
template <typename T, int kThreads, bool kAccumulate>
__global__ void __launch_bounds__(kThreads)
    BatchedKernel(uint64_t entries, T* const* out_table, const T* const* in_table) {
  constexpr int kPacks = kBlock / gpu::Pack<T>::kSize / kThreads;
  using Share = gpu::Share<kThreads, kPacks, T>;
  const unsigned first = threadIdx.x * gpu::Pack<T>::kSize;
  for (const uint64_t entry : gpu::Blocks(entries)) {
    T* out = out_table[entry];
    const Share in(in_table[entry] + first);
    if constexpr (kAccumulate) {
      gpu::MapShares<kThreads, kPacks>(stream::Add{}, out, first, Share(out + first), in);
    } else {
      gpu::MapShares<kThreads, kPacks>(stream::Copy{}, out, first, in);
    }
  }
}

template <int kThreads, bool kAccumulate>
Variant Tuned(const char* kernel) {
  return gpu::SimpleVariant<double, float>(
      kernel, "tuned",
      []<typename T>(gpu::Type<T>, const gpu::Gpu& gpu, Size size, const Buffers& set) {
        gpu.Launch(BatchedKernel<T, kThreads, kAccumulate>, size.n, kThreads, size.n,
                   set[kOutTable].as<T*>(), set[kInTable].as<const T*>());
      });
}

void RegisterGpu(Registry& registry) {
  registry.Add(Tuned<128, false>("batched_copy"));
  registry.Add(Tuned<128, true>("batched_accumulate"));
}

const Registrar kGpu(RegisterGpu);

}  // namespace
}  // namespace fleetmark::kernels::batched
