// Rows of output, written as a table for people or as CSV or JSON for programs.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <ostream>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace fleetmark {

enum class Format { kTable, kCsv, kJson, kJunit };

struct Column {
  // What a table may do to the column when the terminal is too narrow.
  enum class Fit {
    kKeep,
    // Cut long text short.
    kShorten,
    // Leave the column out, the rightmost first.
    kDrop,
    // The same, once no kDrop column is left.
    kDropLast,
    // Wrap the text on lines of its own below the row. For the last column only.
    kWrap,
  };
  // The CSV header and JSON key. Empty for a column that only tables have.
  std::string key;
  // The table's heading. Empty for a column that tables leave out.
  std::string heading;
  Fit fit = Fit::kKeep;
  // The least width in a table, for rows that are shown before the rest are known.
  int width = 0;
};

// One valid JSON value. It is for a column that JSON alone has.
struct RawJson {
  std::string text;
};

struct Cell {
  // Unknown is an empty CSV field and null in JSON, as is a number that is not finite.
  using Value = std::variant<std::monostate, std::string, uint64_t, double, RawJson>;

  Cell() = default;
  // NOLINTBEGIN(google-explicit-constructor): rows are written as lists of plain values.
  Cell(std::string text) : value(std::move(text)) {}
  Cell(const char* text) : value(std::string(text)) {}
  Cell(uint64_t number) : value(number) {}
  Cell(uint32_t number) : value(uint64_t{number}) {}
  Cell(double number) : value(number) {}
  Cell(RawJson json) : value(std::move(json)) {}
  // NOLINTEND(google-explicit-constructor)
  Cell(Value value, std::string shown) : value(std::move(value)), shown(std::move(shown)) {}

  Value value;
  // What a table shows in place of the value, such as "93%". Numbers are aligned to the right.
  std::optional<std::string> shown;
};

// One cell for each column.
using Row = std::vector<Cell>;

// Takes any number of rows in constant memory. Nothing is written before the first row or Finish.
class RowWriter {
 public:
  virtual ~RowWriter() = default;
  virtual void Add(const Row& row) = 0;
  // Shows the rows so far, when more may be a while in coming.
  virtual void Flush() = 0;
  // Ends the output. JSON is not complete without it.
  virtual void Finish() = 0;
};

// `terminal_width` is 0 when `out` is not a terminal; the table then keeps every row whole on one
// line. Columns that are empty in every row are left out, unless they have a width.
std::unique_ptr<RowWriter> MakeTableWriter(std::vector<Column> columns, std::ostream& out,
                                           int terminal_width);

// Text that a spreadsheet would run as a formula is written with an apostrophe before it.
std::unique_ptr<RowWriter> MakeCsvWriter(std::vector<Column> columns, std::ostream& out);

// An array with one object on each line.
std::unique_ptr<RowWriter> MakeJsonWriter(std::vector<Column> columns, std::ostream& out);

// The text that a field held before the CSV writer guarded it against spreadsheets.
std::string UnguardCsvText(std::string field);

}  // namespace fleetmark
