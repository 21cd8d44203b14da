#include "kernels/backends/opencl/program.h"

#include <sstream>
#include <stdexcept>

#include "kernels/backends/opencl/sources.h"

namespace fleetmark::kernels::opencl {
namespace {

std::string TypeOf(Precision precision) {
  if (precision == Precision::kF64) return "double";
  if (precision == Precision::kF32) return "float";
  return precision == Precision::kI32 ? "int" : "uint";
}

}  // namespace

std::string Macro::Literal(double value) {
  return (std::ostringstream() << std::hexfloat << value).str();
}

std::string Macro::Literal(float value) { return Literal(double{value}) + "f"; }

void Entry::Launch(uint64_t groups) const {
  queue_->Submit(name_, [&](cl::Event* event) {
    return queue_->raw().enqueueNDRangeKernel(kernel_, cl::NullRange, groups * group_size_,
                                              group_size_, nullptr, event);
  });
}

Compiler::Compiler(cl::Context context, cl::Device device, Queue& queue)
    : context_(std::move(context)), device_(std::move(device)), queue_(queue) {}

Entry Compiler::Build(std::string_view source, const std::string& name, Precision precision,
                      const std::vector<Macro>& macros) {
  std::vector<Macro> all = {
      {"T", TypeOf(precision)},
      {"WIDTH", precision == Precision::kF64 ? 2 : 4},
      {"GROUP", kGroupSize},
      {"ON_CPU", (device_.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_CPU) != 0}};
  all.insert(all.end(), macros.begin(), macros.end());
  std::string text;
  for (const Macro& macro : all) text += "#define " + macro.name + " " + macro.text + "\n";
  text.append(EmbeddedSource("backends/opencl/prelude.cl")).append(source);
  cl::Program& program = programs_[text];
  if (program() == nullptr) program = Compile(text);

  cl_int status = CL_SUCCESS;
  const cl::Kernel kernel(program, name.c_str(), &status);
  Expect(status, "finding " + name);
  return {queue_, kernel, "running " + name,
          kernel.getWorkGroupInfo<CL_KERNEL_COMPILE_WORK_GROUP_SIZE>(device_)[0]};
}

cl::Program Compiler::Compile(const std::string& text) const {
  cl_int status = CL_SUCCESS;
  const cl::Program program(context_, text, false, &status);
  Expect(status, "making a program");
  // Some drivers print warnings on the standard error of the process.
  status = program.build(device_, "-cl-std=CL1.2 -w");
  if (status == CL_BUILD_PROGRAM_FAILURE) {
    throw std::runtime_error("the OpenCL compiler refused a kernel: " +
                             program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device_));
  }
  Expect(status, "compiling a kernel");
  return program;
}

}  // namespace fleetmark::kernels::opencl
