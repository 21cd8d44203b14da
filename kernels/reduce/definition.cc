#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "kernels/core/check.h"
#include "kernels/core/module.h"
#include "kernels/core/parallel.h"
#include "kernels/reduce/reduce.h"

namespace fleetmark::kernels::reduce {
namespace {

constexpr uint64_t kHostGrain = 1 << 18;

Workload Reduction(const std::string& result, const Array& in, std::function<Check()> expect) {
  return {.arrays = {OutputArray(result, in.element, 1), in},
          .work = {.bytes = in.bytes(), .flops = in.count},
          .expect = std::move(expect)};
}

int32_t WrappedSum(const Array& in) {
  std::atomic<uint32_t> total = 0;
  ParallelFor(in.count, kHostGrain, [&](uint64_t begin, uint64_t end) {
    std::array<uint32_t, kCheckBlock> block;
    uint32_t sum = 0;
    for (uint64_t first = begin; first < end; first += kCheckBlock) {
      const uint64_t count = std::min(kCheckBlock, end - first);
      Contents(in, first, count, block.data());
      for (uint64_t i = 0; i < count; ++i) sum += block[i];
    }
    total += sum;
  });
  return static_cast<int32_t>(total.load());
}

Workload MakeSum(const Problem& problem) {
  const Element element = ElementOf(problem.precision);
  Array in = InputArray("in", element, problem.size.n, Uniform(problem.seed, kIn));
  if (problem.exact) MakeExactlySummable(in, problem.seed, kIn);
  Workload workload = Reduction("the sum", in, [in, exact = problem.exact] {
    if (in.element == Element::kI32) return ScalarCheck({static_cast<double>(WrappedSum(in)), 0});
    return ScalarCheck(ExpectedSum({in}, exact));
  });
  // An integer sum is exact already, and in f64 the bound is far below any one term.
  workload.wants_exact_pass = element == Element::kF32;
  return workload;
}

// The greatest of `sign` times each element, times `sign`.
double Extreme(const Array& in, double sign) {
  std::mutex mutex;
  double best = sign * Value(in, 0);
  ParallelFor(in.count, kHostGrain, [&, start = best](uint64_t begin, uint64_t end) {
    std::array<double, kCheckBlock> block;
    std::array<double, kCheckBlock> lanes;
    lanes.fill(start);
    for (uint64_t first = begin; first < end; first += kCheckBlock) {
      const uint64_t count = std::min(kCheckBlock, end - first);
      Values(in, first, std::span(block).first(count));
      for (uint64_t i = 0; i < count; ++i) lanes[i] = std::max(lanes[i], sign * block[i]);
    }
    const std::lock_guard lock(mutex);
    best = std::max(best, *std::max_element(lanes.begin(), lanes.end()));
  });
  return sign * best;
}

// A maximum is taken over negative numbers and a minimum over positive ones, so that starting from
// zero fails. Many elements tie near the extreme, so the one true extreme is planted: at a seeded
// place in the timed pass, and last in the exact one.
Workload MakeExtreme(const Problem& problem, int sign) {
  const Element element = ElementOf(problem.precision);
  const uint64_t n = problem.size.n;
  const int centre = -sign * 32768;
  Array in = InputArray("in", element, n,
                        element == Element::kI32
                            ? Whole(problem.seed, kIn, centre - 16384, centre + 16384)
                            : Uniform(problem.seed, kIn, static_cast<float>(centre), 16384));
  const uint64_t anywhere = uint64_t{RandomBits(in.pattern, 0)} << 32 | RandomBits(in.pattern, 1);
  in.plants = {{problem.exact ? n - 1 : anywhere % n, static_cast<float>(-sign * 7)}};
  Workload workload = Reduction(sign > 0 ? "the maximum" : "the minimum", in, [in, sign] {
    return ScalarCheck({Extreme(in, sign), 0});
  });
  workload.wants_exact_pass = true;
  return workload;
}

void Define(Registry& registry) {
  const auto add = [&](std::string name, std::string summary, std::vector<Kernel::Alias> aliases,
                       auto make) {
    registry.Add(Kernel{.name = std::move(name),
                        .summary = std::move(summary),
                        .aliases = std::move(aliases),
                        .precisions = {Precision::kI32, Precision::kF32, Precision::kF64},
                        .default_sizes = Geometric(1 << 20, 1 << 28, 4),
                        .default_cpu_sizes = Geometric(1 << 20, 1 << 26, 4),
                        .make = make});
  };
  add("reduce", "the sum of an array", {{"ireduce", Precision::kI32}}, MakeSum);
  add("reduce_min", "the least element of an array", {},
      [](const Problem& problem) { return MakeExtreme(problem, -1); });
  add("reduce_max", "the greatest element of an array", {},
      [](const Problem& problem) { return MakeExtreme(problem, 1); });
}

const Registrar kDefinition(Define);

}  // namespace
}  // namespace fleetmark::kernels::reduce
