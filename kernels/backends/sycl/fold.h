// Reductions, in rounds of tiles. SYCL's own allocate memory on every launch.
#pragma once

#include <cstdint>
#include <memory>
#include <sycl/sycl.hpp>

#include "kernels/backends/sycl/launch.h"

namespace fleetmark::kernels::sycl_api {

template <typename T>
struct ElementAt {
  const T* array;
  T operator()(uint64_t i) const { return array[i]; }
};

// Sets out[t] to the fold of `term(i)` over tile t of the indexes below n. `Op` is one of SYCL's.
template <uint64_t kTile, typename Op, typename T, typename Term>
void FoldTiles(Queue& queue, uint64_t n, Term term, T* out) {
  queue.parallel_for(Groups(CeilDiv(n, kTile)), [=](sycl::nd_item<1> item) {
    const uint64_t start = item.get_group(0) * kTile;
    const uint64_t first = start + item.get_local_id(0);
    T value = sycl::known_identity_v<Op, T>;
    if (start + kTile <= n) {
#pragma unroll
      for (uint64_t i = 0; i < kTile; i += kGroupSize) value = Op()(value, term(first + i));
    } else {
      for (uint64_t i = first; i < n; i += kGroupSize) value = Op()(value, term(i));
    }
    value = sycl::reduce_over_group(item.get_group(), value, Op());
    if (item.get_local_id(0) == 0) out[item.get_group(0)] = value;
  });
}

// Room for the tiles' totals of every round.
template <uint64_t kTile, typename T>
std::shared_ptr<T[]> AllocateTotals(Queue& queue, uint64_t n) {
  return queue.Allocate<T>(2 * CeilDiv(n, kTile));
}

inline constexpr uint64_t kFoldTile = 16 * kGroupSize;

template <typename Op, typename T, typename Term>
void Fold(Queue& queue, uint64_t n, Term term, T* totals, T* result) {
  const uint64_t tiles = CeilDiv(n, kFoldTile);
  FoldTiles<kFoldTile, Op>(queue, n, term, tiles == 1 ? result : totals);
  if (tiles > 1) Fold<Op>(queue, tiles, ElementAt<T>{totals}, totals + tiles, result);
}

// Folds the terms that `terms_of(buffers)` gives into the one element of array 0.
template <typename Op, typename T, typename TermsOf>
Launcher FoldLauncher(Queue& queue, uint64_t n, TermsOf terms_of) {
  return {[=, &queue, totals = AllocateTotals<kFoldTile, T>(queue, n)](const Buffers& buffers) {
    Fold<Op>(queue, n, terms_of(buffers), totals.get(), buffers[0].as<T>());
  }};
}

}  // namespace fleetmark::kernels::sycl_api
