// gemm: C = alpha A B + beta C, with A m by k, B k by n and C m by n, all row-major and unpadded.
// bf16 and f16 accumulate in f32 and store in their own type.
#pragma once

namespace fleetmark::kernels::gemm {

enum ArrayIndex { kC, kA, kB };

// A power of two, so that it rounds nothing, but not 1, so that leaving it out fails.
inline constexpr float kAlpha = 0.5F;
// C starts as NaN, so a variant must not read it.
inline constexpr float kBeta = 0;

}  // namespace fleetmark::kernels::gemm
