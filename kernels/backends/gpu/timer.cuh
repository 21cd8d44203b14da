// Times work on a stream with events.
#pragma once

#include <functional>
#include <vector>

#include "kernels/backends/gpu/launch.cuh"

namespace fleetmark::kernels::gpu {

class Timer {
 public:
  // See Device::Time.
  std::vector<double> Time(const Gpu& gpu, int samples, bool queue_ahead,
                           const std::function<void(int)>& enqueue);

 private:
  std::vector<Owned<cudaEvent_t>> events_;
  // Pinned, so that the device sees the host open the gate.
  Owned<int*> gate_open_ = AllocatePinned<int>(1);
};

}  // namespace fleetmark::kernels::gpu
