#include "kernels/backends/opencl/api.h"

#include <stdexcept>
#include <string>

#include "kernels/core/errors.h"

namespace fleetmark::kernels::opencl {
namespace {

// The errors that a device or its driver can cause. The rest are shown by number alone.
std::string Meaning(cl_int status) {
  switch (status) {
    case CL_DEVICE_NOT_AVAILABLE:
      return " (the device is not available)";
    case CL_COMPILER_NOT_AVAILABLE:
      return " (the driver has no compiler)";
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
      return " (the device is out of memory)";
    case CL_OUT_OF_RESOURCES:
      return " (the device is out of resources, or a kernel faulted)";
    case CL_OUT_OF_HOST_MEMORY:
      return " (the host is out of memory)";
    case CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST:
    case CL_INVALID_COMMAND_QUEUE:
      return " (earlier work on the queue failed)";
    case CL_INVALID_WORK_GROUP_SIZE:
      return " (the device's work-groups are too small)";
    default:
      return "";
  }
}

}  // namespace

void Expect(cl_int status, std::string_view doing) {
  if (status == CL_SUCCESS) return;
  const std::string message =
      "OpenCL error " + std::to_string(status) + Meaning(status) + " while " + std::string(doing);
  if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE) throw Skipped(message);
  throw std::runtime_error(message);
}

}  // namespace fleetmark::kernels::opencl
