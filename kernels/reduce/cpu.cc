#include <functional>
#include <string>

#include "kernels/backends/cpu/loops.h"
#include "kernels/backends/cpu/stl.h"
#include "kernels/backends/cpu/variants.h"
#include "kernels/reduce/reduce.h"

namespace fleetmark::kernels::reduce {
namespace {

template <typename Combine>
void AddReduction(Registry& registry, const std::string& kernel) {
  cpu::AddThreaded<int32_t, float, double>(
      registry, kernel,
      []<typename T>(T, const cpu::Threads& threads, uint64_t n, const Buffers& buffers) {
        *buffers[kResult].as<T>() = cpu::Fold(threads, n, Combine::template kIdentity<T>, Combine{},
                                              std::identity(), buffers[kIn].as<T>());
      });
  cpu::AddStl<int32_t, float, double>(
      registry, kernel, []<typename T>(T, uint64_t n, const Buffers& buffers) {
        const T* in = buffers[kIn].as<T>();
        const auto combine = [](cpu::Total<T> a, cpu::Total<T> b) { return Combine{}(a, b); };
        *buffers[kResult].as<T>() = std::reduce(
            cpu::kParallel, in, in + n, cpu::Total<T>{Combine::template kIdentity<T>}, combine);
      });
}

void RegisterCpu(Registry& registry) {
  AddReduction<Sum>(registry, "reduce");
  AddReduction<Min>(registry, "reduce_min");
  AddReduction<Max>(registry, "reduce_max");
}

const Registrar kCpu(RegisterCpu);

}  // namespace
}  // namespace fleetmark::kernels::reduce
