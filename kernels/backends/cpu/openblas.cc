#include "kernels/backends/cpu/openblas.h"

#include <cblas.h>

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <type_traits>

#include "kernels/core/errors.h"

namespace fleetmark::kernels::cpu {
namespace {

// The library reads its settings from the environment as it loads, and has no other way in.
SharedLibrary LoadOpenBlas(size_t threads) {
  setenv("OPENBLAS_NUM_THREADS", std::to_string(threads).c_str(), 1);
  // Idle threads spin for 2^21 cycles, about a millisecond, instead of a tenth of a second.
  setenv("OPENBLAS_THREAD_TIMEOUT", "21", 1);
#ifdef __x86_64__
  // It goes by model number, and on a processor newer than itself falls back to SSE3 kernels at a
  // fraction of the speed. The operator's own choice stands.
  if (VectorBytes() == 64) setenv("OPENBLAS_CORETYPE", "SkylakeX", 0);
  if (VectorBytes() == 32)
    setenv("OPENBLAS_CORETYPE", __builtin_cpu_is("amd") ? "Zen" : "Haswell", 0);
#endif
  return SharedLibrary(FLEETMARK_OPENBLAS_SONAME);
}

blasint Extent(uint64_t extent) {
  if (extent > std::numeric_limits<blasint>::max()) {
    throw Unsupported("OpenBLAS takes extents up to " +
                      std::to_string(std::numeric_limits<blasint>::max()) + ", not " +
                      std::to_string(extent) + "; use the tuned variant");
  }
  return static_cast<blasint>(extent);
}

}  // namespace

const OpenBlas& OpenBlas::Get(const std::vector<int>& cpus) {
  static const OpenBlas blas(cpus);
  return blas;
}

OpenBlas::OpenBlas(const std::vector<int>& cpus) : library_(LoadOpenBlas(cpus.size())) {
  // "OpenBLAS 0.3.21", then its build options.
  const std::string config = FLEETMARK_SYMBOL(library_, openblas_get_config)();
  name_ = config.substr(0, config.find(' ', sizeof "OpenBLAS")) + " (" +
          FLEETMARK_SYMBOL(library_, openblas_get_corename)() + ")";
  if (FLEETMARK_SYMBOL(library_, openblas_get_parallel)() != OPENBLAS_THREAD) return;
  // Its last thread is the caller, which the device pins to the first CPU while timing.
  const size_t threads = FLEETMARK_SYMBOL(library_, openblas_get_num_threads)();
  for (size_t thread = 1; thread < std::min(threads, cpus.size()); ++thread) {
    cpu_set_t mask = OnlyCpu(cpus[thread]);
    FLEETMARK_SYMBOL(library_, openblas_setaffinity)
    (static_cast<int>(thread) - 1, sizeof mask, &mask);
  }
}

// A routine's single- or double-precision form.
#define FLEETMARK_BLAS_ROUTINE(T, name)                 \
  [this] {                                              \
    if constexpr (std::is_same_v<T, float>) {           \
      return FLEETMARK_SYMBOL(library_, cblas_s##name); \
    } else {                                            \
      return FLEETMARK_SYMBOL(library_, cblas_d##name); \
    }                                                   \
  }()

template <typename T>
void OpenBlas::Axpy(uint64_t count, T alpha, const T* x, T* y) const {
  static const auto axpy = FLEETMARK_BLAS_ROUTINE(T, axpy);
  constexpr uint64_t kMostPerCall = 1 << 30;
  for (uint64_t first = 0; first < count; first += kMostPerCall) {
    axpy(Extent(std::min(kMostPerCall, count - first)), alpha, x + first, 1, y + first, 1);
  }
}

template <typename T>
void OpenBlas::Gemm(Size size, T alpha, const T* a, const T* b, T beta, T* c) const {
  static const auto gemm = FLEETMARK_BLAS_ROUTINE(T, gemm);
  const blasint n = Extent(size.n);
  const blasint k = Extent(size.k);
  gemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, Extent(size.m), n, k, alpha, a, k, b, n, beta, c,
       n);
}

template void OpenBlas::Axpy(uint64_t, float, const float*, float*) const;
template void OpenBlas::Axpy(uint64_t, double, const double*, double*) const;
template void OpenBlas::Gemm(Size, float, const float*, const float*, float, float*) const;
template void OpenBlas::Gemm(Size, double, const double*, const double*, double, double*) const;

}  // namespace fleetmark::kernels::cpu
