#include "kernels/backends/gpu/fold.cuh"
#include "kernels/backends/gpu/map.cuh"
#include "kernels/stream/stream.h"

namespace fleetmark::kernels::stream {
namespace {

using gpu::Gpu;
using gpu::Type;

template <typename Formula, ArrayIndex... kInputs>
Variant Elementwise(const char* kernel) {
  return gpu::SimpleVariant<double, float>(
      kernel, "tuned", []<typename T>(Type<T>, const Gpu& gpu, Size size, const Buffers& set) {
        gpu::Map(gpu, Formula{}, size.n, set[kOut].as<T>(), set[kInputs].template as<T>()...);
      });
}

void RegisterGpu(Registry& registry) {
  registry.Add(Elementwise<Fill>("fill"));
  registry.Add(Elementwise<Copy, kA>("copy"));
  registry.Add(Elementwise<Scale, kA>("scale"));
  registry.Add(Elementwise<Add, kA, kB>("add"));
  registry.Add(Elementwise<Triad, kA, kB>("triad"));
  registry.Add(gpu::TypedVariant<double, float>(
      "dot", "tuned", []<typename T>(Type<T>, Gpu gpu, const Problem& problem) {
        return gpu::Fold<T, Add, T, T>(gpu, 0, problem.size.n);
      }));
}

const Registrar kGpu(RegisterGpu);

}  // namespace
}  // namespace fleetmark::kernels::stream
