#pragma once

#include <cstdint>
#include <ostream>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "fleetmark/v1/types.pb.h"
#include "kernels/core/problem.h"

namespace fleetmark {

// bench-runner's command line, as typed. What is empty takes the kernel's default.
struct ForegroundFlags {
  std::string kernel;
  std::string size;
  std::string backend;
  std::string precision;
  std::string variant;
  std::string device = "0";
  std::string peer;
  std::string cache = "cold";
  std::string duration;
  std::vector<std::string> kernel_dirs;
  uint64_t seed = kernels::kDefaultSeed;
  uint32_t samples = 0;
  bool force = false;
  bool no_overlap = false;
};

// Measures one point in this process, where a profiler can follow it, and prints a line about it.
// An error is a mistake in the flags.
absl::StatusOr<v1::Verdict> MeasureInForeground(const ForegroundFlags& flags, std::ostream& out);

}  // namespace fleetmark
