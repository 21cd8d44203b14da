// Every stated limit, each set well above real use. Input past one is refused with OUT_OF_RANGE and
// a message that names it.
#ifndef FLEETMARK_COMMON_LIMITS_H_
#define FLEETMARK_COMMON_LIMITS_H_

#include <cstddef>
#include <cstdint>

namespace fleetmark {

// Nodes that one hostlist names.
inline constexpr std::size_t kMaxHostlistNodes = 100'000;
// As long as a DNS name.
inline constexpr std::size_t kMaxNodeNameBytes = 253;
// One extent of a size: 2^48, far more elements than a device holds.
inline constexpr std::uint64_t kMaxExtent = std::uint64_t{1} << 48;
// Sizes in one list.
inline constexpr std::size_t kMaxSizes = 1'000;
// A selector's text, which may hold an unfolded list of nodes.
inline constexpr std::size_t kMaxSelectorBytes = 1 << 20;
// Values of one selector key other than node.
inline constexpr std::size_t kMaxSelectorValues = 1'000;
// Any duration or age.
inline constexpr std::int64_t kMaxDurationDays = 36'500;

}  // namespace fleetmark

#endif  // FLEETMARK_COMMON_LIMITS_H_
