// Embedded sources, compiled at run time for one device and precision.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "kernels/backends/opencl/api.h"
#include "kernels/backends/opencl/memory.h"
#include "kernels/backends/opencl/queue.h"
#include "kernels/core/problem.h"

namespace fleetmark::kernels::opencl {

// The work-items of a KERNEL's group. prelude.cl knows it as GROUP.
inline constexpr uint64_t kGroupSize = 256;

// A macro for the compiler. Numbers are written exactly.
struct Macro {
  template <typename T>
  Macro(std::string macro_name, T value) : name(std::move(macro_name)) {
    if constexpr (std::is_floating_point_v<T>) {
      text = Literal(value);
    } else if constexpr (std::is_integral_v<T>) {
      text = std::to_string(value);
    } else {
      text = value;
    }
  }
  static std::string Literal(float value);
  static std::string Literal(double value);

  std::string name;
  std::string text;
};

// A kernel function, ready to queue.
class Entry {
 public:
  Entry(Queue& queue, cl::Kernel kernel, std::string name, uint64_t group_size)
      : queue_(&queue),
        kernel_(std::move(kernel)),
        name_(std::move(name)),
        group_size_(group_size) {}

  // A Buffer goes to an IN or OUT parameter. Any other argument must have its parameter's size.
  template <typename... Arguments>
  void operator()(uint64_t groups, const Arguments&... arguments) const {
    [[maybe_unused]] cl_uint index = 0;
    (Pass(index, arguments), ...);
    Launch(groups);
  }

 private:
  void Pass(cl_uint& index, const Buffer& buffer) const {
    Pass(index, MemoryOf(buffer));
    Pass(index, buffer.offset);
  }
  template <typename T>
  void Pass(cl_uint& index, const T& value) const {
    static_assert(std::is_scalar_v<T>);
    Expect(clSetKernelArg(kernel_(), index++, sizeof(T), &value), name_);
  }
  void Launch(uint64_t groups) const;

  Queue* queue_;
  cl::Kernel kernel_;
  std::string name_;
  uint64_t group_size_;
};

class Compiler {
 public:
  Compiler(cl::Context context, cl::Device device, Queue& queue);

  // The kernel `name` of `source`, which follows prelude.cl. Each source is compiled once for a
  // precision and set of macros. A failure carries the compiler's log.
  Entry Build(std::string_view source, const std::string& name, Precision precision,
              const std::vector<Macro>& macros);

 private:
  cl::Program Compile(const std::string& text) const;

  cl::Context context_;
  cl::Device device_;
  Queue& queue_;
  std::map<std::string, cl::Program> programs_;
};

}  // namespace fleetmark::kernels::opencl
