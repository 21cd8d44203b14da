// Combines an array, or the products of two, into one value.
#pragma once

#include <string>

#include "kernels/backends/opencl/variants.h"

namespace fleetmark::kernels::opencl {

// In OpenCL C. `combine` is an expression in a and b.
struct Folding {
  std::string combine;
  std::string identity;
};

// Sums that wrap in i32.
Folding SumIn(Precision precision);

// The launch takes the result, then one array, or two whose products are combined.
Launch PrepareFold(OpenClDevice& device, const Problem& problem, const Folding& folding);

}  // namespace fleetmark::kernels::opencl
