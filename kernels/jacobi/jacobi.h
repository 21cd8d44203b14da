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

}  // namespace fleetmark::kernels::jacobi
