#include "kernels/backends/sycl/launch.h"
#include "kernels/jacobi/jacobi.h"

namespace fleetmark::kernels::jacobi {
namespace {

const auto kLaunch = []<typename T>(T, sycl_api::Queue& queue, const Problem& problem,
                                    const Buffers& buffers) {
  const uint64_t pitch = Pitch(problem.size.n);
  const int32_t* columns = buffers[kColumns].as<int32_t>();
  const T* values = buffers[kValues].as<T>();
  const T* b = buffers[kB].as<T>();
  const T* x = buffers[kX].as<T>();
  T* next = buffers[kNext].as<T>();
  sycl_api::ForEach(queue, problem.size.n, [=](uint64_t row) {
    T rest = b[row];
    T diagonal = 0;
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) {
      const int32_t column = columns[slot * pitch + row];
      const T value = values[slot * pitch + row];
      if (column == static_cast<int32_t>(row)) {
        diagonal = value;
      } else if (column >= 0) {
        rest -= value * x[column];
      }
    }
    next[row] = rest / diagonal;
  });
};

void RegisterSycl(Registry& registry) {
  sycl_api::AddLaunch<double, float>(registry, "jacobi", kLaunch);
}

const Registrar kSycl(RegisterSycl);

}  // namespace
}  // namespace fleetmark::kernels::jacobi
