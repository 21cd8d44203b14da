// How work is shared among threads. Fills and kernels split an array alike, so each thread works on
// the pages that it touched first, which are on its own NUMA node.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>

#include "kernels/backends/cpu/team.h"
#include "kernels/backends/cpu/vectors.h"
#include "kernels/core/problem.h"

namespace fleetmark::kernels::cpu {

// One member's stretch of indexes.
struct Share {
  uint64_t begin = 0;
  uint64_t end = 0;
  int member = 0;
};

// Nearly equal stretches of [0, count) that begin at multiples of `step`.
constexpr Share ShareOf(uint64_t count, uint64_t step, int member, int members) {
  const uint64_t steps = CeilDiv(count, step);
  const auto start = [&](uint64_t index) {
    return std::min(count, (steps / members * index + std::min(index, steps % members)) * step);
  };
  return {start(member), start(member + 1), member};
}

// The part of the team that a variant may use: all of it, or one thread.
class Threads {
 public:
  Threads(Team& team, int size, uint64_t cache_bytes)
      : team_(&team), size_(size), cache_bytes_(cache_bytes) {}

  int size() const { return size_; }
  // Whether work on this many bytes would push its own output out of the cache anyway.
  bool Overflows(uint64_t bytes) const { return bytes > cache_bytes_ / 2; }

  // Calls `body(width, member)` on the first `members` threads. See WithWidestVectors.
  template <typename Body>
  void Run(int members, const Body& body) const {
    const auto job = [&](int member) {
      WithWidestVectors([&](auto width) { body(width, member); });
    };
    team_->Run(members, std::cref(job));
  }

  // Calls `body(width, share)` for each thread's share of `count` items of `item_bytes` each. Work
  // too small to repay waking a thread takes fewer. Shares begin on cache lines of their own.
  template <typename Body>
  void Split(uint64_t count, uint64_t item_bytes, const Body& body) const {
    constexpr uint64_t kLeastBytes = 32 << 10;
    const uint64_t step = CeilDiv(256, item_bytes);
    const int members =
        static_cast<int>(std::clamp<uint64_t>(Times(count, item_bytes) / kLeastBytes, 1, size_));
    Run(members,
        [&](auto width, int member) { body(width, ShareOf(count, step, member, members)); });
  }

 private:
  Team* team_;
  int size_;
  uint64_t cache_bytes_;
};

}  // namespace fleetmark::kernels::cpu
