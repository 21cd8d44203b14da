// An OpenCL driver with one GPU, which has no f64 and small buffers. It opens but runs nothing.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_icd.h>

#include <array>
#include <cstring>
#include <string_view>

namespace {

struct Object {
  cl_icd_dispatch* dispatch;
};
cl_icd_dispatch table;
Object object{&table};
int contexts = 0;

template <typename Handle>
Handle TheObject(cl_int* status = nullptr) {
  if (status != nullptr) *status = CL_SUCCESS;
  return reinterpret_cast<Handle>(&object);
}

template <typename Handle>
cl_int ListOne(cl_uint, Handle* handles, cl_uint* count) {
  if (handles != nullptr) *handles = TheObject<Handle>();
  if (count != nullptr) *count = 1;
  return CL_SUCCESS;
}

struct Answer {
  template <typename T>
  cl_int operator()(const T& value) const {
    if (out != nullptr && room < sizeof value) return CL_INVALID_VALUE;
    if (out != nullptr) std::memcpy(out, &value, sizeof value);
    if (size != nullptr) *size = sizeof value;
    return CL_SUCCESS;
  }
  size_t room;
  void* out;
  size_t* size;
};

cl_int PlatformInfo(cl_platform_id, cl_platform_info name, size_t room, void* out, size_t* size) {
  const Answer answer{room, out, size};
  if (name == CL_PLATFORM_EXTENSIONS) return answer("cl_khr_icd");
  return name == CL_PLATFORM_VERSION ? answer("OpenCL 3.0 Made-up") : answer("Made-up");
}

cl_int DeviceInfo(cl_device_id, cl_device_info name, size_t room, void* out, size_t* size) {
  const Answer answer{room, out, size};
  switch (name) {
    case CL_DEVICE_PLATFORM:
      return answer(TheObject<cl_platform_id>());
    case CL_DEVICE_TYPE:
      return answer(cl_device_type{CL_DEVICE_TYPE_GPU});
    case CL_DEVICE_NAME:
      return answer("Made-up G100");
    case CL_DRIVER_VERSION:
      return answer("580.65.06");
    case CL_DEVICE_EXTENSIONS:
      return answer("cl_khr_device_uuid cl_khr_pci_bus_info cl_nv_compiler_options");
    case CL_DEVICE_MAX_COMPUTE_UNITS:
      return answer(cl_uint{4});
    case CL_DEVICE_MAX_CLOCK_FREQUENCY:
      return answer(cl_uint{1500});
    case CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV:
      return answer(cl_uint{8});
    case CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV:
      return answer(cl_uint{0});
    case CL_DEVICE_GLOBAL_MEM_SIZE:
      return answer(cl_ulong{1} << 34);
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE:
      return answer(cl_ulong{1000000});
    case CL_DEVICE_PCI_BUS_INFO_KHR:
      return answer(cl_device_pci_bus_info_khr{0x7F, 0xDB, 2, 1});
    case CL_DEVICE_UUID_KHR:
      return answer(
          std::array<cl_uchar, 16>{0xF0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15});
    default:
      return CL_INVALID_VALUE;
  }
}

cl_int ListPlatforms(cl_uint room, cl_platform_id* platforms, cl_uint* count) {
  table.clGetPlatformInfo = PlatformInfo;
  table.clGetDeviceInfo = DeviceInfo;
  table.clGetDeviceIDs = [](cl_platform_id, cl_device_type type, auto... rest) {
    return (type & CL_DEVICE_TYPE_GPU) != 0 ? ListOne(rest...) : CL_DEVICE_NOT_FOUND;
  };
  table.clCreateContext = [](auto, auto, auto, auto, auto, cl_int* status) {
    ++contexts;
    return TheObject<cl_context>(status);
  };
  table.clCreateCommandQueue = [](auto, auto, auto, cl_int* status) {
    return TheObject<cl_command_queue>(status);
  };
  const auto succeed = [](auto) { return CL_SUCCESS; };
  table.clRetainDevice = table.clReleaseDevice = succeed;
  table.clRetainContext = table.clReleaseContext = succeed;
  table.clRetainCommandQueue = table.clReleaseCommandQueue = table.clFinish = succeed;
  return ListOne(room, platforms, count);
}

}  // namespace

extern "C" void* clGetExtensionFunctionAddress(const char* name) {
  const std::string_view wanted = name;
  if (wanted == "clGetPlatformInfo") return reinterpret_cast<void*>(PlatformInfo);
  return wanted == "clIcdGetPlatformIDsKHR" ? reinterpret_cast<void*>(ListPlatforms) : nullptr;
}

extern "C" int ContextsMade() { return contexts; }
