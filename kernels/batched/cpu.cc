#include <algorithm>
#include <string>

#include "kernels/backends/cpu/loops.h"
#include "kernels/backends/cpu/stl.h"
#include "kernels/backends/cpu/variants.h"
#include "kernels/batched/batched.h"

namespace fleetmark::kernels::batched {
namespace {

template <typename T, bool kAccumulate>
void MoveBlocks(const cpu::Threads& threads, uint64_t n, T* const* outs, T* const* ins) {
  const bool stream = !kAccumulate && threads.Overflows(2 * n * kBlock * sizeof(T));
  threads.Split(n, kBlock * sizeof(T), [&](auto width, cpu::Share share) {
    using V = cpu::Vector<T, width>;
    for (uint64_t entry = share.begin; entry < share.end; ++entry) {
      T* const out = outs[entry];
      const T* const in = ins[entry];
      // No prefetcher can guess where the next blocks are.
      const uint64_t next = std::min(entry + 1, n - 1);
      for (uint64_t i = 0; i < kBlock; i += width / sizeof(T)) {
        __builtin_prefetch(ins[next] + i, 0, 2);
        V values = cpu::Load<V>(in + i);
        if constexpr (kAccumulate) {
          __builtin_prefetch(outs[next] + i, 0, 2);
          values += cpu::Load<V>(out + i);
        }
        cpu::WriteVectors(width, stream, out + i, values);
      }
    }
    cpu::FinishStreaming();
  });
}

template <bool kAccumulate>
void AddBatched(Registry& registry, const std::string& kernel) {
  cpu::AddThreaded<double, float>(
      registry, kernel,
      []<typename T>(T, const cpu::Threads& threads, uint64_t n, const Buffers& buffers) {
        MoveBlocks<T, kAccumulate>(threads, n, buffers[kOutTable].as<T*>(),
                                   buffers[kInTable].as<T*>());
      });
  cpu::AddStl<double, float>(
      registry, kernel, []<typename T>(T, uint64_t n, const Buffers& buffers) {
        T* const* outs = buffers[kOutTable].as<T*>();
        T* const* ins = buffers[kInTable].as<T*>();
        std::for_each(cpu::kParallel, outs, outs + n, [=](T* const& out) {
          std::transform(out, out + kBlock, ins[&out - outs], out,
                         [](T old, T in) { return kAccumulate ? old + in : in; });
        });
      });
}

void RegisterCpu(Registry& registry) {
  AddBatched<false>(registry, "batched_copy");
  AddBatched<true>(registry, "batched_accumulate");
}

const Registrar kCpu(RegisterCpu);

}  // namespace
}  // namespace fleetmark::kernels::batched
