// Serves a Site over HTTP, with libmicrohttpd.
#pragma once

#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "server/web/site.h"

struct MHD_Daemon;

namespace fleetmark {

class HttpServer {
 public:
  struct Options {
    // HOST:PORT, where port 0 picks a free one.
    std::string address;
    // In PEM. Both empty means no TLS.
    std::string certificate_file;
    std::string key_file;
  };

  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(const Options& options,
                                                           std::unique_ptr<Site> site);
  // Waits for the requests in hand.
  ~HttpServer();

  // "http://127.0.0.1:8080/", with the port that was picked.
  const std::string& url() const { return url_; }

 private:
  explicit HttpServer(std::unique_ptr<Site> site) : site_(std::move(site)) {}

  std::unique_ptr<Site> site_;
  std::string certificate_;
  std::string key_;
  std::string url_;
  MHD_Daemon* daemon_ = nullptr;
};

}  // namespace fleetmark
