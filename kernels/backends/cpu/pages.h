// Memory straight from the system.
#pragma once

#include <cstdint>
#include <memory>

namespace fleetmark::kernels::cpu {

// Untouched, so each page lands on the NUMA node of the thread that first writes to it. Asks for
// huge pages, which spare long streams their TLB misses. Throws Skipped if the system refuses.
std::shared_ptr<void> MapPages(uint64_t bytes);

}  // namespace fleetmark::kernels::cpu
