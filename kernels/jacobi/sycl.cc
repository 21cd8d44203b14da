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
  sycl_api::ForEach(queue, problem.size.n,
                    [=](uint64_t row) { next[row] = SweepRow(row, pitch, values, columns, b, x); });
};

void RegisterSycl(Registry& registry) {
  sycl_api::AddLaunch<double, float>(registry, "jacobi", kLaunch);
}

const Registrar kSycl(RegisterSycl);

}  // namespace
}  // namespace fleetmark::kernels::jacobi
