// `benchd init`: the certificate and the first token.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace fleetmark {

// The files that `benchd init` makes in a folder.
struct SecurityFiles {
  explicit SecurityFiles(const std::filesystem::path& folder)
      : certificate(folder / "benchd.crt"),
        key(folder / "benchd.key"),
        token(folder / "admin.token") {}

  std::filesystem::path certificate;
  std::filesystem::path key;
  std::filesystem::path token;
};

struct InitOptions {
  std::filesystem::path db;
  std::filesystem::path folder;
  // Names and addresses that clients will dial, besides this machine's own.
  std::vector<std::string> hosts;
  // The site has its own certificate.
  bool token_only = false;
};

// Makes whichever of the files is missing and keeps the others, so it is safe to repeat, and
// replaces a lost token. Secrets are readable only by their owner. Returns what it did, in lines.
absl::StatusOr<std::string> InitializeSecurity(const InitOptions& options);

}  // namespace fleetmark
