#include <vector>

#include "kernels/backends/opencl/variants.h"
#include "kernels/bfs/bfs.h"

namespace fleetmark::kernels::bfs {
namespace {

opencl::Launch PrepareOpenCl(opencl::OpenClDevice& device, const Problem& problem) {
  const std::vector<opencl::Macro> macros = {{"UNREACHED", kUnreached}};
  const opencl::Entry start =
      device.Build("bfs/opencl.cl", "start_search", Precision::kI32, macros);
  const opencl::Entry search =
      device.Build("bfs/opencl.cl", "search_level", Precision::kI32, macros);
  const opencl::Allocation tail = device.Allocate(sizeof(uint32_t));
  return [=, &device, n = problem.size.n](const Buffers& buffers) {
    start(CeilDiv(n, opencl::kGroupSize), buffers[kHops], buffers[kQueue], tail.buffer, n);
    uint32_t begin = 0;
    uint32_t end = 1;
    for (int32_t level = 1; begin < end && end < n; ++level) {
      search(CeilDiv(end - begin, opencl::kGroupSize), buffers[kHops], buffers[kQueue], tail.buffer,
             buffers[kOffsets], buffers[kTargets], begin, end, level);
      begin = end;
      device.Read(tail.buffer,
                  [&](const void* count) { end = *static_cast<const uint32_t*>(count); });
    }
  };
}

void RegisterOpenCl(Registry& registry) {
  registry.Add(opencl::MakeVariant("bfs", "tuned", {Precision::kI32}, PrepareOpenCl,
                                   /*waits_on_host=*/true));
}

const Registrar kOpenCl(RegisterOpenCl);

}  // namespace
}  // namespace fleetmark::kernels::bfs
