// What a request names always ends in a result, whatever else it says "all" to.
#include "tests/server/scheduler_rig.h"

namespace fleetmark {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class NamedPointsTest : public SchedulerRig {
 protected:
  std::vector<std::string> UnsupportedOf(const std::string& set) {
    std::vector<std::string> points;
    for (const v1::Result& result :
         ResultsOf(Submit("target { all: true } point_sets { sizes { extents: 8 } " + set + "}"))) {
      EXPECT_EQ(result.outcome().verdict(), v1::VERDICT_UNSUPPORTED);
      points.push_back(result.node() + " " + Spell(result.point()));
    }
    return points;
  }
};

TEST_F(NamedPointsTest, AKernelThatNoBackendOfANodeHasEndsUnsupportedThereAlone) {
  Attach({.node = "n1"});
  Attach({.node = "n2", .gpus = 0});
  EXPECT_THAT(UnsupportedOf("kernels: ['scan', 'h2d'] backends: 'all'"),
              ElementsAre("n2 cpu h2d 8"));
  EXPECT_THAT(UnsupportedOf("kernels: 'h2d' backends: 'all' precisions: 'all' variants: 'all'"),
              ElementsAre("n2 cpu h2d 8"));
}

TEST_F(NamedPointsTest, APrecisionOrVariantThatNothingHasEndsUnsupported) {
  Attach({.gpus = 0});
  EXPECT_THAT(UnsupportedOf("kernels: 'gemm' precisions: ['f32', 'bf16'] variants: 'all'"),
              ElementsAre("n1 cpu gemm bf16 8"));
  EXPECT_THAT(UnsupportedOf("kernels: 'gemm' precisions: 'all' variants: ['tuned', 'naive']"),
              ElementsAre("n1 cpu gemm naive f32 8"));
  EXPECT_THAT(UnsupportedOf("kernels: 'gemm' precisions: 'all' variants: 'all'"), IsEmpty());
}

TEST_F(NamedPointsTest, EachNamedBackendThatANodeLacksEndsUnsupported) {
  Attach({.node = "n1"});
  Attach({.node = "n2", .gpus = 0});
  EXPECT_THAT(UnsupportedOf("kernels: 'sgemm' backends: ['cpu', 'cuda', 'opencl']"),
              ElementsAre("n2 cuda gemm vendor f32 8", "n2 opencl gemm tuned f32 8"));
}

}  // namespace
}  // namespace fleetmark
