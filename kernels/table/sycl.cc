#include "kernels/backends/sycl/launch.h"
#include "kernels/table/table.h"

namespace fleetmark::kernels::table {
namespace {

// A team of work-items fills a strip, side by side. Each stays in one column, and makes enough
// elements to repay finding its first state.
constexpr uint64_t kTeam = 4 * kColumns;
constexpr uint64_t kStrip = 256 * kTeam;

const auto kGenerate = []<typename T>(T, sycl_api::Queue& queue, const Problem& problem,
                                      const Buffers& buffers) {
  const uint64_t count = problem.size.n * kColumns;
  const uint64_t seed = problem.seed;
  T* out = buffers[kOut].as<T>();
  if (queue.on_cpu()) {
    return sycl_api::ForEachAlone(queue, CeilDiv(count, kStrip), [=](uint64_t strip) {
      constexpr Leap kStep = LeapOver(1);
      uint64_t state = StateAt(seed, strip * kStrip);
      for (uint64_t i = strip * kStrip, end = sycl::min(count, i + kStrip); i < end;
           i += kColumns) {
#pragma unroll
        for (uint64_t column = 0; column < kColumns; ++column, state = kStep(state)) {
          out[i + column] = GenerateLine<T>(column)(static_cast<T>(Draw(state)));
        }
      }
    });
  }
  const sycl::nd_range<1> teams(CeilDiv(count, kStrip) * kTeam, kTeam);
  queue.parallel_for(teams, [=](sycl::nd_item<1> item) {
    constexpr Leap kLeap = LeapOver(kTeam);
    const uint64_t start = item.get_group(0) * kStrip;
    const uint64_t me = item.get_local_id(0);
    const Line<T> line = GenerateLine<T>(me % kColumns);
    uint64_t state = StateAt(seed, start + me);
    for (uint64_t i = start; i < start + kStrip; i += kTeam) {
      if (i + me < count) out[i + me] = line(static_cast<T>(Draw(state)));
      state = kLeap(state);
    }
  });
};

const auto kScale = []<typename T>(T, sycl_api::Queue& queue, const Problem& problem,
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
