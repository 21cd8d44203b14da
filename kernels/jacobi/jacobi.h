// jacobi: one sweep, next[r] = (b[r] - the sum of a[r][c] x[c] off the diagonal) / a[r][r], on a
// matrix in ELLPACK form.
#pragma once

#include <cstdint>

#include "kernels/core/problem.h"

namespace fleetmark::kernels::jacobi {

// Slot s of row r is at s * Pitch(n) + r in kValues and kColumns. Columns are 32-bit, and -1 marks
// an empty slot.
enum ArrayIndex { kNext, kValues, kColumns, kB, kX };

inline constexpr int kSlots = 3;

// Padded, so that every slot starts as aligned as the first.
FLEETMARK_ANYWHERE constexpr uint64_t Pitch(uint64_t rows) { return CeilDiv(rows, 128) * 128; }

// One row's next value, for backends that take the rows one at a time.
template <typename T>
T SweepRow(uint64_t row, uint64_t pitch, const T* values, const int32_t* columns, const T* b,
           const T* x) {
  T rest = b[row];
  T diagonal = 1;
  for (int slot = 0; slot < kSlots; ++slot) {
    const int32_t column = columns[slot * pitch + row];
    const T value = values[slot * pitch + row];
    if (column == static_cast<int32_t>(row)) {
      diagonal = value;
    } else if (column >= 0) {
      rest -= value * x[column];
    }
  }
  return rest / diagonal;
}

}  // namespace fleetmark::kernels::jacobi
