#include "kernels/backends/gpu/timer.cuh"

namespace fleetmark::kernels::gpu {
namespace {

// About 50 ms. The gate gives up by itself, so nothing deadlocks behind it: not a launch that waits
// for the device, nor a profiler that runs one kernel at a time.
constexpr long long kLongestGateCycles = 100'000'000;

__global__ void Gate(const volatile int* open) {
  const long long start = clock64();
  while (*open == 0 && clock64() - start < kLongestGateCycles) {
  }
}

}  // namespace

std::vector<double> Timer::Time(const Gpu& gpu, int samples, bool queue_ahead,
                                const std::function<void(int)>& enqueue) {
  while (static_cast<int>(events_.size()) <= samples) {
    cudaEvent_t event = nullptr;
    Require(cudaEventCreate(&event), "create an event");
    events_.push_back(Own(event, cudaEventDestroy));
  }
  volatile int* open = gate_open_.get();
  *open = 0;
  if (queue_ahead) gpu.Launch(Gate, 1, 1, open);
  for (int sample = 0; sample <= samples; ++sample) {
    Require(cudaEventRecord(events_[sample].get(), gpu.stream), "record an event");
    if (sample < samples) enqueue(sample);
  }
  *open = 1;
  gpu.Finish();

  std::vector<double> seconds;
  for (int sample = 0; sample < samples; ++sample) {
    float milliseconds = 0;
    Require(cudaEventElapsedTime(&milliseconds, events_[sample].get(), events_[sample + 1].get()),
            "read an event");
    seconds.push_back(milliseconds / 1e3);
  }
  return seconds;
}

}  // namespace fleetmark::kernels::gpu
