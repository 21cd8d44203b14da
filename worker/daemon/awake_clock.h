#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <utility>

#include "absl/time/time.h"

namespace fleetmark {

// Counts the time during which this process ran. A stop signal, a cgroup's freezer and a paused
// virtual machine all show in the same way: a short wait takes far too long.
class AwakeClock {
 public:
  using Source = std::function<std::chrono::steady_clock::time_point()>;

  // The longest that its owner may wait between ticks.
  static constexpr absl::Duration kSlice = absl::Milliseconds(100);

  explicit AwakeClock(Source now) : now_(std::move(now)), last_tick_(now_()) {}

  // True if the process was suspended since the last tick. A late tick still counts as one slice,
  // so every deadline comes, however busy the machine.
  bool Tick() {
    const auto previous = std::exchange(last_tick_, now_());
    const absl::Duration gap = absl::FromChrono(last_tick_ - previous);
    elapsed_ += std::min(gap, kSlice);
    return gap > kSuspension;
  }

  // As of the last tick.
  absl::Duration elapsed() const { return elapsed_; }

 private:
  // Well beyond what a busy machine adds to a sleep.
  static constexpr absl::Duration kSuspension = absl::Seconds(1);

  Source now_;
  std::chrono::steady_clock::time_point last_tick_;
  absl::Duration elapsed_;
};

}  // namespace fleetmark
