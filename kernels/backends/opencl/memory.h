// A device's buffers, and the locked host memory that transfers go through.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "kernels/backends/opencl/api.h"
#include "kernels/core/device.h"

namespace fleetmark::kernels::opencl {

inline cl_mem MemoryOf(const Buffer& buffer) { return static_cast<cl_mem>(buffer.handle); }

// Owns the memory that `buffer` names.
struct Allocation {
  Buffer buffer;
  std::shared_ptr<void> owner;
};

// Thread-safe.
class Allocator {
 public:
  Allocator(cl::Context context, cl::CommandQueue queue, const cl::Device& device);

  // Throws Skipped past the device's limit for one buffer, and Unsupported for managed or peer
  // memory.
  Allocation Allocate(Device::Request request) const;

  // Pinned room for one piece. Dropping the pointer keeps the room for the next caller.
  std::shared_ptr<void> BorrowStage();

 private:
  cl::Context context_;
  cl::CommandQueue queue_;
  uint64_t most_bytes_;
  std::mutex mutex_;
  std::vector<Allocation> idle_stages_;
};

}  // namespace fleetmark::kernels::opencl
