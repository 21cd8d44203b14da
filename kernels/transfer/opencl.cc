#include "kernels/backends/opencl/variants.h"
#include "kernels/transfer/transfer.h"

namespace fleetmark::kernels::transfer {
namespace {

opencl::Launch PrepareOpenCl(opencl::OpenClDevice& device, const Problem& /*problem*/) {
  return [&device](const Buffers& buffers) { device.Copy(buffers[kTo], buffers[kFrom]); };
}

void RegisterOpenCl(Registry& registry) {
  for (const char* kernel : {"h2d", "d2h"}) {
    registry.Add(opencl::MakeVariant(kernel, "pinned", {Precision::kNone}, PrepareOpenCl));
    // The driver passes pageable memory through buffers of its own, on the host's time.
    registry.Add(opencl::MakeVariant(kernel, "pageable", {Precision::kNone}, PrepareOpenCl,
                                     /*waits_on_host=*/true));
  }
}

const Registrar kOpenCl(RegisterOpenCl);

}  // namespace
}  // namespace fleetmark::kernels::transfer
