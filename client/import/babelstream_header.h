// What BabelStream prints above its table.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "client/import/intake.h"
#include "fleetmark/v1/types.pb.h"

namespace fleetmark {

class BabelStreamHeader {
 public:
  // Takes what a line says, if anything.
  void Note(std::string_view line);

  // Whether any line described a run.
  bool started() const { return started_; }
  // 0 when unknown.
  std::uint32_t launches() const { return launches_; }
  // The one kernel that the run was limited to, if any.
  const std::string& only_function() const { return only_function_; }

  // The result of one of the table's functions, but for its time.
  v1::Result Describe(std::string_view function, Intake& intake) const;

 private:
  void NoteImplementation(std::string_view name);
  void NoteDevice(std::string_view line);
  void NoteRunning(std::string_view rest);
  std::uint64_t Elements(Intake& intake) const;

  v1::Result described_;
  bool started_ = false;
  std::uint32_t launches_ = 0;
  std::string only_function_;
  std::uint64_t elements_ = 0;
  // The array's size as printed, to one decimal, and the bytes in its unit.
  double array_size_ = 0;
  double array_unit_ = 0;
};

// The bytes in "MB", "MiBytes/sec", "GB/s" and the like.
std::optional<double> BytesInBabelStreamUnit(std::string_view unit);

}  // namespace fleetmark
