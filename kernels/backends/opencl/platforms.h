// Finds the OpenCL drivers.
#pragma once

#include <vector>

#include "kernels/backends/opencl/api.h"

namespace fleetmark::kernels::opencl {

// The drivers that the ICD loader knows, and NVIDIA's where a container has mounted its library
// without the file that names it. An operator's OCL_ICD_VENDORS is followed to the letter.
std::vector<cl::Platform> ListPlatforms();

}  // namespace fleetmark::kernels::opencl
