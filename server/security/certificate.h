// The coordinator's TLS certificate.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace fleetmark {

// Both in PEM.
struct CertificateAndKey {
  std::string certificate;
  std::string key;
};

// A self-signed certificate for these host names and IP addresses, good for ten years. Clients
// trust it by naming it as their authority, and it can sign nothing else.
absl::StatusOr<CertificateAndKey> MakeCertificate(const std::vector<std::string>& hosts,
                                                  absl::Time now);

// Finds what gRPC would refuse without a word, or clients would: files that are not PEM, a key
// that is encrypted or belongs to another certificate, or a certificate that has expired.
absl::Status CheckCertificateFiles(const std::string& certificate_file, const std::string& key_file,
                                   absl::Time now);

}  // namespace fleetmark
