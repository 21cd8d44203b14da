#include <string>

#include "kernels/backends/opencl/fold.h"
#include "kernels/backends/opencl/variants.h"
#include "kernels/stream/stream.h"

namespace fleetmark::kernels::stream {
namespace {

void RegisterOpenCl(Registry& registry) {
  for (const std::string kernel : {"fill", "copy", "scale", "add", "triad"}) {
    registry.Add(opencl::MakeVariant(
        kernel, "tuned", opencl::Floats(),
        [kernel](opencl::OpenClDevice& device, const Problem& problem) {
          const opencl::Entry run = device.Build("stream/opencl.cl", "stream_" + kernel,
                                                 problem.precision, {{"SCALAR", kScalar}});
          return [run, n = problem.size.n](Buffers buffers) {
            buffers.resize(kB + 1);
            run(opencl::GroupsOver(buffers[kOut]), buffers[kOut], buffers[kA], buffers[kB], n);
          };
        }));
  }
  registry.Add(opencl::MakeVariant(
      "dot", "tuned", opencl::Floats(), [](opencl::OpenClDevice& device, const Problem& problem) {
        return opencl::PrepareFold(device, problem, opencl::SumIn(problem.precision));
      }));
}

const Registrar kOpenCl(RegisterOpenCl);

}  // namespace
}  // namespace fleetmark::kernels::stream
