#include "kernels/backends/sycl/launch.h"
#include "kernels/spmv/spmv.h"

namespace fleetmark::kernels::spmv {
namespace {

// Work-items that share a row, so that together they read whole cache lines.
constexpr uint64_t kTeam = 8;

const auto kLaunch = []<typename T>(T, sycl_api::Queue& queue, const Problem& problem,
                                    const Buffers& buffers) {
  const uint64_t n = problem.size.n;
  const uint64_t* offsets = buffers[kOffsets].as<uint64_t>();
  const int32_t* columns = buffers[kColumns].as<int32_t>();
  const T* values = buffers[kValues].as<T>();
  const T* x = buffers[kX].as<T>();
  T* y = buffers[kY].as<T>();
  if (queue.on_cpu()) {
    constexpr uint64_t kRun = 256;
    return sycl_api::ForEachAlone(queue, CeilDiv(n, kRun), [=](uint64_t run) {
      for (uint64_t row = run * kRun; row < sycl::min(n, (run + 1) * kRun); ++row) {
        T sum = 0;
        for (uint64_t i = offsets[row]; i < offsets[row + 1]; ++i) sum += values[i] * x[columns[i]];
        y[row] = sum;
      }
    });
  }
  const auto rows = [=](sycl::nd_item<1> item, const sycl::local_accessor<T>& parts) {
    const uint64_t row = item.get_global_id(0) / kTeam;
    const uint64_t me = item.get_local_id(0);
    T sum = 0;
    if (row < n) {
      for (uint64_t i = offsets[row] + me % kTeam, end = offsets[row + 1]; i < end; i += kTeam) {
        sum += values[i] * x[columns[i]];
      }
    }
    parts[me] = sum;
    sycl::group_barrier(item.get_group());
    if (row >= n || me % kTeam != 0) return;
    for (uint64_t other = 1; other < kTeam; ++other) sum += parts[me + other];
    y[row] = sum;
  };
  sycl_api::ForGroups<T, sycl_api::kGroupSize>(queue, CeilDiv(n * kTeam, sycl_api::kGroupSize),
                                               rows);
};

void RegisterSycl(Registry& registry) {
  sycl_api::AddLaunch<double, float>(registry, "spmv", kLaunch);
}

const Registrar kSycl(RegisterSycl);

}  // namespace
}  // namespace fleetmark::kernels::spmv
