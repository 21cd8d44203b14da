#include "nlohmann/json.hpp"

#include <cmath>

#include "client/output/rows.h"
#include "fmt/format.h"

namespace fleetmark {
namespace {

std::string JsonValue(const Cell::Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) {
    return nlohmann::json(*text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }
  if (const auto* json = std::get_if<RawJson>(&value)) return json->text;
  if (const auto* count = std::get_if<uint64_t>(&value)) return fmt::to_string(*count);
  const auto* number = std::get_if<double>(&value);
  return number != nullptr && std::isfinite(*number) ? fmt::to_string(*number) : "null";
}

class JsonWriter : public RowWriter {
 public:
  JsonWriter(std::vector<Column> columns, std::ostream& out)
      : columns_(std::move(columns)), out_(out) {}

  void Add(const Row& row) override {
    out_ << (std::exchange(has_rows_, true) ? ",\n{" : "[\n{");
    const char* separator = "";
    for (size_t column = 0; column < columns_.size(); ++column) {
      if (columns_[column].key.empty()) continue;
      out_ << std::exchange(separator, ",") << '"' << columns_[column].key
           << "\":" << JsonValue(row[column].value);
    }
    out_ << '}';
  }

  void Flush() override { out_.flush(); }

  void Finish() override { out_ << (has_rows_ ? "\n]\n" : "[]\n") << std::flush; }

 private:
  std::vector<Column> columns_;
  std::ostream& out_;
  bool has_rows_ = false;
};

}  // namespace

std::unique_ptr<RowWriter> MakeJsonWriter(std::vector<Column> columns, std::ostream& out) {
  return std::make_unique<JsonWriter>(std::move(columns), out);
}

}  // namespace fleetmark
