#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "net/url.h"
#include "storage/remote_storage.h"
#include "storage/s3/credentials.h"

namespace parka::s3 {

struct Call {
  std::string method;
  std::string path;  ///< A whole URL, such as `s3://bucket/key`.
  std::map<std::string, std::string> query;
  std::map<std::string, std::string> headers;
  std::string_view body;
};

struct Answer : HttpResponse {
  std::string code;  ///< Of an error, such as `NoSuchKey`.

  bool ok() const { return status / 100 == 2 && code.empty(); }
  bool absent() const { return status == 404 && code != "NoSuchBucket"; }
  std::string Header(const std::string& name) const;
  /// `cannot VERB PATH`, with the server's reason.
  Status Failure(std::string_view verb, const std::string& path) const;
};

/// Signs and sends requests to one bucket, with retries, so any of them may be carried out twice.
/// Safe to call from many threads.
class Client {
 public:
  static Result<std::unique_ptr<Client>> Open(const std::string& bucket,
                                              const StorageOptions& options);

  Result<Answer> Send(const Call& call);

  const Connection& connection() const { return connection_; }
  /// Empty for Amazon's.
  const std::string& endpoint() const { return endpoint_; }

 private:
  Result<HttpRequest> Prepare(const Call& call);
  /// Returns whether the answer names another region as the bucket's.
  bool FollowRegion(const Answer& answer, const std::string& signed_for);

  std::string bucket_;
  std::string endpoint_;
  bool path_style_ = false;
  Connection connection_;
  std::shared_ptr<HttpClient> http_;
  std::unique_ptr<CredentialChain> credentials_;
  std::mutex mutex_;
  std::string region_;
};

}  // namespace parka::s3
