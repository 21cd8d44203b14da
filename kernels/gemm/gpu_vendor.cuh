// The matrix product of cuBLAS or rocBLAS.
#pragma once

#include "kernels/core/module.h"

namespace fleetmark::kernels::gemm {

Variant GpuVendor();

}  // namespace fleetmark::kernels::gemm
