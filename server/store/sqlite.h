// Owners for SQLite's connections and statements.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "google/protobuf/message_lite.h"

struct sqlite3;
struct sqlite3_stmt;

namespace fleetmark {

class Database;

// Bytes to bind that are not text.
struct Blob {
  std::string_view bytes;
};

// A statement being run. Its first error, even one in the SQL, ends it and stays in status():
//
//   Query query = db.Select("SELECT name FROM nodes WHERE name > ?", after);
//   while (query.Next()) names.push_back(query.Text(0));
//   RETURN_IF_ERROR(query.status());
class Query {
 public:
  Query(Query&& other) noexcept;
  Query& operator=(Query&&) = delete;
  ~Query();

  // Each call fills the next "?" with a copy of the value. Times are microseconds since 1970,
  // messages are blobs, and an empty optional is NULL.
  void Bind(std::string_view text);
  void Bind(Blob blob);
  void Bind(double number);
  void Bind(absl::Time time) { BindInteger(absl::ToUnixMicros(time)); }
  void Bind(const google::protobuf::MessageLite& message);
  void Bind(std::nullopt_t) { ++bound_; }
  template <typename T>
  requires std::integral<T> || std::is_enum_v<T>
  void Bind(T number) { BindInteger(static_cast<std::int64_t>(number)); }
  template <typename T>
  void Bind(const std::optional<T>& value) {
    value ? Bind(*value) : Bind(std::nullopt);
  }

  // Moves to the next row. False at the end, and after an error.
  bool Next();
  // Runs to the end.
  absl::Status Finish();
  const absl::Status& status() const { return status_; }

  // The current row's columns, from 0. NULL reads as zero or as empty.
  bool IsNull(int column) const;
  std::int64_t Integer(int column) const;
  std::uint64_t Id(int column) const { return static_cast<std::uint64_t>(Integer(column)); }
  double Real(int column) const;
  std::string Text(int column) const { return std::string(Bytes(column)); }
  // Valid until the next call of Next.
  std::string_view Bytes(int column) const;
  absl::Time Time(int column) const { return absl::FromUnixMicros(Integer(column)); }
  // Adds a blob's fields to `message`. A damaged one ends the query with DATA_LOSS.
  void MergeInto(int column, google::protobuf::MessageLite& message);

 private:
  friend class Database;
  Query(Database& database, std::string_view sql);
  void BindInteger(std::int64_t number);
  void Note(int code);

  Database& database_;
  sqlite3_stmt* statement_ = nullptr;
  int bound_ = 0;
  // Then texts and blobs need no copy.
  bool values_outlast_ = false;
  absl::Status status_;
};

// One connection, for one thread at a time. It keeps the statements that it has prepared.
//
// A full disk is RESOURCE_EXHAUSTED, a damaged file is DATA_LOSS, and a disk that cannot be read
// or written is FAILED_PRECONDITION.
class Database {
 public:
  struct Options {
    bool read_only = false;
    // The name of one of SQLite's file layers. Empty takes the default.
    std::string vfs;
  };
  static absl::StatusOr<std::unique_ptr<Database>> Open(const std::string& path,
                                                        const Options& options);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  // Starts one statement, with `values` bound to its first parameters.
  template <typename... Values>
  Query Select(std::string_view sql, const Values&... values) {
    Query query(*this, sql);
    (query.Bind(values), ...);
    return query;
  }
  template <typename... Values>
  absl::Status Run(std::string_view sql, const Values&... values) {
    Query query(*this, sql);
    query.values_outlast_ = true;
    (query.Bind(values), ...);
    return query.Finish();
  }
  // The first column of the first row, or 0 if there is none.
  template <typename... Values>
  absl::StatusOr<std::int64_t> SelectInteger(std::string_view sql, const Values&... values) {
    Query query = Select(sql, values...);
    if (query.Next()) return query.Integer(0);
    if (!query.status().ok()) return query.status();
    return 0;
  }
  // Runs any number of statements that have no parameters.
  absl::Status RunScript(const std::string& sql);

  // Runs `body` between the statement `begin` and a commit. Any error rolls all of it back.
  absl::Status Transact(std::string_view begin, const std::function<absl::Status()>& body);

  // Gives SQL a function of two texts.
  using Predicate = bool (*)(std::string_view, std::string_view);
  absl::Status Define(const char* name, Predicate predicate);

  std::uint64_t LastInsertedId() const;
  // How many rows the last INSERT, UPDATE or DELETE changed.
  int ChangedRows() const;
  sqlite3* handle() const { return handle_; }

 private:
  friend class Query;
  explicit Database(sqlite3* handle) : handle_(handle) {}
  absl::Status StatusOf(int code) const;

  sqlite3* handle_;
  // By their SQL. A running statement is not here, so queries may nest.
  absl::flat_hash_map<std::string, sqlite3_stmt*> idle_statements_;
};

}  // namespace fleetmark
