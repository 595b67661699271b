#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "net/http.h"
#include "storage/storage_options.h"

namespace parka::s3 {

struct Credentials {
  std::string key_id;  ///< Empty for anonymous access.
  std::string secret;
  std::string token;
  int64_t expires_millis = INT64_MAX;

  void Sign(HttpRequest& request, const std::string& region, std::string_view service) const;
};

/// The chosen profile's settings in AWS's `config` and `credentials` files.
using Profile = std::map<std::string, std::string>;
Profile ReadProfile(const StorageOptions& options);

/// Finds credentials where AWS's own tools do, and renews them before they expire.
class CredentialChain {
 public:
  CredentialChain(StorageOptions options, std::string region, std::string sts_endpoint,
                  std::shared_ptr<HttpClient> http);

  Result<Credentials> Get();

 private:
  Result<Credentials> Find() const;
  Result<Credentials> FindOwn(const Profile& profile) const;
  /// With no `caller`, the request is not signed.
  Result<Credentials> CallSts(std::map<std::string, std::string> query,
                              const Credentials& caller) const;
  Result<Credentials> AskContainer(const std::string& url) const;

  StorageOptions options_;
  std::string region_;
  std::string sts_endpoint_;
  std::shared_ptr<HttpClient> http_;
  std::mutex mutex_;
  std::optional<Credentials> current_;
};

}  // namespace parka::s3
