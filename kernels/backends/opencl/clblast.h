// CLBlast, loaded on first use. Matrices are dense and row-major.
#pragma once

#include "kernels/backends/opencl/variants.h"

namespace fleetmark::kernels::opencl {

// `vendor` variants in f32 and f64. Their arrays are y and x, and C, A and B.
Variant ClblastAxpy(double alpha);
Variant ClblastGemm(double alpha, double beta);

}  // namespace fleetmark::kernels::opencl
