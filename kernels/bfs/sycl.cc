#include "kernels/backends/sycl/launch.h"
#include "kernels/bfs/bfs.h"

namespace fleetmark::kernels::bfs {
namespace {

// A launch for each level. The queue holds the vertices in the order found, and `found` counts
// them.
void Search(sycl_api::Queue& queue, uint64_t n, const Buffers& buffers, uint32_t* found) {
  auto* hops = buffers[kHops].as<int32_t>();
  auto* order = buffers[kQueue].as<int32_t>();
  const auto* offsets = buffers[kOffsets].as<uint64_t>();
  const auto* targets = buffers[kTargets].as<int32_t>();
  sycl_api::ForEach(queue, n, [=](uint64_t vertex) {
    hops[vertex] = vertex == 0 ? 0 : kUnreached;
    if (vertex != 0) return;
    order[0] = 0;
    *found = 1;
  });
  uint32_t begin = 0;
  uint32_t end = 1;
  for (int32_t level = 1; begin < end; ++level) {
    sycl_api::ForEach(queue, end - begin, [=](uint64_t i) {
      const uint64_t vertex = order[begin + i];
      for (uint64_t edge = offsets[vertex], last = offsets[vertex + 1]; edge < last; ++edge) {
        const sycl_api::DeviceAtomic<int32_t> known(hops[targets[edge]]);
        if (known.load() == kUnreached && known.exchange(level) == kUnreached) {
          order[sycl_api::DeviceAtomic<uint32_t>(*found)++] = targets[edge];
        }
      }
    });
    begin = end;
    queue.copy(found, &end, 1).wait_and_throw();
  }
}

Launcher PrepareSearch(int32_t /*zero*/, sycl_api::Queue& queue, const Problem& problem) {
  const auto found = queue.Allocate<uint32_t>(1);
  return {.launch =
              [=, &queue](const Buffers& set) { Search(queue, problem.size.n, set, found.get()); },
          .waits_on_host = true};
}

void RegisterSycl(Registry& registry) {
  sycl_api::AddVariant<int32_t>(registry, "bfs", PrepareSearch);
}

const Registrar kSycl(RegisterSycl);

}  // namespace
}  // namespace fleetmark::kernels::bfs
