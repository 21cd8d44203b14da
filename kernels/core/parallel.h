// Spreads the host's checking over the granted CPUs.
#pragma once

#include <cstdint>
#include <functional>

namespace fleetmark::kernels {

// Calls `body(begin, end)` for each stretch of `grain` indexes in [0, count), in any order and on
// several threads. If any call throws, the rest are dropped and the lowest one's exception is
// rethrown.
void ParallelFor(uint64_t count, uint64_t grain,
                 const std::function<void(uint64_t begin, uint64_t end)>& body);

}  // namespace fleetmark::kernels
