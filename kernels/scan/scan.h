// scan: out[i] is the sum of in[0] to in[i - 1], in 32-bit integers that wrap.
#pragma once

namespace fleetmark::kernels::scan {

enum ArrayIndex { kOut, kIn };

}  // namespace fleetmark::kernels::scan
