// The .cl files, which the build embeds in the module.
#pragma once

#include <string_view>

namespace fleetmark::kernels::opencl {

// By its path under kernels/, such as "gemm/opencl.cl".
std::string_view EmbeddedSource(std::string_view name);

}  // namespace fleetmark::kernels::opencl
