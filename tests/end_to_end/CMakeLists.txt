# Runs the real programs for a test; see fleet.h. Other folders' tests may link it too.
fleetmark_library(fleetmark_harness SOURCES fleet.cc programs.cc
  LINK fleetmark_process GTest::gtest csv)
target_compile_options(fleetmark_harness PRIVATE -O0)
target_compile_definitions(fleetmark_harness PRIVATE FLEETMARK_BUILD_DIR="${PROJECT_BINARY_DIR}")
