// What a GPU is and what it can do at best, found without creating a context.
#pragma once

#include <optional>

#include "kernels/core/device.h"

namespace fleetmark::kernels::gpu {

DeviceInfo Describe(int ordinal);

// See Device::Peak.
std::optional<double> PeakOf(int ordinal, Limit limit, Precision precision);

}  // namespace fleetmark::kernels::gpu
