// batched_copy and batched_accumulate: for each entry e, the block at out_table[e] takes, or has
// added to it, the block at in_table[e].
#pragma once

#include <cstdint>

namespace fleetmark::kernels::batched {

// Each table names every block once. They hold 64-bit addresses, or byte offsets into kOut and kIn
// where the API has none.
enum ArrayIndex { kOut, kIn, kOutTable, kInTable };

inline constexpr uint64_t kBlock = 1024;

}  // namespace fleetmark::kernels::batched
