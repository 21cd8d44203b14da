#include <cmath>

#include "kernels/axpy/axpy.h"
#include "kernels/core/check.h"
#include "kernels/core/module.h"

namespace fleetmark::kernels::axpy {
namespace {

Workload Make(const Problem& problem) {
  const Element element = ElementOf(problem.precision);
  const uint64_t n = problem.size.n;
  Array y = InputArray("y", element, n, Uniform(problem.seed, kY));
  y.role = Array::Role::kInPlace;
  const Array x = InputArray("x", element, n, Uniform(problem.seed, kX));
  // Each launch rounds a product and a sum, and the host's own arithmetic rounds as well.
  const auto formula = [u = Roundoff(element)](double launches, double y0, double x0) {
    const double added = launches * kAlpha * x0;
    return Expected{y0 + added, (launches + 4) * u * (std::abs(y0) + std::abs(added))};
  };
  return {.arrays = {y, x},
          .work = {.bytes = Times(n, 3 * SizeOf(element)), .flops = Times(n, 2)},
          .expect = Immediately(ElementwiseCheck<2>({y, x}, formula))};
}

void Define(Registry& registry) {
  registry.Add(Kernel{.name = "axpy",
                      .summary = "y = alpha x + y",
                      .aliases = {{"saxpy", Precision::kF32}, {"daxpy", Precision::kF64}},
                      .precisions = {Precision::kF32, Precision::kF64},
                      .default_sizes = Geometric(1 << 20, 1 << 28, 4),
                      .default_cpu_sizes = Geometric(1 << 20, 1 << 26, 4),
                      .make = Make});
}

const Registrar kDefinition(Define);

}  // namespace
}  // namespace fleetmark::kernels::axpy
