#pragma once

#include <cstdint>

#include "net/http.h"

namespace parka {

struct RetryPolicy {
  int tries = 10;
  int64_t first_wait_millis = 50;
  int64_t longest_wait_millis = 5'000;
};

/// Paces the tries of one call: each wait is about twice the last, with jitter.
class Backoff {
 public:
  explicit Backoff(const RetryPolicy& policy = {}) : policy_(policy) {}

  /// Sleeps before the next try. False, at once, if the tries are used up.
  bool Wait();

 private:
  RetryPolicy policy_;
  int tries_ = 1;
};

/// Marks a failure that another try would not cure, such as an untrusted certificate.
Status Lasting(const Status& failure);

/// Whether another try may fare better: no answer came, or 408, 429, 500, 502, 503 or 504 did.
bool IsTransient(const Result<HttpResponse>& outcome);

/// Returns the first outcome that is not transient, or the last. Only for requests that may be
/// carried out twice.
Result<HttpResponse> SendWithRetries(HttpClient& client, const HttpRequest& request,
                                     const RetryPolicy& policy = {});

}  // namespace parka
