#include "kernels/axpy/axpy.h"
#include "kernels/backends/cpu/loops.h"
#include "kernels/backends/cpu/openblas.h"
#include "kernels/backends/cpu/stl.h"
#include "kernels/backends/cpu/variants.h"

namespace fleetmark::kernels::axpy {
namespace {

void RegisterCpu(Registry& registry) {
  cpu::AddThreaded<float, double>(
      registry, "axpy",
      []<typename T>(T, const cpu::Threads& threads, uint64_t n, const Buffers& buffers) {
        T* y = buffers[kY].as<T>();
        cpu::Map(threads, n, y, Formula{}, y, buffers[kX].as<T>());
      });
  cpu::AddOpenBlas(
      registry, "axpy",
      []<typename T>(T, const cpu::OpenBlas& blas, const Problem& problem, const Buffers& buffers) {
        blas.Axpy<T>(problem.size.n, kAlpha, buffers[kX].as<T>(), buffers[kY].as<T>());
      });
  cpu::AddStl<float, double>(
      registry, "axpy", []<typename T>(T, uint64_t n, const Buffers& buffers) {
        T* y = buffers[kY].as<T>();
        std::transform(cpu::kParallel, y, y + n, buffers[kX].as<T>(), y, Formula{});
      });
}

const Registrar kCpu(RegisterCpu);

}  // namespace
}  // namespace fleetmark::kernels::axpy
