// The OpenCL 1.2 API, which every vendor has, and its errors.
#pragma once

#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <CL/opencl.hpp>
#include <string_view>

namespace fleetmark::kernels::opencl {

// Throws unless `status` is success: Skipped if the device ran out of memory, which drivers report
// only when a buffer is first used.
void Expect(cl_int status, std::string_view doing);

}  // namespace fleetmark::kernels::opencl
