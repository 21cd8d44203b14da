// spmv: y = A x, with A square and in CSR form.
#pragma once

#include <cstdint>

namespace fleetmark::kernels::spmv {

// n + 1 offsets of 64 bits, and 32-bit columns that rise within a row. Rows have 1 to 63 entries,
// in a band of 2,048 columns about the diagonal.
enum ArrayIndex { kY, kOffsets, kColumns, kValues, kX };

inline constexpr uint64_t kMeanRowLength = 32;

}  // namespace fleetmark::kernels::spmv
