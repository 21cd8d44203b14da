#include "kernels/backends/opencl/clblast.h"

#include <climits>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "kernels/core/errors.h"
#include "kernels/core/shared_library.h"

#ifdef FLEETMARK_CLBLAST_SONAME
#include <clblast_c.h>
#endif

namespace fleetmark::kernels::opencl {

#ifdef FLEETMARK_CLBLAST_SONAME

namespace {

const SharedLibrary& Clblast() {
  static const SharedLibrary library(FLEETMARK_CLBLAST_SONAME);
  return library;
}

void ExpectClblast(CLBlastStatusCode status) { Expect(status, "running CLBlast"); }

// Each array as a buffer of its own. CLBlast takes its fast paths only at offset 0.
class SubBuffers {
 public:
  cl_mem operator()(const Buffer& array) {
    cl::Buffer& part = parts_[{array.handle, array.offset}];
    if (part() == nullptr) {
      const cl_buffer_region region = {array.offset, array.bytes};
      cl_int status = CL_SUCCESS;
      part =
          cl::Buffer(MemoryOf(array), true)
              .createSubBuffer(CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &region, &status);
      Expect(status, "making a sub-buffer");
    }
    return part();
  }

 private:
  std::map<std::pair<void*, uint64_t>, cl::Buffer> parts_;
};

Variant VendorVariant(const std::string& kernel,
                      const std::function<Launch(OpenClDevice&, const Problem&)>& prepare) {
  return {kernel, "vendor", Floats(),
          [prepare](Device& device, const Problem& problem, const Buffers& buffers) {
            for (const Buffer& array : buffers) {
              // With room for its padding.
              if (array.bytes / SizeOf(ElementOf(problem.precision)) > INT_MAX / 2 + 1) {
                throw Unsupported(
                    "CLBlast's 32-bit indexes take arrays of up to 2^30 elements; use the tuned "
                    "variant");
              }
            }
            auto& opened = static_cast<OpenClDevice&>(device);
            return Launcher{.launch = prepare(opened, problem),
                            .library = "CLBlast " + std::to_string(CLBLAST_VERSION_MAJOR) + "." +
                                       std::to_string(CLBLAST_VERSION_MINOR) + "." +
                                       std::to_string(CLBLAST_VERSION_PATCH) + ", " +
                                       opened.Runtime()};
          }};
}

template <typename Routine>
Launch PrepareAxpy(OpenClDevice& device, uint64_t n, double alpha, Routine axpy) {
  return [=, &device, parts = std::make_shared<SubBuffers>()](const Buffers& arrays) {
    device.Call([&](cl_command_queue* queue, cl_event* event) {
      ExpectClblast(
          axpy(n, alpha, (*parts)(arrays[1]), 0, 1, (*parts)(arrays[0]), 0, 1, queue, event));
    });
  };
}

// Left to itself, CLBlast would allocate its working memory in every call.
template <typename Measure, typename Routine>
Launch PrepareGemm(OpenClDevice& device, Size size, double alpha, double beta, Measure measure,
                   Routine gemm) {
  constexpr CLBlastLayout kRows = CLBlastLayoutRowMajor;
  constexpr CLBlastTranspose kAsIs = CLBlastTransposeNo;
  size_t bytes = 0;
  auto* own_queue = static_cast<cl_command_queue>(device.queue());
  ExpectClblast(measure(kRows, kAsIs, kAsIs, size.m, size.n, size.k, 0, size.k, 0, size.n, 0,
                        size.n, &own_queue, &bytes));
  const Allocation scratch = device.Allocate(bytes + kArrayAlignment);
  return [=, &device, parts = std::make_shared<SubBuffers>()](const Buffers& arrays) {
    device.Call([&](cl_command_queue* queue, cl_event* event) {
      ExpectClblast(gemm(kRows, kAsIs, kAsIs, size.m, size.n, size.k, alpha, (*parts)(arrays[1]), 0,
                         size.k, (*parts)(arrays[2]), 0, size.n, beta, (*parts)(arrays[0]), 0,
                         size.n, queue, event, MemoryOf(scratch.buffer)));
    });
  };
}

}  // namespace

Variant ClblastAxpy(double alpha) {
  return VendorVariant("axpy", [=](OpenClDevice& device, const Problem& problem) {
    return problem.precision == Precision::kF32
               ? PrepareAxpy(device, problem.size.n, alpha,
                             FLEETMARK_SYMBOL(Clblast(), CLBlastSaxpy))
               : PrepareAxpy(device, problem.size.n, alpha,
                             FLEETMARK_SYMBOL(Clblast(), CLBlastDaxpy));
  });
}

Variant ClblastGemm(double alpha, double beta) {
  return VendorVariant("gemm", [=](OpenClDevice& device, const Problem& problem) {
    return problem.precision == Precision::kF32
               ? PrepareGemm(device, problem.size, alpha, beta,
                             FLEETMARK_SYMBOL(Clblast(), CLBlastSGemmTempBufferSize),
                             FLEETMARK_SYMBOL(Clblast(), CLBlastSgemmWithTempBuffer))
               : PrepareGemm(device, problem.size, alpha, beta,
                             FLEETMARK_SYMBOL(Clblast(), CLBlastDGemmTempBufferSize),
                             FLEETMARK_SYMBOL(Clblast(), CLBlastDgemmWithTempBuffer));
  });
}

#else

namespace {

Variant AbsentVariant(const std::string& kernel) {
  return {.kernel = kernel,
          .name = "vendor",
          .precisions = Floats(),
          .unavailable = "CLBlast was absent when the opencl module was built"};
}

}  // namespace

Variant ClblastAxpy(double /*alpha*/) { return AbsentVariant("axpy"); }
Variant ClblastGemm(double /*alpha*/, double /*beta*/) { return AbsentVariant("gemm"); }

#endif

}  // namespace fleetmark::kernels::opencl
