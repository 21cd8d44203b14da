// Tasks for the kernels of tests/kernels/faulty, which go wrong at odd sizes.
#pragma once

#include <string>
#include <vector>

#include "fleetmark/v1/dispatch.pb.h"
#include "tests/end_to_end/programs.h"
#include "worker/daemon/inventory.h"
#include "worker/daemon/runner_process.h"

namespace fleetmark {

struct FaultyPoint {
  std::string variant;
  std::string device = "n1/cpu";
  double timeout_s = 0;
};

// Its token is "t", and its points are numbered from 1.
inline v1::Task FaultyTask(const std::vector<FaultyPoint>& points) {
  v1::Task task;
  task.set_token("t");
  for (const FaultyPoint& one : points) {
    v1::Task::Item& item = *task.add_items();
    item.set_point_id(task.items_size());
    item.set_device(one.device);
    item.mutable_options()->set_samples(1);
    item.mutable_options()->set_point_timeout_s(one.timeout_s);
    v1::Point& point = *item.mutable_point();
    point.set_kernel("faulty");
    point.set_variant(one.variant);
    point.set_backend("cpu");
    point.set_precision("f32");
    point.set_mode(v1::MODE_HOT);
    point.mutable_size()->add_extents(101);
  }
  return task;
}

inline RunnerSetup FaultySetup(const ScratchFolder& locks) {
  return {Built("bench-runner"), {kFaultyKernels}, locks.path()};
}

// Devices that are all this machine's CPU.
inline Inventory CpuInventory(const std::vector<std::string>& ids) {
  Inventory inventory;
  for (const std::string& id : ids) {
    v1::AttachedDevice& attached = inventory.devices.emplace_back();
    attached.mutable_device()->set_id(id);
    attached.add_backends("cpu");
    inventory.survey_ids[{id, "cpu"}] = "cpu";
  }
  return inventory;
}

}  // namespace fleetmark
