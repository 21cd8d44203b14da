#include "kernels/core/device.h"

#include "kernels/core/errors.h"

namespace fleetmark::kernels {

void Device::SetPeer(const std::string& id) {
  throw Unsupported("this backend cannot copy to " + id);
}

}  // namespace fleetmark::kernels
