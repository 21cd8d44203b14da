#include <cstdlib>
#include <iostream>

#include "fmt/format.h"
#include "gtest/gtest.h"
#include "tests/server/analysis/simulated_fleet.h"

namespace fleetmark {
namespace {

// The smaller reading of "7% slow": the time grows by 7%, so the speed falls by only 6.5%.
constexpr double kSevenPercentSlow = 1 / 1.07;
constexpr double kThreePercentSlow = 1 / 1.03;

int NumberFromEnvironment(const char* name, int otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoi(text) : otherwise;
}

// Small fleets are quick, so they get more seeds. The thresholds were chosen on seeds 1 to 10, so a
// measurement of accuracy must start from another.
SimulatedScore ScoreOverSeeds(const SimulatedShape& shape,
                              SimulatedScore (SimulatedFleet::*score)()) {
  const int first = NumberFromEnvironment("FLEETMARK_FIRST_FLEET", 1);
  const int seeds =
      NumberFromEnvironment("FLEETMARK_FLEETS", shape.kernels * shape.sizes > 5 ? 1 : 10);
  SimulatedScore total;
  for (int seed = first; seed < first + seeds; ++seed) {
    SimulatedFleet fleet(shape, seed);
    total += (fleet.*score)();
  }
  std::cout << fmt::format("{} kernels of {} sizes: found {} of {}, accused {} of {}\n",
                           shape.kernels, shape.sizes, total.found, total.slow, total.accused,
                           total.healthy);
  return total;
}

void ExpectAccurate(const SimulatedShape& shape, SimulatedScore (SimulatedFleet::*score)()) {
  const SimulatedScore total = ScoreOverSeeds(shape, score);
  EXPECT_GE(total.FoundShare(), 0.99);
  EXPECT_LE(total.AccusedShare(), 0.001);
}

TEST(Accuracy, OutliersFindsDevicesSlowOnTheirOnlyPoint) {
  ExpectAccurate({1, 1, kSevenPercentSlow}, &SimulatedFleet::ScoreOutliers);
}

TEST(Accuracy, OutliersFindsDevicesSlowOnOneKernelOfTen) {
  ExpectAccurate({10, 5, kSevenPercentSlow}, &SimulatedFleet::ScoreOutliers);
}

TEST(Accuracy, OutliersFindsDevicesSlowOnOneKernelOfFifty) {
  ExpectAccurate({50, 1, kSevenPercentSlow}, &SimulatedFleet::ScoreOutliers);
}

TEST(Accuracy, OutliersFindsDevicesSlowOnAllKernels) {
  ExpectAccurate({10, 5, kSevenPercentSlow, true}, &SimulatedFleet::ScoreOutliers);
}

TEST(Accuracy, OutliersHoldsUpOnAWideSkewedFleet) {
  ExpectAccurate(
      {.kernels = 1, .sizes = 3, .slow_speed = 0.75, .device_spread = 0.015, .skewed = true},
      &SimulatedFleet::ScoreOutliers);
}

TEST(Accuracy, ChangesFindsSlowdownsOfTheOnlyPoint) {
  ExpectAccurate({1, 1, kThreePercentSlow}, &SimulatedFleet::ScoreChanges);
}

TEST(Accuracy, ChangesFindsSlowdownsOfOneKernelOfTen) {
  ExpectAccurate({10, 5, kThreePercentSlow}, &SimulatedFleet::ScoreChanges);
}

TEST(Accuracy, ChangesFindsSlowdownsOfOneKernelOfFifty) {
  ExpectAccurate({50, 1, kThreePercentSlow}, &SimulatedFleet::ScoreChanges);
}

}  // namespace
}  // namespace fleetmark
