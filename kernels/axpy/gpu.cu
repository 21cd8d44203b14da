#include <algorithm>

#include "kernels/axpy/axpy.h"
#include "kernels/backends/gpu/blas.cuh"
#include "kernels/backends/gpu/map.cuh"

namespace fleetmark::kernels::axpy {
namespace {

using gpu::Gpu;
using gpu::Type;

template <typename T>
__global__ void NaiveKernel(uint64_t n, T* y, const T* x) {
  for (const uint64_t i : gpu::Threads(n)) y[i] = Formula{}(y[i], x[i]);
}

#ifdef FLEETMARK_HAVE_BLAS

#ifdef __HIPCC__
auto LibraryAxpy(float) { return FLEETMARK_SYMBOL(gpu::Blas(), rocblas_saxpy); }
auto LibraryAxpy(double) { return FLEETMARK_SYMBOL(gpu::Blas(), rocblas_daxpy); }
#else
auto LibraryAxpy(float) { return FLEETMARK_SYMBOL(gpu::Blas(), cublasSaxpy); }
auto LibraryAxpy(double) { return FLEETMARK_SYMBOL(gpu::Blas(), cublasDaxpy); }
#endif

Variant Vendor() {
  return gpu::TypedVariant<float, double>(
      "axpy", "vendor", []<typename T>(Type<T>, Gpu gpu, const Problem& problem) {
        const auto launch = [n = problem.size.n, blas = gpu::OpenBlas(gpu),
                             axpy = LibraryAxpy(T{})](const Buffers& set) {
          // The libraries count in 32 bits.
          constexpr uint64_t kMost = 1 << 30;
          const T alpha = kAlpha;
          for (uint64_t done = 0; done < n; done += kMost) {
            gpu::RequireBlas(axpy(blas.get(), static_cast<int>(std::min(kMost, n - done)), &alpha,
                                  set[kX].as<T>() + done, 1, set[kY].as<T>() + done, 1),
                             "run axpy");
          }
        };
        return Launcher{.launch = launch, .library = gpu::BlasVersion()};
      });
}

#else
Variant Vendor() { return gpu::AbsentVariant<float, double>("axpy", gpu::kBlasName); }
#endif

void RegisterGpu(Registry& registry) {
  registry.Add(gpu::SimpleVariant<float, double>(
      "axpy", "tuned", []<typename T>(Type<T>, const Gpu& gpu, Size size, const Buffers& set) {
        gpu::Map(gpu, Formula{}, size.n, set[kY].as<T>(), set[kY].as<T>(), set[kX].as<T>());
      }));
  registry.Add(Vendor());
  registry.Add(gpu::SimpleVariant<float, double>(
      "axpy", "naive", []<typename T>(Type<T>, const Gpu& gpu, Size size, const Buffers& set) {
        gpu.LaunchOver(NaiveKernel<T>, size.n, size.n, set[kY].as<T>(), set[kX].as<T>());
      }));
}

const Registrar kGpu(RegisterGpu);

}  // namespace
}  // namespace fleetmark::kernels::axpy
