#include <array>
#include <cmath>
#include <string>
#include <utility>

#include "kernels/core/check.h"
#include "kernels/core/module.h"
#include "kernels/stream/stream.h"

namespace fleetmark::kernels::stream {
namespace {

template <size_t kInputs>
std::array<Array, kInputs> Inputs(const Problem& problem) {
  std::array<Array, kInputs> inputs;
  for (size_t i = 0; i != kInputs; ++i) {
    inputs[i] = InputArray(i == 0 ? "a" : "b", ElementOf(problem.precision), problem.size.n,
                           Uniform(problem.seed, kA + i));
  }
  return inputs;
}

// `formula` gives the value, and the sum of the magnitudes that are rounded on the way to it.
template <size_t kInputs, typename Formula>
std::function<Workload(const Problem&)> Elementwise(uint64_t flops, Formula formula) {
  return [=](const Problem& problem) {
    const Element element = ElementOf(problem.precision);
    const uint64_t n = problem.size.n;
    const std::array<Array, kInputs> inputs = Inputs<kInputs>(problem);
    const auto bounded = [formula, u = Roundoff(element)](double /*launches*/, auto... values) {
      const Expected expected = formula(values...);
      return Expected{expected.value, 4 * u * expected.bound};
    };
    Workload workload{
        .arrays = {OutputArray("out", element, n)},
        .work = {.bytes = Times(n, (kInputs + 1) * SizeOf(element)), .flops = Times(n, flops)},
        .expect = Immediately(ElementwiseCheck(inputs, bounded))};
    workload.arrays.insert(workload.arrays.end(), inputs.begin(), inputs.end());
    return workload;
  };
}

Workload MakeDot(const Problem& problem) {
  const Element element = ElementOf(problem.precision);
  const uint64_t n = problem.size.n;
  std::array<Array, 2> inputs = Inputs<2>(problem);
  if (problem.exact) {
    MakeExactlySummable(inputs[0], problem.seed, kA);
    MakeExactlySummable(inputs[1], problem.seed, kB);
  }
  return {.arrays = {OutputArray("the dot product", element, 1), inputs[0], inputs[1]},
          .work = {.bytes = Times(n, 2 * SizeOf(element)), .flops = Times(n, 2)},
          .expect =
              [inputs, exact = problem.exact] {
                return ScalarCheck(ExpectedSum({inputs[0], inputs[1]}, exact));
              },
          // In f64 the bound is far below any one term.
          .wants_exact_pass = element == Element::kF32};
}

void Define(Registry& registry) {
  const auto add = [&](std::string name, std::string summary, auto make) {
    registry.Add(Kernel{.name = std::move(name),
                        .summary = std::move(summary),
                        .precisions = {Precision::kF64, Precision::kF32},
                        .default_sizes = Geometric(1 << 20, 1 << 28, 4),
                        .default_cpu_sizes = Geometric(1 << 20, 1 << 26, 4),
                        .make = make});
  };
  add("fill", "out = s", Elementwise<0>(0, [] { return Expected{kScalar, 0}; }));
  add("copy", "out = a", Elementwise<1>(0, [](double a) { return Expected{a, 0}; }));
  add("scale", "out = s a", Elementwise<1>(1, [](double a) {
        return Expected{a * kScalar, std::abs(a)};
      }));
  add("add", "out = a + b", Elementwise<2>(1, [](double a, double b) {
        return Expected{a + b, std::abs(a + b)};
      }));
  add("triad", "out = a + s b", Elementwise<2>(2, [](double a, double b) {
        return Expected{a + b * kScalar, std::abs(a) + std::abs(b)};
      }));
  add("dot", "the sum of a[i] b[i]", MakeDot);
}

const Registrar kDefinition(Define);

}  // namespace
}  // namespace fleetmark::kernels::stream
