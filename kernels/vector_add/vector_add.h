// vector_add: c = a + b, from data on the host to a result on the host, with the transfers timed.
#pragma once

namespace fleetmark::kernels::vector_add {

// For the variant "explicit", the first three are pinned and the rest are their places on the
// device. Other variants have only the first three, in managed memory.
enum ArrayIndex { kC, kA, kB, kDeviceC, kDeviceA, kDeviceB };

}  // namespace fleetmark::kernels::vector_add
