#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <vector>

#include "base/batches.h"

namespace parka::flow {

/// Rows, a checkpoint's barrier, or the end of a stream.
struct Element {
  static constexpr int64_t kEnd = -1;

  BatchPtr rows;
  int64_t barrier = 0;
};

/// The bounded queues into one subtask. It aligns barriers: a queue that has shown one is not read
/// again until all have.
class InputGate {
 public:
  explicit InputGate(size_t queues) : queues_(queues) {}

  /// Waits for room. This and Take fail with ErrorKind::kStopped after Cancel.
  Status Put(size_t queue, Element element);
  /// Drops the rows if the queue holds others.
  void Offer(size_t queue, BatchPtr rows);
  /// A barrier or the end comes once, when every queue has it.
  Result<Element> Take();
  void Cancel();

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::deque<Element>> queues_;
  size_t next_ = 0;
  bool is_cancelled_ = false;
};

}  // namespace parka::flow
