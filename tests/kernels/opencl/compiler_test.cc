#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <stdexcept>

#include "kernels/backends/opencl/program.h"
#include "kernels/backends/opencl/sources.h"

namespace fleetmark::kernels::opencl {

// These sources need no prelude.
std::string_view EmbeddedSource(std::string_view /*name*/) { return ""; }

namespace {

TEST(OpenClCompiler, PutsItsLogInAFailureAndTakesTheNextSource) {
  cl_int status = CL_SUCCESS;
  const cl::Device device = cl::Device::getDefault(&status);
  if (status != CL_SUCCESS) GTEST_SKIP() << "no OpenCL device here";
  const cl::Context context(device);
  Queue queue(context, device);
  Compiler compiler(context, device, queue);
  constexpr const char* kSource = "kernel void set(global T* out) { *out = no_such_name; }";
  EXPECT_THAT([&] { compiler.Build(kSource, "set", Precision::kF32, {}); },
              testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr("no_such_name")));
  EXPECT_NO_THROW(compiler.Build(kSource, "set", Precision::kF32, {{"no_such_name", 0.1F}}));
}

TEST(OpenClMacro, WritesNumbersExactlyAndInTheirOwnPrecision) {
  EXPECT_EQ(Macro("A", 0.1F).text, "0x1.99999ap-4f");
  EXPECT_EQ(Macro("A", 0.1).text, "0x1.999999999999ap-4");
  EXPECT_EQ(Macro("A", true).text, "1");
}

}  // namespace
}  // namespace fleetmark::kernels::opencl
