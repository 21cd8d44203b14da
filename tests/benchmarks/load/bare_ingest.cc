#include "tests/benchmarks/load/bare_ingest.h"

#include <sqlite3.h>

#include <memory>
#include <stdexcept>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "server/store/store.h"

namespace fleetmark {
namespace {

using RawStatement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;
using RawRow = std::vector<std::unique_ptr<sqlite3_value, void (*)(sqlite3_value*)>>;

RawStatement PrepareRaw(sqlite3* db, const std::string& sql) {
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v2(db, sql.c_str(), -1, &statement, nullptr) != SQLITE_OK) {
    throw std::runtime_error(sqlite3_errmsg(db));
  }
  return {statement, sqlite3_finalize};
}

std::vector<RawRow> ReadRawRows(sqlite3* db, const std::string& sql) {
  std::vector<RawRow> rows;
  const RawStatement select = PrepareRaw(db, sql);
  while (sqlite3_step(select.get()) == SQLITE_ROW) {
    RawRow& row = rows.emplace_back();
    for (int i = 0; i < sqlite3_column_count(select.get()); ++i) {
      row.emplace_back(sqlite3_value_dup(sqlite3_column_value(select.get(), i)),
                       sqlite3_value_free);
    }
  }
  return rows;
}

RawStatement PrepareInsert(sqlite3* db, const std::string& table, const RawRow& like) {
  std::string sql = "INSERT INTO " + table + " VALUES (?";
  for (size_t i = 1; i < like.size(); ++i) sql += ",?";
  return PrepareRaw(db, sql + ")");
}

void StepRaw(const RawStatement& statement, const RawRow& row = {}) {
  for (int i = 0; i < std::ssize(row); ++i)
    sqlite3_bind_value(statement.get(), i + 1, row[i].get());
  if (sqlite3_step(statement.get()) != SQLITE_DONE) {
    throw std::runtime_error(sqlite3_errmsg(sqlite3_db_handle(statement.get())));
  }
  sqlite3_reset(statement.get());
}

}  // namespace

BareIngest TimeBareIngest(const std::string& source, std::uint64_t job, const std::string& copy) {
  const auto from = Database::Open(source, {.read_only = true}).value();
  const std::string of_job = absl::StrCat(" WHERE job = ", job, " ORDER BY id");
  const auto jobs = ReadRawRows(from->handle(), "SELECT * FROM jobs");
  const auto results = ReadRawRows(from->handle(), "SELECT * FROM results" + of_job);
  const auto samples = ReadRawRows(
      from->handle(), "SELECT samples.* FROM results JOIN samples ON result = id" + of_job);
  // The results of one commit have one time.
  const auto times = ReadRawRows(from->handle(), "SELECT time FROM results" + of_job);
  const auto time_of = [&](size_t i) { return sqlite3_value_int64(times[i][0].get()); };

  // The store only makes the tables and sets up the connection.
  const std::unique_ptr<Store> store = Store::Open(copy).value();
  sqlite3* db = nullptr;
  store->Write([&](Database& writer) { return db = writer.handle(), absl::OkStatus(); })
      .IgnoreError();
  for (const RawRow& row : jobs) StepRaw(PrepareInsert(db, "jobs", row), row);
  const RawStatement begin = PrepareRaw(db, "BEGIN IMMEDIATE");
  const RawStatement commit = PrepareRaw(db, "COMMIT");
  const RawStatement insert_result = PrepareInsert(db, "results", results.at(0));
  const RawStatement insert_samples = PrepareInsert(db, "samples", samples.at(0));

  BareIngest ingest;
  const absl::Time start = absl::Now();
  for (size_t i = 0; i < results.size(); ++ingest.commits) {
    StepRaw(begin);
    for (const auto time = time_of(i); i < results.size() && time_of(i) == time; ++i) {
      StepRaw(insert_result, results[i]);
      StepRaw(insert_samples, samples.at(i));
    }
    StepRaw(commit);
  }
  ingest.took = absl::Now() - start;
  return ingest;
}

}  // namespace fleetmark
