#include "tests/end_to_end/cluster.h"

#include <gtest/gtest.h>

#include <cstring>

namespace fleetmark {
namespace {

Arguments CommandLine(const std::string& program, Arguments first, const Arguments& more) {
  first.insert(first.begin(), Built(program));
  first.insert(first.end(), more.begin(), more.end());
  return first;
}

}  // namespace

TestCluster::TestCluster() {
  for (const char* name : {"XDG_DATA_HOME", "TMPDIR", "FLEETMARK_LOCK_DIR"}) {
    environment_[name] = folder_.path();
  }
  for (const char* name : {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "ZE_AFFINITY_MASK"}) {
    environment_[name] = "-1";
  }
  for (const char* name : {"FLEETMARK_TOKEN", "FLEETMARK_TOKEN_FILE", "FLEETMARK_CA_FILE",
                           "OCL_ICD_FILENAMES", "SLURM_JOB_ID", "SLURMD_NODENAME"}) {
    environment_[name] = std::nullopt;
  }
  environment_["OCL_ICD_VENDORS"] = folder_.path();
  environment_["FLEETMARK_CONFIG"] = "/dev/null";
  // Until there is a coordinator, nothing may fall back on the machine's own.
  environment_["FLEETMARK_SERVER"] = "unix:" + folder_ / "no-coordinator";
}

Running& TestCluster::StartCoordinator(const Arguments& more) {
  constexpr char kReady[] = "listening on ";
  coordinator_.reset();
  coordinator_ = std::make_unique<Running>(
      CommandLine("benchd", {"--db", database(), "--listen", address_}, more), environment_);
  Eventually([&] { return coordinator_->Out().ends_with("\n") || !IsAlive(coordinator_->pid()); });
  const std::string out = coordinator_->Out();
  if (out.starts_with(kReady)) {
    address_ = out.substr(0, out.find('\n')).substr(std::strlen(kReady));
    environment_["FLEETMARK_SERVER"] = address_;
  } else {
    ADD_FAILURE() << "benchd did not start";
  }
  return *coordinator_;
}

Running& TestCluster::StartWorker(const std::string& node, const Arguments& more) {
  Running& worker =
      others_.emplace_back(CommandLine("workerd", {"--node", node}, more), environment_);
  EXPECT_TRUE(worker.AwaitText("attached to")) << "workerd did not attach";
  return worker;
}

Finished TestCluster::Benchctl(const Arguments& arguments) const {
  return RunToEnd(CommandLine("benchctl", {}, arguments), environment_);
}

Running& TestCluster::Start(const std::string& program, const Arguments& arguments) {
  return others_.emplace_back(CommandLine(program, {}, arguments), environment_);
}

Arguments SmallJob(const Arguments& more, const std::string& sizes) {
  Arguments arguments = {"submit", "--kernel",  "saxpy", "--sizes",  sizes, "--cache",
                         "hot",    "--samples", "2",     "--format", "csv"};
  arguments.insert(arguments.end(), more.begin(), more.end());
  return arguments;
}

}  // namespace fleetmark
