// The sparse product of cuSPARSE or rocSPARSE.
#pragma once

#include "kernels/core/module.h"

namespace fleetmark::kernels::spmv {

Variant GpuVendor();

}  // namespace fleetmark::kernels::spmv
