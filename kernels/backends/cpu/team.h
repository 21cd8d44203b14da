// Threads that stay on their CPUs. OpenMP is not used, because the environment would decide where
// its threads run and how long they spin, and so change the figures.
#pragma once

#include <sched.h>

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace fleetmark::kernels::cpu {

cpu_set_t OnlyCpu(int cpu);

// Keeps the calling thread on one CPU for a scope. Threads that it starts meanwhile inherit that.
class Pin {
 public:
  explicit Pin(int cpu);
  ~Pin();
  Pin(const Pin&) = delete;
  Pin& operator=(const Pin&) = delete;

 private:
  cpu_set_t before_{};
};

// Member i runs on cpus[i]. Member 0 is the caller, who pins itself where that matters. The others
// spin for a millisecond after a job, so that the next starts at once, and then sleep.
class Team {
 public:
  explicit Team(std::vector<int> cpus);
  ~Team();

  const std::vector<int>& cpus() const { return cpus_; }
  int size() const { return static_cast<int>(cpus_.size()); }

  // Calls `job` on the first `members` members, and waits. One caller at a time; `job` must not
  // throw.
  void Run(int members, const std::function<void(int member)>& job);

 private:
  void Serve(int member);
  void StartRound();
  template <typename Ready>
  void Await(std::condition_variable& signal, Ready ready);

  std::vector<int> cpus_;
  std::mutex mutex_;
  std::condition_variable started_;
  std::condition_variable finished_;
  // Published by `round_`. A null job ends the threads.
  const std::function<void(int)>* job_ = nullptr;
  int members_ = 0;
  alignas(64) std::atomic<uint64_t> round_ = 0;
  alignas(64) std::atomic<int> unfinished_ = 0;
  std::vector<std::thread> threads_;
};

}  // namespace fleetmark::kernels::cpu
