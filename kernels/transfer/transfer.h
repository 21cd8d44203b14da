// h2d, d2h and p2p: n bytes over a link. The host's end is pinned unless the variant is "pageable".
#pragma once

namespace fleetmark::kernels::transfer {

enum ArrayIndex { kTo, kFrom };

}  // namespace fleetmark::kernels::transfer
