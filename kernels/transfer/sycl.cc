#include "kernels/backends/sycl/launch.h"
#include "kernels/transfer/transfer.h"

namespace fleetmark::kernels::transfer {
namespace {

Launcher PrepareCopy(sycl_api::NoElement /*none*/, sycl_api::Queue& queue, const Problem& problem) {
  const auto launch = [&queue](const Buffers& buffers) {
    queue.memcpy(buffers[kTo].as<char>(), buffers[kFrom].as<char>(), buffers[kTo].bytes);
  };
  // The host stages ordinary memory through its own buffers.
  return {.launch = launch, .waits_on_host = problem.variant == "pageable"};
}

void RegisterSycl(Registry& registry) {
  for (const char* variant : {"pinned", "pageable"}) {
    sycl_api::AddVariant<sycl_api::NoElement>(registry, "h2d", PrepareCopy, variant);
    sycl_api::AddVariant<sycl_api::NoElement>(registry, "d2h", PrepareCopy, variant);
  }
}

const Registrar kSycl(RegisterSycl);

}  // namespace
}  // namespace fleetmark::kernels::transfer
