#include <functional>
#include <string>

#include "kernels/backends/cpu/loops.h"
#include "kernels/backends/cpu/stl.h"
#include "kernels/backends/cpu/variants.h"
#include "kernels/stream/stream.h"

namespace fleetmark::kernels::stream {
namespace {

template <typename Formula, ArrayIndex... kInputs>
void AddFormula(Registry& registry, const std::string& kernel) {
  cpu::AddThreaded<double, float>(
      registry, kernel,
      []<typename T>(T, const cpu::Threads& threads, uint64_t n, const Buffers& buffers) {
        const auto formula = [](auto... in) { return Formula{}.template operator()<T>(in...); };
        cpu::Map(threads, n, buffers[kOut].as<T>(), formula, buffers[kInputs].as<T>()...);
      });
  cpu::AddStl<double, float>(
      registry, kernel, []<typename T>(T, uint64_t n, const Buffers& buffers) {
        T* out = buffers[kOut].as<T>();
        if constexpr (sizeof...(kInputs) == 0) {
          std::fill_n(cpu::kParallel, out, n, kScalar);
        } else if constexpr (const T* a = buffers[kA].as<T>(); sizeof...(kInputs) == 1) {
          std::transform(cpu::kParallel, a, a + n, out, Formula{});
        } else {
          std::transform(cpu::kParallel, a, a + n, buffers[kB].as<T>(), out, Formula{});
        }
      });
}

void RegisterCpu(Registry& registry) {
  AddFormula<Fill>(registry, "fill");
  AddFormula<Copy, kA>(registry, "copy");
  AddFormula<Scale, kA>(registry, "scale");
  AddFormula<Add, kA, kB>(registry, "add");
  AddFormula<Triad, kA, kB>(registry, "triad");
  cpu::AddThreaded<double, float>(
      registry, "dot",
      []<typename T>(T zero, const cpu::Threads& threads, uint64_t n, const Buffers& buffers) {
        *buffers[kOut].as<T>() = cpu::Fold(threads, n, zero, std::plus(), std::multiplies(),
                                           buffers[kA].as<T>(), buffers[kB].as<T>());
      });
  cpu::AddStl<double, float>(
      registry, "dot", []<typename T>(T, uint64_t n, const Buffers& buffers) {
        const T* a = buffers[kA].as<T>();
        *buffers[kOut].as<T>() =
            std::transform_reduce(cpu::kParallel, a, a + n, buffers[kB].as<T>(), 0.0);
      });
}

const Registrar kCpu(RegisterCpu);

}  // namespace
}  // namespace fleetmark::kernels::stream
