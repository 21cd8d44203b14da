// Runs the examples of docs/api.md as they are written.
#include <cstdlib>
#include <fstream>

#include "gmock/gmock.h"
#include "tests/end_to_end/cluster.h"

namespace fleetmark {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class ApiExamples : public ::testing::Test {
 protected:
  void SetUp() override {
    cluster_.StartCoordinator();
    const std::string file = cluster_.folder().Write(
        "history.csv",
        "time,node,model,kernel,size,median_s\n2026-03-01,gpu01,A100,sgemm,1000,0.002\n"
        "2026-03-02,gpu01,A100,sgemm,1000,0.002\n2026-03-01,gpu02,MI210,sgemm,1000,0.001\n");
    ASSERT_EQ(cluster_.Benchctl({"import", file}).status, 0);
  }

  // The first block of code in `language` under the heading.
  static std::string Example(const std::string& heading, const std::string& language) {
    std::ifstream file(FLEETMARK_SOURCE_DIR "/docs/api.md");
    const std::string page(std::istreambuf_iterator<char>(file), {});
    const std::string fence = "```" + language + "\n";
    const std::size_t start = page.find(fence, page.find("\n## " + heading + "\n"));
    if (start == std::string::npos) return "false";
    return page.substr(start + fence.size(), page.find("```", start + 1) - start - fence.size());
  }

  Finished Shell(const std::string& script) {
    return RunToEnd({"/bin/bash", "-ec", "cd " + cluster_.folder().path() + "\n" + script},
                    cluster_.environment());
  }

  TestCluster cluster_;
};

TEST_F(ApiExamples, GrpcurlQueriesTheHistoryThroughReflection) {
  if (Shell("command -v grpcurl").status != 0) GTEST_SKIP() << "grpcurl is not on PATH";
  const Finished run = Shell(Example("grpcurl", "sh"));
  EXPECT_EQ(run.status, 0) << run;
  EXPECT_THAT(run.out, AllOf(HasSubstr("fleetmark.v1.Analysis\n"), HasSubstr("\"node\": \"gpu01\""),
                             Not(HasSubstr("\"node\": \"gpu02\"")), HasSubstr("FINDING_FASTER")));
}

TEST_F(ApiExamples, PythonQueriesItWithStubsFromTheInstalledProtos) {
  // The system's Python is the one that has the system's gRPC.
  cluster_.environment()["PATH"] = std::string("/usr/bin:") + std::getenv("PATH");
  cluster_.environment()["PREFIX"] = cluster_.folder() / "prefix";
  if (Shell("python3 -c 'import grpc'").status != 0) GTEST_SKIP() << "Python has no grpc";
  cluster_.folder().Write("history.py", Example("Python", "python"));
  const Finished run = Shell("cmake -DCMAKE_INSTALL_PREFIX=$PREFIX -P '" FLEETMARK_BUILD_DIR
                             "/proto/cmake_install.cmake' >&2\n" +
                             Example("Python", "sh"));
  EXPECT_EQ(run.out,
            "2026-03-02T00:00:00Z gpu01 1000 GFLOP/s\n2026-03-01T00:00:00Z gpu01 1000 GFLOP/s\n"
            "gemm f32 2.00\n")
      << run;
}

}  // namespace
}  // namespace fleetmark
