// The `tokens` table.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "fleetmark/v1/admin.pb.h"
#include "server/store/sqlite.h"

namespace fleetmark {

struct StoredToken {
  v1::Token token;
  // Of the secret, which is never stored.
  std::string hash;
};

// By name, revoked ones too.
absl::StatusOr<std::vector<StoredToken>> LoadTokens(Database& db);

// Replaces any token of the same name.
absl::Status SaveToken(Database& db, const StoredToken& stored);

}  // namespace fleetmark
