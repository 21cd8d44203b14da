#include "server/store/store.h"

#include <sqlite3.h>

#include <fstream>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/selector.h"
#include "common/status_macros.h"
#include "server/store/file_system.h"
#include "server/store/schema.h"

namespace fleetmark {
namespace {

// Reads the header directly, since SQLite may write even to a file that it is only asked to read.
absl::Status CheckIsHistory(const std::filesystem::path& path) {
  constexpr std::string_view kMagic("SQLite format 3\0", 16);
  constexpr size_t kApplicationIdOffset = 68;
  std::ifstream file(path, std::ios::binary);
  if (!file) return absl::ErrnoToStatus(errno, "it cannot be read");
  std::string header(kApplicationIdOffset + 4, '\0');
  file.read(header.data(), std::ssize(header));
  std::uint32_t id = 0;
  for (const unsigned char byte : header.substr(kApplicationIdOffset)) id = id << 8 | byte;
  if (header.starts_with(kMagic) && id == kApplicationId) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "it is not a Fleetmark history, or its header is damaged; name another file with --db");
}

absl::Status CheckPages(Database& db) {
  Query check = db.Select("PRAGMA quick_check(1)");
  if (!check.Next() || check.Bytes(0) == "ok") return check.status();
  return absl::DataLossError("the database is damaged; restore it from a backup");
}

absl::StatusOr<std::unique_ptr<Database>> Connect(const std::filesystem::path& path,
                                                  const Database::Options& options) {
  ASSIGN_OR_RETURN(std::unique_ptr<Database> db, Database::Open(path, options));
  RETURN_IF_ERROR(db->Define("model_matches", ModelMatches));
  RETURN_IF_ERROR(db->Define("version_matches", VersionMatches));
  return db;
}

absl::StatusOr<std::unique_ptr<Database>> OpenWriter(const std::filesystem::path& path,
                                                     const Store::Options& options) {
  std::error_code absent;
  const std::uintmax_t bytes = std::filesystem::file_size(path, absent);
  const bool is_new = absent || bytes == 0;
  ASSIGN_OR_RETURN(std::unique_ptr<Database> db, Connect(path, {.vfs = options.vfs}));
  if (sqlite3_db_readonly(db->handle(), "main") != 0) {
    return absl::FailedPreconditionError("it is read-only; make it writable or name a copy");
  }
  if (is_new) {
    // The mark goes in first and past the log, so that a file cut short here is still ours.
    RETURN_IF_ERROR(db->RunScript(absl::StrCat(
        "PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY; PRAGMA application_id = ",
        kApplicationId)));
  } else {
    sqlite3_db_config(db->handle(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
    RETURN_IF_ERROR(CheckSchemaVersion(*db));
    if (bytes <= options.most_bytes_checked) RETURN_IF_ERROR(CheckPages(*db));
    sqlite3_db_config(db->handle(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
  }
  // Without temp_store, each insert's own undo log goes to a file in /var/tmp.
  RETURN_IF_ERROR(
      db->RunScript(absl::StrCat("PRAGMA synchronous = ", options.flush ? "FULL" : "OFF", R"sql(;
      PRAGMA journal_mode = WAL;
      PRAGMA foreign_keys = ON;
      PRAGMA temp_store = MEMORY;
      PRAGMA cache_size = -32768;
      PRAGMA wal_autocheckpoint = 8192;
      PRAGMA journal_size_limit = 67108864)sql")));
  RETURN_IF_ERROR(Migrate(*db));
  return db;
}

absl::StatusOr<FileLock> LockHistory(const std::filesystem::path& path, absl::Duration wait) {
  const absl::Time deadline = absl::Now() + wait;
  const std::string name = path.string() + ".lock";
  absl::StatusOr<FileLock> lock = FileLock::Acquire(name);
  // flock has no timeout.
  while (absl::IsUnavailable(lock.status()) && absl::Now() < deadline) {
    absl::SleepFor(absl::Milliseconds(10));
    lock = FileLock::Acquire(name);
  }
  if (!absl::IsUnavailable(lock.status())) return lock;
  return absl::FailedPreconditionError(
      "another coordinator has it open; call that one with --server, or stop it");
}

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> Store::Open(const std::filesystem::path& path,
                                                   const Options& options) {
  const auto open = [&]() -> absl::StatusOr<std::unique_ptr<Store>> {
    // Every spelling of the path must lead to one lock.
    std::error_code error;
    const std::filesystem::path real =
        std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
    if (error) return absl::FailedPreconditionError(error.message());
    if (std::filesystem::exists(real, error) && !std::filesystem::is_regular_file(real, error)) {
      return absl::FailedPreconditionError("it is not a file; name one with --db");
    }
    if (std::filesystem::file_size(real, error) > 0 && !error) {
      RETURN_IF_ERROR(CheckIsHistory(real));
    }
    std::filesystem::create_directories(real.parent_path(), error);
    Options chosen = options;
    if (chosen.vfs.empty()) {
      std::ifstream mounts("/proc/self/mounts");
      ASSIGN_OR_RETURN(chosen.vfs, ChooseVfs(real, mounts));
    }
    ASSIGN_OR_RETURN(FileLock lock, LockHistory(real, options.lock_wait));
    ASSIGN_OR_RETURN(std::unique_ptr<Database> writer, OpenWriter(real, chosen));
    return std::unique_ptr<Store>(new Store(real, chosen.vfs, std::move(lock), std::move(writer)));
  };
  absl::StatusOr<std::unique_ptr<Store>> store = open();
  if (store.ok()) return store;
  return absl::Status(store.status().code(),
                      absl::StrCat("cannot open ", path.string(), ": ", store.status().message()));
}

Store::Store(std::filesystem::path path, std::string vfs, FileLock lock,
             std::unique_ptr<Database> writer)
    : path_(std::move(path)),
      vfs_(std::move(vfs)),
      lock_(std::move(lock)),
      writer_(std::move(writer)) {}

absl::Status Store::Write(const Body& body) {
  const std::lock_guard lock(writer_mutex_);
  return writer_->Transact("BEGIN IMMEDIATE", [&] { return body(*writer_); });
}

absl::Status Store::Read(const Body& body) {
  return WithReader([&](Database& db) { return db.Transact("BEGIN", [&] { return body(db); }); });
}

absl::Status Store::CopyTo(const std::filesystem::path& copy) {
  return WithReader([&](Database& db) { return db.Run("VACUUM INTO ?", copy.string()); });
}

absl::Status Store::WithReader(const Body& body) {
  std::unique_ptr<Database> reader;
  if (const std::lock_guard lock(readers_mutex_); !idle_readers_.empty()) {
    reader = std::move(idle_readers_.back());
    idle_readers_.pop_back();
  }
  if (reader == nullptr) {
    ASSIGN_OR_RETURN(reader, Connect(path_, {.read_only = true, .vfs = vfs_}));
  }
  absl::Status status = body(*reader);
  const std::lock_guard lock(readers_mutex_);
  idle_readers_.push_back(std::move(reader));
  return status;
}

}  // namespace fleetmark
