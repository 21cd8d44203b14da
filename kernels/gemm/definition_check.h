// Checks a matrix product in time proportional to its operands, not to its arithmetic.
#pragma once

#include <cstdint>

#include "kernels/core/kernel.h"

namespace fleetmark::kernels::gemm {

// Each row of C is cut into groups of columns, and each group is summed with random signs x. That
// sum must equal A (B x), which the host works out. One wrong element moves it by its whole error,
// while the roundings of the others partly cancel.
Check ProjectionCheck(const Problem& problem, const Array& a, const Array& b);

// The host memory that it takes.
uint64_t ProjectionBytes(const Problem& problem);

}  // namespace fleetmark::kernels::gemm
