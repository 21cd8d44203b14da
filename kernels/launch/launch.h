// launch: n kernels in a row, each of one work-item that only adds 1 to a counter, so that the
// check can tell that all of them ran. The host's share is part of the time, which is for one
// kernel.
#pragma once

namespace fleetmark::kernels::launch {

// One 32-bit integer.
enum ArrayIndex { kCounter };

}  // namespace fleetmark::kernels::launch
