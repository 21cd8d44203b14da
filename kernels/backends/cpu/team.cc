#include "kernels/backends/cpu/team.h"

#include <chrono>
#include <utility>

namespace fleetmark::kernels::cpu {

cpu_set_t OnlyCpu(int cpu) {
  cpu_set_t mask;
  CPU_ZERO(&mask);
  CPU_SET(cpu, &mask);
  return mask;
}

// Pinning fails only if the CPU has just been taken away, and the work is still right without it.
Pin::Pin(int cpu) {
  sched_getaffinity(0, sizeof before_, &before_);
  const cpu_set_t mask = OnlyCpu(cpu);
  sched_setaffinity(0, sizeof mask, &mask);
}

Pin::~Pin() { sched_setaffinity(0, sizeof before_, &before_); }

Team::Team(std::vector<int> cpus) : cpus_(std::move(cpus)) {}

Team::~Team() {
  job_ = nullptr;
  StartRound();
  for (std::thread& thread : threads_) thread.join();
}

template <typename Ready>
void Team::Await(std::condition_variable& signal, Ready ready) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(1);
  while (!ready()) {
    if (std::chrono::steady_clock::now() > deadline) {
      std::unique_lock lock(mutex_);
      signal.wait(lock, ready);
      return;
    }
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
  }
}

void Team::StartRound() {
  {
    const std::lock_guard lock(mutex_);
    ++round_;
  }
  started_.notify_all();
}

void Team::Run(int members, const std::function<void(int)>& job) {
  if (members <= 1) return job(0);
  // Not in the constructor, where a refused thread would leave the earlier ones with no owner.
  for (int member = static_cast<int>(threads_.size()) + 1; member < size(); ++member) {
    threads_.emplace_back(&Team::Serve, this, member);
  }
  job_ = &job;
  members_ = members;
  unfinished_ = size() - 1;
  StartRound();
  job(0);
  Await(finished_, [this] { return unfinished_ == 0; });
}

void Team::Serve(int member) {
  const Pin pin(cpus_[member]);
  for (uint64_t done = 0;; ++done) {
    Await(started_, [&] { return round_ != done; });
    if (job_ == nullptr) return;
    if (member < members_) (*job_)(member);
    if (--unfinished_ == 0) {
      const std::lock_guard lock(mutex_);
      finished_.notify_one();
    }
  }
}

}  // namespace fleetmark::kernels::cpu
