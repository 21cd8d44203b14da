#include "kernels/backends/gpu/map.cuh"
#include "kernels/batched/batched.h"
#include "kernels/stream/stream.h"

namespace fleetmark::kernels::batched {
namespace {

constexpr int kThreads = 128;

template <typename T>
struct Tables {
  T** out;
  const T** in;
};

// A block for each entry.
template <typename T, bool kAccumulate>
__global__ void __launch_bounds__(kThreads) BatchedKernel(uint64_t entries, Tables<T> tables) {
  constexpr int kPacks = kBlock / gpu::Pack<T>::kSize / kThreads;
  using Share = gpu::Share<kThreads, kPacks, T>;
  const unsigned first = threadIdx.x * gpu::Pack<T>::kSize;
  for (const uint64_t entry : gpu::Blocks(entries)) {
    T* out = tables.out[entry];
    const Share in(tables.in[entry] + first);
    if constexpr (kAccumulate) {
      gpu::MapShares<kThreads, kPacks>(stream::Add{}, out, first, Share(out + first), in);
    } else {
      gpu::MapShares<kThreads, kPacks>(stream::Copy{}, out, first, in);
    }
  }
}

// DRAM takes scattered writes worse than scattered reads, so entries are best taken by target.
template <typename T>
__global__ void OrderKernel(uint64_t entries, Tables<T> ordered, Tables<T> given, const T* out) {
  for (const uint64_t entry : gpu::Threads(entries)) {
    const uint64_t place = (given.out[entry] - out) / kBlock;
    ordered.out[place] = given.out[entry];
    ordered.in[place] = given.in[entry];
  }
}

template <bool kAccumulate>
Variant Tuned(const char* kernel) {
  return gpu::TypedVariant<double, float>(
      kernel, "tuned", []<typename T>(gpu::Type<T>, gpu::Gpu gpu, const Problem& problem) {
        const uint64_t n = problem.size.n;
        // Below this, the extra launch costs more than it gains.
        const uint64_t cache = gpu::Attribute(cudaDevAttrL2CacheSize, gpu.ordinal);
        const bool order = n * kBlock * sizeof(T) > 4 * cache;
        return [=, outs = gpu.Scratch<T*>(n), ins = gpu.Scratch<const T*>(n)](const Buffers& set) {
          const Tables<T> given{set[kOutTable].as<T*>(), set[kInTable].as<const T*>()};
          const Tables<T> ordered{outs.get(), ins.get()};
          if (order) gpu.LaunchOver(OrderKernel<T>, n, n, ordered, given, set[kOut].as<T>());
          gpu.Launch(BatchedKernel<T, kAccumulate>, n, kThreads, n, order ? ordered : given);
        };
      });
}

void RegisterGpu(Registry& registry) {
  registry.Add(Tuned<false>("batched_copy"));
  registry.Add(Tuned<true>("batched_accumulate"));
}

const Registrar kGpu(RegisterGpu);

}  // namespace
}  // namespace fleetmark::kernels::batched
