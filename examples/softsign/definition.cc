// What softsign is: its arrays, the work that it is credited with, and the host's check.
#include <cmath>

#include "kernels/core/check.h"
#include "kernels/core/module.h"

namespace fleetmark::kernels::softsign {
namespace {

Workload Make(const Problem& problem) {
  const Element element = ElementOf(problem.precision);
  const uint64_t n = problem.size.n;
  const Array in = InputArray("in", element, n, Uniform(problem.seed, /*stream=*/1));
  // The sum and the quotient each round once, on the device and again on the host.
  const auto expected = [u = Roundoff(element)](double /*launches*/, double x) {
    const double value = x / (1 + std::abs(x));
    return Expected{value, /*bound=*/6 * u * std::abs(value)};
  };
  return {.arrays = {OutputArray("out", element, n), in},
          .work = {.bytes = Times(in.bytes(), 2), .flops = Times(n, 2)},
          .expect = Immediately(ElementwiseCheck<1>({in}, expected))};
}

void Define(Registry& registry) {
  registry.Add(Kernel{.name = "softsign",
                      .summary = "out = in / (1 + |in|)",
                      .precisions = {Precision::kF32, Precision::kF64},
                      .default_sizes = Geometric(1 << 20, 1 << 26, 4),
                      .make = Make});
}

const Registrar kDefinition(Define);

}  // namespace
}  // namespace fleetmark::kernels::softsign
