#include <algorithm>
#include <string>
#include <vector>

#include "kernels/backends/opencl/variants.h"
#include "kernels/table/table.h"

namespace fleetmark::kernels::table {
namespace {

template <typename T>
std::vector<opencl::Macro> MacrosOf(Line<T> (*line_of)(uint64_t)) {
  std::string slopes;
  std::string offsets;
  for (uint64_t column = 0; column < kColumns; ++column) {
    const std::string comma = column == 0 ? "" : ", ";
    slopes += comma + opencl::Macro::Literal(line_of(column).slope);
    offsets += comma + opencl::Macro::Literal(line_of(column).offset);
  }
  return {{"SLOPES", slopes},
          {"OFFSETS", offsets},
          {"MULTIPLIER", std::to_string(kPcgMultiplier) + "UL"},
          {"INCREMENT", std::to_string(kPcgIncrement) + "UL"}};
}

opencl::Launch PrepareGenerate(opencl::OpenClDevice& device, const Problem& problem) {
  const opencl::Entry run =
      device.Build("table/opencl.cl", "generate_table", problem.precision,
                   problem.precision == Precision::kF32 ? MacrosOf(GenerateLine<float>)
                                                        : MacrosOf(GenerateLine<double>));
  const uint64_t width = 16 / SizeOf(ElementOf(problem.precision));
  const uint64_t vectors = problem.size.n * kColumns / width;
  // One wave, so that the first jump is spread over as many draws as can be.
  const uint64_t groups = std::min(CeilDiv(vectors, opencl::kGroupSize), device.GroupsToFill(1));
  const Leap leap = LeapOver(groups * opencl::kGroupSize * width);
  return [=, state = StateAt(problem.seed, 0)](const Buffers& buffers) {
    run(groups, buffers[kOut], vectors, state, leap.multiplier, leap.increment);
  };
}

opencl::Launch PrepareScale(opencl::OpenClDevice& device, const Problem& problem) {
  const opencl::Entry run =
      device.Build("table/opencl.cl", "scale_table", problem.precision,
                   problem.precision == Precision::kF32 ? MacrosOf(ScaleLine<float>)
                                                        : MacrosOf(ScaleLine<double>));
  return [run](const Buffers& buffers) {
    run(opencl::GroupsOver(buffers[kOut]), buffers[kOut], buffers[kIn], buffers[kOut].bytes / 16);
  };
}

void RegisterOpenCl(Registry& registry) {
  registry.Add(opencl::MakeVariant("generate_table", "tuned", opencl::Floats(), PrepareGenerate));
  registry.Add(opencl::MakeVariant("scale_table", "tuned", opencl::Floats(), PrepareScale));
}

const Registrar kOpenCl(RegisterOpenCl);

}  // namespace
}  // namespace fleetmark::kernels::table
