// The CPUs that this process measures, and the cache that they share.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace fleetmark::kernels::cpu {

struct Topology {
  std::string model;
  uint64_t memory_bytes = 0;
  // One thread runs on each. Every core comes once before any comes again as a second thread.
  std::vector<int> cpus;
  // The sum of the distinct last-level caches of `cpus`: a chiplet or a socket has one of its own.
  uint64_t cache_bytes = 0;
};

// The CPUs in the calling thread's affinity mask.
std::vector<int> AllowedCpus();

// Takes `count` of the allowed CPUs. Tests pass a made-up `root`.
Topology ReadTopology(const std::vector<int>& allowed, int count,
                      const std::filesystem::path& root = "/");

}  // namespace fleetmark::kernels::cpu
