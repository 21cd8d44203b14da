#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "kernels/core/check.h"
#include "kernels/core/module.h"
#include "kernels/table/table.h"

namespace fleetmark::kernels::table {
namespace {

constexpr std::array<double, kColumns> kMin = {-10, -5, -1, 0, 1, 5, 10, 15};
constexpr std::array<double, kColumns> kMax = {-5, -1, 0, 1, 5, 10, 15, 20};

template <typename T>
void WriteTable(uint64_t seed, double to_unit, uint64_t first, uint64_t count, T* out) {
  uint64_t state = StateAt(seed, first);
  for (uint64_t i = 0; i < count; ++i) {
    const uint64_t column = (first + i) % kColumns;
    out[i] = static_cast<T>(kMin[column] + (kMax[column] - kMin[column]) * (Draw(state) * to_unit));
    state = state * kPcgMultiplier + kPcgIncrement;
  }
}

double DrawToUnit(Element element) {
  return element == Element::kF32 ? kDrawToUnit<float> : kDrawToUnit<double>;
}

Workload MakeGenerate(const Problem& problem) {
  const Element element = ElementOf(problem.precision);
  const Array out = OutputArray("table", element, Times(problem.size.n, kColumns));
  const auto expect = [seed = problem.seed, element](const ExpectedBlock& block) {
    WriteTable(seed, DrawToUnit(element), block.first, block.values.size(), block.values.data());
    // The draw, the slope and the multiply-add each round once, and no value exceeds 20.
    std::fill(block.bounds.begin(), block.bounds.end(), 4 * 20 * Roundoff(element));
  };
  return {.arrays = {out},
          .work = {.bytes = out.bytes()},
          .expect = Immediately([expect](const Output& output) { output.Compare(kOut, expect); })};
}

Workload MakeScale(const Problem& problem) {
  const Element element = ElementOf(problem.precision);
  const uint64_t count = Times(problem.size.n, kColumns);
  Array in = InputArray("table", element, count, {});
  in.generate = [seed = problem.seed, element](uint64_t first, uint64_t length, void* out) {
    if (element == Element::kF32) {
      WriteTable(seed, DrawToUnit(element), first, length, static_cast<float*>(out));
    } else {
      WriteTable(seed, DrawToUnit(element), first, length, static_cast<double*>(out));
    }
  };
  const auto expect = [in](const ExpectedBlock& block) {
    Values(in, block.first, block.values);
    for (size_t i = 0; i < block.values.size(); ++i) {
      const uint64_t column = i % kColumns;
      block.values[i] = (block.values[i] - kMin[column]) / (kMax[column] - kMin[column]) * 2 - 1;
    }
    // As a multiply-add, it subtracts terms of up to 8.
    std::fill(block.bounds.begin(), block.bounds.end(), 6 * 8 * Roundoff(in.element));
  };
  return {.arrays = {OutputArray("scaled", element, count), in},
          .work = {.bytes = Times(in.bytes(), 2)},
          .expect = Immediately([expect](const Output& output) { output.Compare(kOut, expect); })};
}

void Define(Registry& registry) {
  const auto add = [&](std::string name, std::string summary, auto make) {
    registry.Add(Kernel{.name = std::move(name),
                        .summary = std::move(summary),
                        .size_unit = "rows of 8 columns",
                        .precisions = {Precision::kF32, Precision::kF64},
                        .default_sizes = Geometric(1 << 20, 1 << 24, 2),
                        .default_cpu_sizes = Geometric(1 << 20, 1 << 22, 2),
                        .selftest_sizes = {1, 31, 1000, 4099, 100003},
                        .make = make});
  };
  add("generate_table", "a table of uniform numbers from one pcg32 stream", MakeGenerate);
  add("scale_table", "each column of a table scaled to [-1, 1]", MakeScale);
}

const Registrar kDefinition(Define);

}  // namespace
}  // namespace fleetmark::kernels::table
