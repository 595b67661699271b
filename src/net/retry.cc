#include "net/retry.h"

#include <algorithm>
#include <random>

#include "base/clock.h"

namespace parka {

bool Backoff::Wait() {
  if (tries_ >= policy_.tries) return false;
  const int64_t longest =
      std::min(policy_.longest_wait_millis, policy_.first_wait_millis << std::min(tries_ - 1, 20));
  std::random_device entropy;
  SystemClock()->SleepMillis(std::uniform_int_distribution<int64_t>(longest / 2, longest)(entropy));
  ++tries_;
  return true;
}

// The kind of a failure lies in its detail, which leaves the code free to carry this mark.
Status Lasting(const Status& failure) {
  return {arrow::StatusCode::ExecutionError, failure.message(), failure.detail()};
}

bool IsTransient(const Result<HttpResponse>& outcome) {
  if (!outcome.ok()) return !outcome.status().IsExecutionError();
  const int status = outcome->status;
  return status == 408 || status == 429 || status == 500 || (status >= 502 && status <= 504);
}

Result<HttpResponse> SendWithRetries(HttpClient& client, const HttpRequest& request,
                                     const RetryPolicy& policy) {
  for (Backoff backoff(policy);;) {
    Result<HttpResponse> outcome = client.Send(request);
    if (!IsTransient(outcome) || !backoff.Wait()) return outcome;
  }
}

}  // namespace parka
