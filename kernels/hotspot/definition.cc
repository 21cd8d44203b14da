#include <algorithm>
#include <array>

#include "kernels/core/check.h"
#include "kernels/core/module.h"
#include "kernels/hotspot/hotspot.h"

namespace fleetmark::kernels::hotspot {
namespace {

// The cells from `column` on in one row.
void ExpectRun(const Array& temperature, const Array& power, uint64_t n, uint64_t row,
               uint64_t column, std::span<double> out) {
  const uint64_t count = out.size();
  const uint64_t first = row * n + column;
  std::array<double, kCheckBlock> north;
  std::array<double, kCheckBlock> south;
  std::array<double, kCheckBlock + 2> middle;
  Values(temperature, row > 0 ? first - n : first, std::span(north).first(count));
  Values(temperature, row + 1 < n ? first + n : first, std::span(south).first(count));
  Values(temperature, first, std::span(middle).subspan(1, count));
  middle[0] = Value(temperature, column > 0 ? first - 1 : first);
  middle[count + 1] = Value(temperature, column + count < n ? first + count : first + count - 1);
  Values(power, first, out);
  for (uint64_t i = 0; i < count; ++i) {
    const double here = middle[i + 1];
    const double flow = kAcross * ((north[i] - here) + (south[i] - here)) +
                        kAlong * ((middle[i] - here) + (middle[i + 2] - here)) +
                        kOutward * (kAmbient - here);
    out[i] = here + kStep * (out[i] + flow);
  }
}

Workload Make(const Problem& problem) {
  const Element element = ElementOf(problem.precision);
  const uint64_t n = problem.size.n;
  const uint64_t cells = Times(n, n);
  const Array temperature =
      InputArray("temperature", element, cells, Uniform(problem.seed, kTemperature, 64, 32));
  const Array power = InputArray("power", element, cells, Uniform(problem.seed, kPower, 4, 4));
  const auto expect = [=](const ExpectedBlock& block) {
    for (uint64_t done = 0; done < block.values.size();) {
      const uint64_t column = (block.first + done) % n;
      const uint64_t count = std::min(block.values.size() - done, n - column);
      ExpectRun(temperature, power, n, (block.first + done) / n, column,
                block.values.subspan(done, count));
      done += count;
    }
    // A few roundings of temperatures below 128.
    std::fill(block.bounds.begin(), block.bounds.end(), 6 * 128 * Roundoff(element));
  };
  return {.arrays = {OutputArray("next", element, cells), temperature, power},
          .work = {.bytes = Times(temperature.bytes(), 3)},
          .expect = Immediately([expect](const Output& output) { output.Compare(kNext, expect); })};
}

void Define(Registry& registry) {
  registry.Add(Kernel{.name = "hotspot",
                      .summary = "one step of heat flow on a square grid",
                      .size_unit = "grid order",
                      .precisions = {Precision::kF32, Precision::kF64},
                      .default_sizes = Geometric(1024, 16384, 2),
                      .default_cpu_sizes = Geometric(1024, 8192, 2),
                      .selftest_sizes = {1, 31, 260, 1001},
                      .make = Make});
}

const Registrar kDefinition(Define);

}  // namespace
}  // namespace fleetmark::kernels::hotspot
