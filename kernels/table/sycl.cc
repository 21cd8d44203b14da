#include "kernels/backends/sycl/launch.h"
#include "kernels/table/table.h"

namespace fleetmark::kernels::table {
namespace {

// A work-item stays in one column, and makes enough elements to repay finding its first state.
constexpr uint64_t kTile = 128 * sycl_api::kGroupSize;
static_assert(sycl_api::kGroupSize % kColumns == 0);

const auto kGenerate = []<typename T>(T, sycl::queue& queue, const Problem& problem,
                                      const Buffers& buffers) {
  const uint64_t count = problem.size.n * kColumns;
  const uint64_t seed = problem.seed;
  T* out = buffers[kOut].as<T>();
  queue.parallel_for(sycl_api::Groups(CeilDiv(count, kTile)), [=](sycl::nd_item<1> item) {
    constexpr Leap kLeap = LeapOver(sycl_api::kGroupSize);
    const uint64_t start = item.get_group(0) * kTile;
    const uint64_t me = item.get_local_id(0);
    const Line<T> line = GenerateLine<T>(me % kColumns);
    uint64_t state = LeapOver(me)(StateAt(seed, start));
    for (uint64_t i = start; i < start + kTile; i += sycl_api::kGroupSize) {
      if (i + me < count) out[i + me] = line(static_cast<T>(Draw(state)));
      state = kLeap(state);
    }
  });
};

const auto kScale = []<typename T>(T, sycl::queue& queue, const Problem& problem,
                                   const Buffers& buffers) {
  const T* in = buffers[kIn].as<T>();
  T* out = buffers[kOut].as<T>();
  sycl_api::ForEach(queue, problem.size.n * kColumns,
                    [=](uint64_t i) { out[i] = ScaleLine<T>(i % kColumns)(in[i]); });
};

void RegisterSycl(Registry& registry) {
  sycl_api::AddLaunch<float, double>(registry, "generate_table", kGenerate);
  sycl_api::AddLaunch<float, double>(registry, "scale_table", kScale);
}

const Registrar kSycl(RegisterSycl);

}  // namespace
}  // namespace fleetmark::kernels::table
