#include <algorithm>
#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "kernels/bfs/bfs.h"
#include "kernels/core/check.h"
#include "kernels/core/module.h"
#include "kernels/core/parallel.h"

namespace fleetmark::kernels::bfs {
namespace {

// Each vertex has 1 to 11 edges, to vertices chosen uniformly.
struct Graph {
  uint64_t vertices;
  Pattern jitter;
  Pattern scatter;

  uint64_t Offset(uint64_t vertex) const {
    const bool end = vertex == 0 || vertex == vertices;
    return vertex * kMeanDegree + (end ? 0 : RandomBits(jitter, vertex) % kMeanDegree);
  }
  int32_t Target(uint64_t edge) const {
    return static_cast<int32_t>(RandomBits(scatter, edge) * vertices >> 32);
  }
};

std::vector<int32_t> Search(const Graph& graph) {
  std::vector<int32_t> hops(graph.vertices, kUnreached);
  hops[0] = 0;
  std::vector<int32_t> frontier = {0};
  for (int32_t level = 1; !frontier.empty(); ++level) {
    std::mutex mutex;
    std::vector<int32_t> next;
    ParallelFor(frontier.size(), 1 << 14, [&](uint64_t begin, uint64_t end) {
      std::vector<int32_t> found;
      for (uint64_t i = begin; i < end; ++i) {
        const uint64_t last = graph.Offset(frontier[i] + uint64_t{1});
        for (uint64_t edge = graph.Offset(frontier[i]); edge < last; ++edge) {
          const int32_t target = graph.Target(edge);
          const std::atomic_ref known(hops[target]);
          if (known.load(std::memory_order_relaxed) == kUnreached &&
              known.exchange(level, std::memory_order_relaxed) == kUnreached) {
            found.push_back(target);
          }
        }
      }
      const std::lock_guard lock(mutex);
      next.insert(next.end(), found.begin(), found.end());
    });
    frontier.swap(next);
  }
  return hops;
}

Check Expect(const Graph& graph) {
  return
      [hops = std::make_shared<const std::vector<int32_t>>(Search(graph))](const Output& output) {
        output.Compare(kHops, [&](const ExpectedBlock& block) {
          std::copy_n(&(*hops)[block.first], block.values.size(), block.values.begin());
        });
      };
}

Workload Make(const Problem& problem) {
  const uint64_t n = problem.size.n;
  const uint64_t edges = Times(n, kMeanDegree);
  const Graph graph{n, Uniform(problem.seed, kOffsets), Uniform(problem.seed, kTargets)};
  const auto offset = [graph](uint64_t vertex) {
    RequireIndexFits32Bits(graph.vertices);
    return graph.Offset(vertex);
  };
  return {.arrays = {OutputArray("hops", Element::kI32, n),
                     ComputedArray("offsets", Element::kU64, Plus(n, 1), offset),
                     ComputedArray("targets", Element::kI32, edges,
                                   [graph](uint64_t edge) { return graph.Target(edge); }),
                     {.name = "queue",
                      .role = Array::Role::kScratch,
                      .element = Element::kI32,
                      .count = n}},
          // Bound by the latency of scattered reads, so no count of bytes says much.
          .work = {.limit = Limit::kNone, .items = edges, .item_unit = "edges"},
          .expect = [graph] { return Expect(graph); },
          .check_bytes = Times(n, 16)};
}

void Define(Registry& registry) {
  registry.Add(Kernel{.name = "bfs",
                      .summary = "hop counts from one vertex of a random graph",
                      .size_unit = "vertices",
                      .precisions = {Precision::kI32},
                      .default_sizes = Geometric(1 << 18, 1 << 24, 4),
                      .default_cpu_sizes = Geometric(1 << 18, 1 << 22, 4),
                      .selftest_sizes = {1, 31, 1000, 4099, 100003},
                      .make = Make});
}

const Registrar kDefinition(Define);

}  // namespace
}  // namespace fleetmark::kernels::bfs
