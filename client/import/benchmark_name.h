// From the free-form names of Google Benchmark and nvbench to a point.
#pragma once

#include <string>
#include <vector>

#include "fleetmark/v1/types.pb.h"

namespace fleetmark {

struct BenchmarkName {
  // An argument or an axis. The name is empty for a positional one.
  struct Argument {
    std::string name;
    std::string value;
  };
  // "BM_sgemm_cuda".
  std::string function;
  // Template arguments and type axes.
  std::vector<std::string> types;
  std::vector<Argument> arguments;
};

// Sets what the name says, and leaves the rest empty. Different benchmarks always get different
// points: what has no field of its own joins the variant of one of our kernels, and the name of any
// other kernel.
v1::Point PointOfBenchmark(const BenchmarkName& name);

}  // namespace fleetmark
