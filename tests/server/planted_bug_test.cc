// Linked with a lease check that ignores the token; see CMakeLists.txt.
#include <iostream>

#include "gmock/gmock.h"
#include "tests/server/simulation.h"

namespace fleetmark {
namespace {

TEST(PlantedBugTest, TheSimulationCatchesALeaseCheckThatIgnoresTheToken) {
  Simulator simulator;
  std::vector<std::string> violations;
  std::uint64_t seed = 0;
  while (violations.empty() && seed < 1000) violations = simulator.Run(++seed);
  ASSERT_THAT(violations, testing::Contains(testing::ContainsRegex("stale token|two tasks")));
  std::cout << "caught at seed " << seed << ": " << violations.front() << "\n";
}

}  // namespace
}  // namespace fleetmark
