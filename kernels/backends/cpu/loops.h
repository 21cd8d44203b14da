// The two loops that most memory-bound kernels are: write each element, or fold them all into one.
// Both work a cache line at a time in a local array, which the compiler keeps in vector registers.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <type_traits>
#include <vector>

#include "kernels/backends/cpu/threads.h"
#include "kernels/backends/cpu/vectors.h"

namespace fleetmark::kernels::cpu {

inline constexpr int kLineBytes = 64;

// The hardware's own prefetcher stops at every 4 KiB boundary.
template <typename T>
void PrefetchAhead(const T* now) {
  constexpr int kDistance = 2048;
  __builtin_prefetch(reinterpret_cast<const char*>(now) + kDistance, 0, 2);
}

// Copies whole vectors to an aligned address, past the cache if `stream`.
template <int kBytes, typename Values>
void WriteVectors(Width<kBytes> width, bool stream, void* to, const Values& values) {
  static_assert(sizeof values % kBytes == 0);
  for (size_t at = 0; at < sizeof values; at += kBytes) {
    const char* from = reinterpret_cast<const char*>(&values) + at;
    if (stream) {
      Stream(width, static_cast<char*>(to) + at, from);
    } else {
      Store(static_cast<char*>(to) + at, Load<Vector<char, kBytes>>(from));
    }
  }
}

// out[i] = formula(in[i]...) for i below `count`, on the calling thread.
template <int kBytes, typename T, typename Formula, typename... In>
void MapStretch(Width<kBytes> width, bool stream, uint64_t count, T* out, Formula formula,
                const In*... in) {
  constexpr uint64_t kPerLine = kLineBytes / sizeof(T);
  const uint64_t head = std::min(count, -reinterpret_cast<uintptr_t>(out) % kLineBytes / sizeof(T));
  const uint64_t tail = count - (count - head) % kPerLine;
  for (uint64_t i = 0; i < head; ++i) out[i] = formula(in[i]...);
  for (uint64_t i = head; i < tail; i += kPerLine) {
    (PrefetchAhead(in + i), ...);
    T line[kPerLine];
    // GCC turns a rolled copy into a narrow memcpy, and leaves an unrolled stencil scalar.
    if constexpr (sizeof...(In) <= 1) {
#pragma GCC unroll 16
      for (uint64_t j = 0; j < kPerLine; ++j) line[j] = formula(in[i + j]...);
    } else {
#pragma GCC unroll 1
      for (uint64_t j = 0; j < kPerLine; ++j) line[j] = formula(in[i + j]...);
    }
    WriteVectors(width, stream, out + i, line);
  }
  for (uint64_t i = tail; i < count; ++i) out[i] = formula(in[i]...);
}

// out[i] = formula(in[i]...) for i below `count`. `out` may be one of the inputs.
template <typename T, typename Formula, typename... In>
void Map(const Threads& threads, uint64_t count, T* out, Formula formula, In*... in) {
  const bool in_place = (... || (out == in));
  const bool stream = !in_place && threads.Overflows(count * (sizeof(T) + ... + sizeof(In)));
  threads.Split(count, sizeof(T), [&](auto width, Share share) {
    MapStretch(width, stream, share.end - share.begin, out + share.begin, formula,
               (in + share.begin)...);
    FinishStreaming();
  });
}

// Floats are totalled in double, a short run at a time, so that a long sum loses nothing.
template <typename T>
using Total = std::conditional_t<std::is_same_v<T, float>, double, T>;

// Combines term(in[i]...) for i below `count`, on the calling thread. `combine` is generic.
template <int kBytes, typename T, typename Combine, typename Term, typename... In>
Total<T> FoldStretch(Width<kBytes>, uint64_t count, T identity, Combine combine, Term term,
                     const In*... in) {
  // Four registers hide the latency of an addition.
  constexpr uint64_t kLanes = 4 * kBytes / sizeof(T);
  constexpr uint64_t kRun = 256 * kLanes;
  const uint64_t tail = count - count % kLanes;
  Total<T> total = identity;
  for (uint64_t run = 0; run < tail; run += kRun) {
    T lanes[kLanes];
    std::fill_n(lanes, kLanes, identity);
    for (uint64_t i = run; i < std::min(run + kRun, tail); i += kLanes) {
      for (uint64_t j = 0; j < kLanes; j += kLineBytes / sizeof(T))
        (PrefetchAhead(in + i + j), ...);
#pragma GCC unroll 4
      for (uint64_t j = 0; j < kLanes; ++j) lanes[j] = combine(lanes[j], term(in[i + j]...));
    }
    for (const Total<T> lane : lanes) total = combine(total, lane);
  }
  for (uint64_t i = tail; i < count; ++i) total = combine(total, Total<T>{term(in[i]...)});
  return total;
}

// Combines term(in[i]...) for i below `count`.
template <typename T, typename Combine, typename Term, typename... In>
T Fold(const Threads& threads, uint64_t count, T identity, Combine combine, Term term, In*... in) {
  std::vector<Total<T>> totals(threads.size(), identity);
  threads.Split(count, sizeof(T), [&](auto width, Share share) {
    totals[share.member] =
        FoldStretch(width, share.end - share.begin, identity, combine, term, (in + share.begin)...);
  });
  return static_cast<T>(std::accumulate(totals.begin(), totals.end(), Total<T>{identity}, combine));
}

}  // namespace fleetmark::kernels::cpu
