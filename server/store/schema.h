// The tables, and how an older database comes to have them.
#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "server/store/sqlite.h"

namespace fleetmark {

// Marks a file as a Fleetmark history, in SQLite's header: "FLMK".
inline constexpr std::uint32_t kApplicationId = 0x464c4d4b;

// The version that this release writes.
int SchemaVersion();

// Refuses a database from a newer release. Changes nothing.
absl::Status CheckSchemaVersion(Database& db);

// Brings an empty or older database to SchemaVersion(), whole or not at all.
absl::Status Migrate(Database& db);

}  // namespace fleetmark
