#include <algorithm>
#include <array>

#include "kernels/core/check.h"
#include "kernels/core/module.h"
#include "kernels/jacobi/jacobi.h"

namespace fleetmark::kernels::jacobi {
namespace {

// An array of the matrix, whose element is `at(slot, column)`, with column -1 for an empty slot.
template <typename At>
Array SlotArray(const char* name, Element element, uint64_t n, At at) {
  const uint64_t pitch = Pitch(n);
  Array array = InputArray(name, element, Times(pitch, kSlots), {});
  array.generate = [=](uint64_t first, uint64_t count, void* out) {
    RequireIndexFits32Bits(n);
    VisitElement(element, [&]<typename T>(T) {
      if constexpr (std::is_arithmetic_v<T>) {
        for (uint64_t i = first; i < first + count; ++i) {
          const uint64_t slot = (i >= pitch ? 1 : 0) + (i >= 2 * pitch ? 1 : 0);
          const uint64_t row = i - slot * pitch;
          const uint64_t column = row + slot - 1;
          const int32_t stored = row < n && column < n ? static_cast<int32_t>(column) : -1;
          static_cast<T*>(out)[i - first] = static_cast<T>(at(slot, stored));
        }
      }
    });
  };
  return array;
}

// Every number here is a small multiple of a half, so nothing rounds.
void Expect(const Array& b, const Array& x, const ExpectedBlock& block) {
  std::array<double, kCheckBlock + 2> around{};
  const uint64_t begin = block.first == 0 ? 0 : block.first - 1;
  const uint64_t end = std::min(block.first + block.values.size() + 1, x.count);
  Values(x, begin, std::span(around).subspan(begin + 1 - block.first, end - begin));
  Values(b, block.first, block.values);
  for (size_t i = 0; i < block.values.size(); ++i) {
    block.values[i] = (block.values[i] + around[i] + around[i + 2]) / 2;
  }
}

Workload Make(const Problem& problem) {
  const Element element = ElementOf(problem.precision);
  const uint64_t n = problem.size.n;
  // b = A 1 is 0 but for the first and last rows.
  Array b = InputArray("b", element, n, Constant(0));
  b.plants = {{0, 1}, {n - 1, n == 1 ? 2.0F : 1.0F}};
  Array x = InputArray("x", element, n, Constant(-10));
  // With a constant x, reading the wrong column would pass.
  if (problem.exact) {
    b.pattern = Whole(problem.seed, kB, -1000, 1000);
    x.pattern = Whole(problem.seed, kX, -1000, 1000);
  }
  const auto value = [](uint64_t slot, int32_t column) {
    return column < 0 ? 0 : (slot == 1 ? 2 : -1);
  };
  return {.arrays = {OutputArray("next", element, n), SlotArray("values", element, n, value),
                     SlotArray("columns", Element::kI32, n,
                               [](uint64_t /*slot*/, int32_t column) { return column; }),
                     b, x},
          .work = {.bytes = Times(n, 6 * SizeOf(element) + 12),
                   .flops = Times(n, 8),
                   .items = n,
                   .item_unit = "rows"},
          .expect = Immediately([b, x](const Output& output) {
            output.Compare(kNext, [&](const ExpectedBlock& block) { Expect(b, x, block); });
          }),
          .wants_exact_pass = true};
}

void Define(Registry& registry) {
  registry.Add(Kernel{.name = "jacobi",
                      .summary = "one Jacobi sweep on the [-1, 2, -1] matrix in ELLPACK form",
                      .size_unit = "rows",
                      .precisions = {Precision::kF64, Precision::kF32},
                      .default_sizes = Geometric(1 << 18, 1 << 26, 4),
                      .default_cpu_sizes = Geometric(1 << 18, 1 << 24, 4),
                      .make = Make});
}

const Registrar kDefinition(Define);

}  // namespace
}  // namespace fleetmark::kernels::jacobi
