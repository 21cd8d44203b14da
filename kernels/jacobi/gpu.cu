#include "kernels/backends/gpu/launch.cuh"
#include "kernels/jacobi/jacobi.h"

namespace fleetmark::kernels::jacobi {
namespace {

template <typename T>
struct System {
  uint64_t rows;
  const T* __restrict__ values;
  const int32_t* __restrict__ columns;
  const T* __restrict__ b;
  const T* __restrict__ x;

  // The next values of kRows rows from `first` on.
  template <int kRows>
  __device__ gpu::Pack<T, kRows> Sweep(uint64_t first) const {
    gpu::Pack<int32_t, kRows> slot_columns[kSlots];
    gpu::Pack<T, kRows> slot_values[kSlots];
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) {
      slot_columns[slot] = gpu::LoadPack<kRows>(columns + slot * Pitch(rows) + first);
      slot_values[slot] = gpu::LoadPack<kRows>(values + slot * Pitch(rows) + first);
    }
    gpu::Pack<T, kRows> next = gpu::LoadPack<kRows>(b + first);
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      T diagonal = 1;
#pragma unroll
      for (int slot = 0; slot < kSlots; ++slot) {
        const int32_t column = slot_columns[slot].at[i];
        const bool on_diagonal = column == static_cast<int32_t>(first) + i;
        if (on_diagonal) diagonal = slot_values[slot].at[i];
        const T neighbour = column >= 0 && !on_diagonal ? x[column] : T(0);
        next.at[i] -= slot_values[slot].at[i] * neighbour;
      }
      next.at[i] /= diagonal;
    }
    return next;
  }
};

template <typename T>
__global__ void JacobiKernel(System<T> system, T* next) {
  constexpr int kRows = gpu::Pack<T>::kSize;
  for (const uint64_t pack : gpu::Threads(CeilDiv(system.rows, kRows))) {
    const uint64_t first = pack * kRows;
    if (first + kRows <= system.rows) {
      gpu::StorePack(next + first, system.template Sweep<kRows>(first));
    } else {
      for (uint64_t row = first; row < system.rows; ++row) {
        next[row] = system.template Sweep<1>(row).at[0];
      }
    }
  }
}

void RegisterGpu(Registry& registry) {
  registry.Add(gpu::SimpleVariant<double, float>(
      "jacobi", "tuned",
      []<typename T>(gpu::Type<T>, const gpu::Gpu& gpu, Size size, const Buffers& set) {
        const System<T> system{size.n, set[kValues].as<T>(), set[kColumns].as<int32_t>(),
                               set[kB].as<T>(), set[kX].as<T>()};
        gpu.LaunchOver(JacobiKernel<T>, CeilDiv(size.n, gpu::Pack<T>::kSize), system,
                       set[kNext].as<T>());
      }));
}

const Registrar kGpu(RegisterGpu);

}  // namespace
}  // namespace fleetmark::kernels::jacobi
