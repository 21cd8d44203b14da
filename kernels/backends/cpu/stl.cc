#include "kernels/backends/cpu/stl.h"

#include <tbb/task_arena.h>
#include <tbb/task_scheduler_observer.h>
#include <tbb/version.h>

#include <memory>
#include <vector>

namespace fleetmark::kernels::cpu {

namespace {

class ArenaPinner : public tbb::task_scheduler_observer {
 public:
  ArenaPinner(tbb::task_arena& arena, std::vector<int> cpus)
      : tbb::task_scheduler_observer(arena), cpus_(std::move(cpus)) {
    observe(true);
  }
  ~ArenaPinner() override { observe(false); }

  // The caller has slot 0, and the device pins it while timing.
  void on_scheduler_entry(bool is_worker) override {
    if (!is_worker) return;
    const cpu_set_t mask =
        OnlyCpu(cpus_[tbb::this_task_arena::current_thread_index() % cpus_.size()]);
    sched_setaffinity(0, sizeof mask, &mask);
  }

 private:
  std::vector<int> cpus_;
};

struct PinnedArena {
  explicit PinnedArena(const std::vector<int>& cpus)
      : arena(static_cast<int>(cpus.size())), pinner(arena, cpus) {}

  tbb::task_arena arena;
  ArenaPinner pinner;
};

}  // namespace

Launcher InTbbArena(CpuDevice& device, std::function<void(const Buffers&)> launch) {
  const auto pinned = std::make_shared<PinnedArena>(device.cpus());
  // TBB counts its CPUs once, from the caller's affinity, so that must happen before any pinning.
  pinned->arena.execute([] {});
  return {
      .launch = [pinned, launch = std::move(launch)](
                    const Buffers& buffers) { pinned->arena.execute([&] { launch(buffers); }); },
      .library = std::string("oneTBB ") + TBB_runtime_version()};
}

}  // namespace fleetmark::kernels::cpu
