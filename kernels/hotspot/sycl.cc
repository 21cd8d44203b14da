#include "kernels/backends/sycl/launch.h"
#include "kernels/hotspot/hotspot.h"

namespace fleetmark::kernels::hotspot {
namespace {

// Groups are several rows high, so that most neighbours come from the cache.
constexpr uint64_t kHeight = 4;
constexpr uint64_t kWidth = sycl_api::kGroupSize / kHeight;

const auto kLaunch = []<typename T>(T, sycl_api::Queue& queue, const Problem& problem,
                                    const Buffers& buffers) {
  const uint64_t n = problem.size.n;
  const T* t = buffers[kTemperature].as<T>();
  const T* power = buffers[kPower].as<T>();
  T* next = buffers[kNext].as<T>();
  const sycl::nd_range<2> grid({CeilDiv(n, kHeight) * kHeight, CeilDiv(n, kWidth) * kWidth},
                               {kHeight, kWidth});
  queue.parallel_for(grid, [=](sycl::nd_item<2> item) {
    const uint64_t row = item.get_global_id(0);
    const uint64_t column = item.get_global_id(1);
    if (row >= n || column >= n) return;
    const uint64_t i = row * n + column;
    const T here = t[i];
    next[i] = Step(here, row > 0 ? t[i - n] : here, row + 1 < n ? t[i + n] : here,
                   column > 0 ? t[i - 1] : here, column + 1 < n ? t[i + 1] : here, power[i]);
  });
};

void RegisterSycl(Registry& registry) {
  sycl_api::AddLaunch<float, double>(registry, "hotspot", kLaunch);
}

const Registrar kSycl(RegisterSycl);

}  // namespace
}  // namespace fleetmark::kernels::hotspot
