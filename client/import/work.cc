#include "client/import/work.h"

#include <array>
#include <string_view>

namespace fleetmark {
namespace {

// For each unit of a size.
struct UnitWork {
  std::string_view kernel;
  int elements;
  int other_bytes;
  int flops;
};

constexpr auto kUnitWork = std::to_array<UnitWork>({
    {"axpy", 3, 0, 2},
    {"reduce", 1, 0, 1},
    {"reduce_min", 1, 0, 1},
    {"reduce_max", 1, 0, 1},
    {"scan", 2, 0, 1},
    {"copy", 2, 0, 0},
    {"scale", 2, 0, 0},
    {"add", 3, 0, 0},
    {"triad", 3, 0, 0},
    {"dot", 2, 0, 0},
    {"fill", 1, 0, 0},
    {"vector_add", 3, 0, 1},
    {"h2d", 0, 1, 0},
    {"d2h", 0, 1, 0},
    {"p2p", 0, 1, 0},
    {"generate_table", 8, 0, 0},
    {"scale_table", 16, 0, 0},
    {"batched_copy", 2048, 0, 0},
    {"batched_accumulate", 3072, 0, 0},
    {"jacobi", 6, 12, 8},
    {"pathfinder", 100, 0, 0},
    // BabelStream's own: a += b + s * c.
    {"nstream", 4, 0, 0},
});

int BytesOfElement(std::string_view precision) {
  if (precision.ends_with("64")) return 8;
  if (precision.ends_with("32")) return 4;
  return precision.ends_with("16") ? 2 : 0;
}

// Doubles count exactly up to 2^53, which is more than any run moves.
std::optional<KnownWork> CountedWork(double bytes, double flops) {
  if (bytes <= 0 || bytes >= 0x1p63 || flops >= 0x1p63) return std::nullopt;
  return KnownWork{static_cast<std::uint64_t>(bytes), static_cast<std::uint64_t>(flops)};
}

}  // namespace

std::optional<KnownWork> WorkOfPoint(const v1::Point& point) {
  const auto& extents = point.size().extents();
  if (extents.empty()) return std::nullopt;
  const double element = BytesOfElement(point.precision());
  const auto n = static_cast<double>(extents[0]);
  if (point.kernel() == "gemm") {
    const double columns = extents.size() == 3 ? static_cast<double>(extents[1]) : n;
    const double depth = extents.size() == 3 ? static_cast<double>(extents[2]) : n;
    return CountedWork((n * depth + depth * columns + n * columns) * element,
                       2 * n * columns * depth);
  }
  if (extents.size() != 1) return std::nullopt;
  if (point.kernel() == "hotspot") return CountedWork(3 * n * n * element, 0);
  for (const UnitWork& unit : kUnitWork) {
    if (unit.kernel != point.kernel() || (unit.elements > 0 && element == 0)) continue;
    return CountedWork(n * (unit.elements * element + unit.other_bytes), n * unit.flops);
  }
  return std::nullopt;
}

}  // namespace fleetmark
