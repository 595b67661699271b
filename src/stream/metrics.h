#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <thread>

#include "base/errors.h"

namespace parka {

/// Answers every HTTP request with a page for Prometheus, until it is dropped.
class MetricsEndpoint {
 public:
  /// `address` is `PORT`, which listens on loopback, or `HOST:PORT`. `page` is called on a thread
  /// of its own.
  static Result<std::unique_ptr<MetricsEndpoint>> Start(const std::string& address,
                                                        std::function<std::string()> page);
  ~MetricsEndpoint();

 private:
  void Serve(const std::function<std::string()>& page) const;

  int socket_ = -1;
  std::atomic<bool> is_stopping_ = false;
  std::thread thread_;
};

}  // namespace parka
