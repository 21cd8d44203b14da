// OpenBLAS, loaded on first use.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "kernels/backends/cpu/variants.h"
#include "kernels/core/shared_library.h"

namespace fleetmark::kernels::cpu {

class OpenBlas {
 public:
  // The first call starts the library with one pinned thread on each of `cpus`. Throws Unsupported
  // if it cannot be loaded.
  static const OpenBlas& Get(const std::vector<int>& cpus);

  // Its version and the core that its kernels are for: "OpenBLAS 0.3.21 (SkylakeX)".
  const std::string& name() const { return name_; }

  // For float and double. Matrices are dense and row-major.
  template <typename T>
  void Axpy(uint64_t count, T alpha, const T* x, T* y) const;
  template <typename T>
  void Gemm(Size size, T alpha, const T* a, const T* b, T beta, T* c) const;

 private:
  explicit OpenBlas(const std::vector<int>& cpus);

  SharedLibrary library_;
  std::string name_;
};

// Adds `vendor` in f64 and f32, which calls `run(zero, blas, problem, buffers)`.
template <typename Run>
void AddOpenBlas(Registry& registry, const std::string& kernel, [[maybe_unused]] Run run) {
#ifdef FLEETMARK_OPENBLAS_SONAME
  registry.Add(TypedVariant<double, float>(
      kernel, "vendor", [run](auto zero, CpuDevice& device, const Problem& problem) {
        const OpenBlas* blas = &OpenBlas::Get(device.cpus());
        return Launcher{
            .launch = [=](const Buffers& buffers) { run(zero, *blas, problem, buffers); },
            .library = blas->name()};
      }));
#else
  registry.Add(AbsentVariant<double, float>(kernel, "vendor", "OpenBLAS"));
#endif
}

}  // namespace fleetmark::kernels::cpu
