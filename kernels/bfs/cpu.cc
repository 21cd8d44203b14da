#include <algorithm>
#include <array>
#include <atomic>

#include "kernels/backends/cpu/loops.h"
#include "kernels/backends/cpu/variants.h"
#include "kernels/bfs/bfs.h"

namespace fleetmark::kernels::bfs {
namespace {

// One level at a time. The queue holds each reached vertex once, level after level.
void SearchLevels(const cpu::Threads& threads, uint64_t n, const Buffers& buffers) {
  auto* const hops = buffers[kHops].as<int32_t>();
  auto* const queue = buffers[kQueue].as<int32_t>();
  const auto* const offsets = buffers[kOffsets].as<uint64_t>();
  const auto* const targets = buffers[kTargets].as<int32_t>();
  cpu::Map(threads, n, hops, [] { return kUnreached; });
  hops[0] = 0;
  queue[0] = 0;
  std::atomic<uint64_t> tail = 1;
  uint64_t head = 0;
  for (int32_t level = 1; head < tail; ++level) {
    const int32_t* const frontier = queue + head;
    const uint64_t count = tail - head;
    head += count;
    // A vertex costs about one cache line for each of its edges.
    threads.Split(count, kMeanDegree * cpu::kLineBytes, [&](auto, cpu::Share share) {
      std::array<int32_t, 1024> found;
      size_t waiting = 0;
      const auto flush = [&] {
        std::copy_n(found.begin(), waiting, queue + tail.fetch_add(waiting));
        waiting = 0;
      };
      for (uint64_t i = share.begin; i < share.end; ++i) {
        // Three dependent misses, each started a few vertices before the next needs it.
        const auto ahead = [&](uint64_t by) { return frontier[std::min(i + by, count - 1)]; };
        __builtin_prefetch(offsets + ahead(24));
        __builtin_prefetch(targets + offsets[ahead(12)]);
        for (uint64_t edge = offsets[ahead(4)]; edge < offsets[ahead(4) + 1]; ++edge) {
          __builtin_prefetch(hops + targets[edge]);
        }
        for (uint64_t edge = offsets[frontier[i]]; edge < offsets[frontier[i] + 1]; ++edge) {
          const std::atomic_ref known(hops[targets[edge]]);
          if (known.load(std::memory_order_relaxed) != kUnreached) continue;
          if (known.exchange(level, std::memory_order_relaxed) != kUnreached) continue;
          found[waiting++] = targets[edge];
          if (waiting == found.size()) flush();
        }
      }
      flush();
    });
  }
}

void RegisterCpu(Registry& registry) {
  cpu::AddThreaded<int32_t>(registry, "bfs",
                            [](int32_t, const cpu::Threads& threads, uint64_t n,
                               const Buffers& buffers) { SearchLevels(threads, n, buffers); });
}

const Registrar kCpu(RegisterCpu);

}  // namespace
}  // namespace fleetmark::kernels::bfs
