#include "client/import/json_stream.h"

#include <cmath>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "client/import/lines.h"
#include "common/limits.h"
#include "common/text.h"
#include "fmt/format.h"

namespace fleetmark {
namespace {

// The library's parser can be left only by an exception.
struct JsonRefusal {
  absl::Status status;
};

// Hands the parser one token at a time, so that it knows the line and how much the parser holds.
class JsonSource : public std::streambuf {
 public:
  explicit JsonSource(std::streambuf& file) : file_(file) {}

  std::uint64_t line() const { return line_; }
  std::size_t held() const { return held_; }
  void set_held(std::size_t bytes) { held_ = bytes; }

 protected:
  int_type underflow() override {
    token_.clear();
    const int first = file_.sgetc();
    if (first == traits_type::eof()) return first;
    if (first == '"') {
      TakeString();
    } else if (IsWordCharacter(first)) {
      while (IsWordCharacter(file_.sgetc())) Take();
      if (IsNotFinite(token_)) token_ = "null";
    } else {
      Take();
      // Space costs the parser nothing.
      if (absl::ascii_isspace(token_[0])) held_ -= ++spaces_ < kMaxImportLineBytes ? 1 : 0;
    }
    if (!absl::ascii_isspace(token_[0])) spaces_ = 0;
    setg(token_.data(), token_.data(), token_.data() + token_.size());
    return traits_type::to_int_type(token_[0]);
  }

 private:
  static bool IsWordCharacter(int c) {
    return c > 0 && (absl::ascii_isalnum(c) || c == '-' || c == '+' || c == '.');
  }

  static bool IsNotFinite(const std::string& word) {
    return !absl::ascii_isdigit(word.back()) && !std::isfinite(ToolNumber(word).value_or(0));
  }

  int Take() {
    const int c = file_.sbumpc();
    if (c == traits_type::eof()) return c;
    if (c == '\n') ++line_;
    if (++held_ > kMaxImportRecordBytes) {
      throw JsonRefusal{AtLine(
          line_, absl::OutOfRangeError(fmt::format(
                     "one record is longer than the limit of {} bytes", kMaxImportRecordBytes)))};
    }
    token_ += static_cast<char>(c);
    return c;
  }

  void TakeString() {
    Take();
    for (int c = 0; c != '"' && c != traits_type::eof() && file_.sgetc() != '\n';) {
      c = Take();
      if (c == '\\') Take();
    }
  }

  std::streambuf& file_;
  std::string token_;
  std::uint64_t line_ = 1;
  std::size_t held_ = 0;
  std::size_t spaces_ = 0;
};

// An object or array that is being read.
struct OpenJsonValue {
  std::size_t path_size;
  std::size_t held_before;
  std::uint64_t line;
};

// The library's message without its code and its idea of the place.
std::string SyntaxProblem(const nlohmann::json::exception& error) {
  std::string_view text = error.what();
  for (const std::string_view mark : {"] ", " - "}) {
    const std::size_t at = text.find(mark);
    if (at != text.npos) text.remove_prefix(at + mark.size());
  }
  return "not valid JSON: " + TerminalSafe(ValidUtf8(text, 200));
}

}  // namespace

absl::StatusOr<nlohmann::json> StreamJson(
    std::istream& file, const std::function<absl::StatusOr<bool>(const JsonRecord&)>& take) {
  using Event = nlohmann::json::parse_event_t;
  RewindText(file);
  JsonSource source(*file.rdbuf());
  std::vector<OpenJsonValue> open;
  std::string path;
  std::size_t held_at_last_event = 0;
  const auto on_event = [&](int, Event event, nlohmann::json& value) {
    bool keep = true;
    if (event == Event::object_start || event == Event::array_start) {
      if (open.size() == kMaxImportNesting) {
        throw JsonRefusal{AtLine(
            source.line(), absl::OutOfRangeError(fmt::format(
                               "nested deeper than the limit of {} levels", kMaxImportNesting)))};
      }
      open.push_back({path.size(), held_at_last_event, source.line()});
      if (event == Event::array_start) path += "/*";
    } else if (event == Event::key) {
      path.resize(open.back().path_size);
      path += "/" + value.get_ref<const std::string&>();
    } else if (event == Event::object_end || event == Event::array_end) {
      const OpenJsonValue closed = open.back();
      open.pop_back();
      path.resize(closed.path_size);
      if (event == Event::object_end) {
        const absl::StatusOr<bool> taken = take({value, path, closed.line});
        if (!taken.ok()) throw JsonRefusal{taken.status()};
        keep = !*taken;
        if (*taken) source.set_held(closed.held_before);
      }
    }
    held_at_last_event = source.held();
    return keep;
  };
  try {
    std::istream text(&source);
    return nlohmann::json::parse(text, on_event);
  } catch (const JsonRefusal& refusal) {
    return refusal.status;
  } catch (const nlohmann::json::exception& error) {
    return BadLine(source.line(), SyntaxProblem(error));
  }
}

const nlohmann::json& JsonMember(const nlohmann::json& object, const char* key) {
  static const nlohmann::json kNull;
  const auto found = object.find(key);
  return found == object.end() ? kNull : *found;
}

std::string JsonText(const nlohmann::json& value) {
  if (value.is_string()) return value.get<std::string>();
  return value.is_null() ? "" : value.dump();
}

std::optional<double> JsonNumber(const nlohmann::json& value) {
  if (value.is_number()) return value.get<double>();
  return value.is_string() ? ToolNumber(value.get_ref<const std::string&>()) : std::nullopt;
}

}  // namespace fleetmark
