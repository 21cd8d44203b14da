#include "kernels/backends/gpu/launch.cuh"
#include "kernels/launch/launch.h"

namespace fleetmark::kernels::launch {
namespace {

using gpu::Gpu;
using gpu::Require;

// An atomic whose result is unused does not make the kernel wait for memory.
__global__ void CountKernel(unsigned* counter) { atomicAdd(counter, 1U); }

void LaunchEach(const Gpu& gpu, uint64_t count, unsigned* counter) {
  for (uint64_t i = 0; i < count; ++i) gpu.Launch(CountKernel, 1, 1, counter);
}

gpu::Owned<cudaGraphExec_t> Capture(const Gpu& gpu, uint64_t count, unsigned* counter) {
  Require(cudaStreamBeginCapture(gpu.stream, cudaStreamCaptureModeThreadLocal), "capture a graph");
  LaunchEach(gpu, count, counter);
  cudaGraph_t graph = nullptr;
  Require(cudaStreamEndCapture(gpu.stream, &graph), "capture a graph");
  const auto owner = gpu::Own(graph, cudaGraphDestroy);
  cudaGraphExec_t ready = nullptr;
  Require(cudaGraphInstantiateWithFlags(&ready, graph, 0), "instantiate a graph");
  return gpu::Own(ready, cudaGraphExecDestroy);
}

// Longer runs replay a graph of this many kernels, and then one of the rest.
constexpr uint64_t kLargestGraph = 1024;

// This kernel has one set in every mode, so the graphs can hold its address.
Launcher PrepareGraph(Device& device, const Problem& problem, const Buffers& set) {
  const Gpu gpu(device);
  const uint64_t replays = (problem.size.n - 1) / kLargestGraph;
  auto* counter = set[kCounter].as<unsigned>();
  const auto full = replays > 0 ? Capture(gpu, kLargestGraph, counter) : nullptr;
  const auto rest = Capture(gpu, problem.size.n - replays * kLargestGraph, counter);
  const auto launch = [=](const Buffers&) {
    for (uint64_t i = 0; i <= replays; ++i) {
      Require(cudaGraphLaunch((i < replays ? full : rest).get(), gpu.stream), "launch a graph");
    }
  };
  return {.launch = launch, .waits_on_host = true};
}

Launcher PrepareStream(gpu::Type<void>, Gpu gpu, const Problem& problem) {
  const auto launch = [=, n = problem.size.n](const Buffers& set) {
    LaunchEach(gpu, n, set[kCounter].as<unsigned>());
  };
  return {.launch = launch, .waits_on_host = true};
}

void RegisterGpu(Registry& registry) {
  registry.Add(Variant{"launch", "graph", {Precision::kNone}, PrepareGraph});
  registry.Add(gpu::TypedVariant<void>("launch", "stream", PrepareStream));
}

const Registrar kGpu(RegisterGpu);

}  // namespace
}  // namespace fleetmark::kernels::launch
