// generate_table and scale_table: a row-major table of 8 columns, each with its own range.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/core/problem.h"

namespace fleetmark::kernels::table {

// generate_table has only the output. The input of scale_table is the generated table.
enum ArrayIndex { kOut, kIn };

inline constexpr uint64_t kColumns = 8;

// Column c spans Edge(c) to Edge(c + 1).
FLEETMARK_ANYWHERE constexpr int Edge(uint64_t column) {
  const int c = static_cast<int>(column);
  return c < 2 ? 5 * c - 10 : (c < 5 ? c - 3 : 5 * c - 20);
}

// Advances a pcg32 state by a fixed number of draws at once.
struct Leap {
  uint64_t multiplier = 1;
  uint64_t increment = 0;

  FLEETMARK_ANYWHERE constexpr uint64_t operator()(uint64_t state) const {
    return state * multiplier + increment;
  }
  FLEETMARK_ANYWHERE constexpr Leap Then(Leap next) const {
    return {multiplier * next.multiplier, next(increment)};
  }
};

inline constexpr uint64_t kPcgMultiplier = 6364136223846793005ULL;
inline constexpr uint64_t kPcgIncrement = 1442695040888963407ULL;

FLEETMARK_ANYWHERE constexpr Leap LeapOver(uint64_t draws) {
  Leap total;
  for (Leap power{kPcgMultiplier, kPcgIncrement}; draws > 0; draws /= 2) {
    if (draws % 2 == 1) total = total.Then(power);
    power = power.Then(power);
  }
  return total;
}

// The state that gives draw `index`, which is the one for element `index` of the table.
FLEETMARK_ANYWHERE constexpr uint64_t StateAt(uint64_t seed, uint64_t index) {
  return LeapOver(index + 1)(seed + kPcgIncrement);
}

// pcg32's XSH-RR output.
FLEETMARK_ANYWHERE constexpr uint32_t Draw(uint64_t state) {
  const auto folded = static_cast<uint32_t>(((state >> 18) ^ state) >> 27);
  const auto turn = static_cast<uint32_t>(state >> 59);
  return folded >> turn | folded << (-turn & 31);
}

// A draw times this lies in [0, 1).
template <typename T>
inline constexpr T kDrawToUnit = std::is_same_v<T, float>
                                     ? static_cast<T>(0x1p-32 * (1 - 0x1p-23))
                                     : static_cast<T>((1 - 1 / 4294967295.0) / 4294967295.0);

// The map from a draw to a column's value, or from a value to [-1, 1], as one multiply-add.
template <typename T>
struct Line {
  T slope;
  T offset;

  FLEETMARK_ANYWHERE T operator()(T x) const { return slope * x + offset; }
};

template <typename T>
FLEETMARK_ANYWHERE constexpr Line<T> GenerateLine(uint64_t column) {
  return {T(Edge(column + 1) - Edge(column)) * kDrawToUnit<T>, T(Edge(column))};
}

template <typename T>
FLEETMARK_ANYWHERE constexpr Line<T> ScaleLine(uint64_t column) {
  const int width = Edge(column + 1) - Edge(column);
  // Every width is 1, 4 or 5, and choosing among constants spares a division.
  const T slope = width == 1 ? T(2) : (width == 4 ? T(0.5) : T(0.4));
  return {slope, T(-1) - slope * T(Edge(column))};
}

}  // namespace fleetmark::kernels::table
