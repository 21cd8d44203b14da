#include "server/web/page.h"

#include <openssl/sha.h>

#include <array>
#include <cstring>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "server/web/page_parts.h"

namespace fleetmark {
namespace {

std::string PolicyHash(const char* text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> hash{};
  SHA256(reinterpret_cast<const unsigned char*>(text), std::strlen(text), hash.data());
  return "'sha256-" + absl::Base64Escape(std::string(hash.begin(), hash.end())) + "'";
}

}  // namespace

std::string ContentSecurityPolicy() {
  static const auto& policy = *new std::string(
      absl::StrCat("default-src 'none'; script-src ", PolicyHash(kChartLibrary), " ",
                   PolicyHash(kPageScript), "; style-src ", PolicyHash(kPageStyle),
                   "; img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'"));
  return policy;
}

std::string MakePage(const std::string& answers) {
  // In JSON, "<" occurs only inside strings, where it could end the element early.
  return absl::StrReplaceAll(kPageMarkup,
                             {{"{{policy}}", ContentSecurityPolicy()},
                              {"{{style}}", kPageStyle},
                              {"{{answers}}", absl::StrReplaceAll(answers, {{"<", "\\u003c"}})},
                              {"{{library}}", kChartLibrary},
                              {"{{script}}", kPageScript}});
}

}  // namespace fleetmark
