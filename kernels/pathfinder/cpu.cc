#include <algorithm>
#include <array>
#include <utility>

#include "kernels/backends/cpu/variants.h"
#include "kernels/pathfinder/pathfinder.h"

namespace fleetmark::kernels::pathfinder {
namespace {

// Two rows of costs for this many columns stay in L1 or L2.
constexpr uint64_t kStrip = 4096;

// Works all the way down one strip, so that only the wall comes from memory and no thread waits for
// another. It starts wider by a column on each side for every row still to come.
template <int kBytes>
void DescendStrip(cpu::Width<kBytes>, const int32_t* wall, uint64_t n, uint64_t begin, uint64_t end,
                  int32_t* costs) {
  using V = cpu::Vector<int32_t, kBytes>;
  const auto least = [](auto a, auto b) { return a < b ? a : b; };
  const auto first = [&](uint64_t row) { return begin - std::min(begin, kRows - 1 - row); };
  const auto last = [&](uint64_t row) { return std::min(n, end + kRows - 1 - row); };
  const uint64_t origin = first(0);
  // With room before and after for the neighbour that a cell at the wall's edge lacks.
  std::array<std::array<int32_t, kStrip + 2 * kRows>, 2> rows;
  for (auto& row : rows) row[0] = row[1 + last(0) - origin] = INT32_MAX;
  int32_t* above = &rows[0][1];
  int32_t* below = &rows[1][1];
  std::copy(wall + origin, wall + last(0), above);
  for (uint64_t row = 1; row < kRows; ++row, std::swap(above, below)) {
    const int32_t* cells = wall + row * n + origin;
    const uint64_t stop = last(row) - origin;
    uint64_t i = first(row) - origin;
    for (; i + kBytes / 4 <= stop; i += kBytes / 4) {
      __builtin_prefetch(cells + n + i, 0, 2);
      const V sides = least(cpu::Load<V>(above + i - 1), cpu::Load<V>(above + i + 1));
      cpu::Store(below + i, cpu::Load<V>(cells + i) + least(sides, cpu::Load<V>(above + i)));
    }
    for (; i < stop; ++i) below[i] = cells[i] + *std::min_element(above + i - 1, above + i + 2);
  }
  std::copy_n(above + (begin - origin), end - begin, costs + begin);
}

void RegisterCpu(Registry& registry) {
  cpu::AddThreaded<int32_t>(
      registry, "pathfinder",
      [](int32_t, const cpu::Threads& threads, uint64_t n, const Buffers& buffers) {
        threads.Split(n, kRows * sizeof(int32_t), [&](auto width, cpu::Share share) {
          for (uint64_t begin = share.begin; begin < share.end; begin += kStrip) {
            DescendStrip(width, buffers[kWall].as<int32_t>(), n, begin,
                         std::min(begin + kStrip, share.end), buffers[kCosts].as<int32_t>());
          }
        });
      });
}

const Registrar kCpu(RegisterCpu);

}  // namespace
}  // namespace fleetmark::kernels::pathfinder
