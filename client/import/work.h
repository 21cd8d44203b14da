// The byte and flop counts of the built-in kernels, so that an imported row has the same rates as a
// measured one that took as long.
#pragma once

#include <cstdint>
#include <optional>

#include "fleetmark/v1/types.pb.h"

namespace fleetmark {

struct KnownWork {
  std::uint64_t bytes = 0;
  std::uint64_t flops = 0;
};

// Absent where the kernel, the precision and the size do not settle it.
std::optional<KnownWork> WorkOfPoint(const v1::Point& point);

}  // namespace fleetmark
