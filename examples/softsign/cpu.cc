// softsign on one CPU thread. This file is optional: it lets you try the check without a GPU.
#include <cmath>

#include "kernels/core/module.h"

namespace fleetmark::kernels::softsign {
namespace {

template <typename T>
Launcher Prepare(Device& /*device*/, const Problem& problem, const Buffers& /*first*/) {
  return {.launch = [n = problem.size.n](const Buffers& arrays) {
    T* out = arrays[0].as<T>();
    const T* in = arrays[1].as<T>();
    for (uint64_t i = 0; i < n; ++i) out[i] = in[i] / (1 + std::abs(in[i]));
  }};
}

void RegisterCpu(Registry& registry) {
  registry.Add(Variant{"softsign", "serial", {Precision::kF32}, Prepare<float>});
  registry.Add(Variant{"softsign", "serial", {Precision::kF64}, Prepare<double>});
}

const Registrar kCpu(RegisterCpu);

}  // namespace
}  // namespace fleetmark::kernels::softsign
