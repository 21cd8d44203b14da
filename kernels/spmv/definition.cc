#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/core/check.h"
#include "kernels/core/module.h"
#include "kernels/spmv/spmv.h"

namespace fleetmark::kernels::spmv {
namespace {

constexpr uint64_t kBand = 2048;
constexpr uint64_t kLongestRow = 2 * kMeanRowLength;

// Where the entries lie. Any row follows from its number alone, so nothing is stored.
class Structure {
 public:
  Structure(uint64_t rows, uint64_t seed)
      : rows_(rows),
        mean_(std::min(rows, kMeanRowLength)),
        band_(std::min(rows, kBand)),
        jitter_(Uniform(seed, kOffsets)),
        scatter_(Uniform(seed, kColumns)) {}

  uint64_t entries() const { return Times(rows_, mean_); }
  uint64_t band() const { return band_; }

  uint64_t Offset(uint64_t row) const {
    // A matrix with fewer columns than the longest row has even rows.
    const bool even = row == 0 || row == rows_ || rows_ < kLongestRow;
    return row * mean_ + (even ? 0 : RandomBits(jitter_, row) % kMeanRowLength);
  }

  uint64_t BandStart(uint64_t row) const {
    return std::min(row - std::min(row, band_ / 2), rows_ - band_);
  }

  // Cuts the band into a stretch for each entry, and picks a column in each.
  void Columns(uint64_t first, uint64_t count, int32_t* out) const {
    RequireIndexFits32Bits(rows_);
    uint64_t row = first / mean_;
    if (Offset(row) > first) --row;
    for (uint64_t entry = first; entry < first + count; ++row) {
      const uint64_t begin = Offset(row);
      const uint64_t end = Offset(row + 1);
      const uint64_t stretch = band_ / (end - begin);
      const uint64_t start = BandStart(row);
      for (; entry < std::min(end, first + count); ++entry) {
        const uint64_t within = RandomBits(scatter_, entry) * stretch >> 32;
        *out++ = static_cast<int32_t>(start + (entry - begin) * stretch + within);
      }
    }
  }

 private:
  uint64_t rows_;
  uint64_t mean_;
  uint64_t band_;
  Pattern jitter_;
  Pattern scatter_;
};

void Expect(const Structure& structure, const Array& values, const Array& x,
            const ExpectedBlock& block) {
  std::array<double, kBand + kCheckBlock> window;
  const uint64_t start = structure.BandStart(block.first);
  const uint64_t stop =
      structure.BandStart(block.first + block.values.size() - 1) + structure.band();
  Values(x, start, std::span(window).first(stop - start));
  std::array<double, kLongestRow> row_values;
  std::array<int32_t, kLongestRow> row_columns;
  for (size_t i = 0; i < block.values.size(); ++i) {
    const uint64_t begin = structure.Offset(block.first + i);
    const uint64_t length = structure.Offset(block.first + i + 1) - begin;
    Values(values, begin, std::span(row_values).first(length));
    structure.Columns(begin, length, row_columns.data());
    double sum = 0;
    double magnitude = 0;
    for (uint64_t j = 0; j < length; ++j) {
      const double term = row_values[j] * window[row_columns[j] - start];
      sum += term;
      magnitude += std::abs(term);
    }
    block.values[i] = sum;
    block.bounds[i] = 2 * static_cast<double>(length + 1) * Roundoff(x.element) * magnitude;
  }
}

Workload Make(const Problem& problem) {
  const Element element = ElementOf(problem.precision);
  const uint64_t n = problem.size.n;
  const Structure structure(n, problem.seed);
  const uint64_t entries = structure.entries();
  Array columns = InputArray("columns", Element::kI32, entries, {});
  columns.generate = [structure](uint64_t first, uint64_t count, void* out) {
    structure.Columns(first, count, static_cast<int32_t*>(out));
  };
  const Array values = InputArray("values", element, entries, Uniform(problem.seed, kValues));
  const Array x = InputArray("x", element, n, Uniform(problem.seed, kX));
  const uint64_t s = SizeOf(element);
  return {.arrays = {OutputArray("y", element, n),
                     ComputedArray("offsets", Element::kU64, Plus(n, 1),
                                   [structure](uint64_t row) { return structure.Offset(row); }),
                     columns, values, x},
          .work = {.bytes = Plus(Times(entries, s + 4), Times(n, 2 * s + 8)),
                   .flops = Times(entries, 2)},
          .expect = Immediately([=](const Output& output) {
            output.Compare(
                kY, [&](const ExpectedBlock& block) { Expect(structure, values, x, block); });
          })};
}

void Define(Registry& registry) {
  registry.Add(Kernel{.name = "spmv",
                      .summary = "the product of a sparse matrix in CSR form and a vector",
                      .size_unit = "rows",
                      .precisions = {Precision::kF64, Precision::kF32},
                      .default_sizes = Geometric(1 << 15, 1 << 23, 4),
                      .default_cpu_sizes = Geometric(1 << 15, 1 << 21, 4),
                      .selftest_sizes = {1, 31, 1000, 4099, 50021},
                      .make = Make});
}

const Registrar kDefinition(Define);

}  // namespace
}  // namespace fleetmark::kernels::spmv
