#include "stream/runtime/input_gate.h"

#include <algorithm>

namespace parka::flow {
namespace {

constexpr size_t kQueuedElements = 4;

Status JobHasFailed() { return Failure(ErrorKind::kStopped, "the job has failed"); }

}  // namespace

Status InputGate::Put(size_t queue, Element element) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return is_cancelled_ || queues_[queue].size() < kQueuedElements; });
  if (is_cancelled_) return JobHasFailed();
  queues_[queue].push_back(std::move(element));
  changed_.notify_all();
  return Status::OK();
}

void InputGate::Offer(size_t queue, BatchPtr rows) {
  const std::lock_guard lock(mutex_);
  if (queues_[queue].empty()) queues_[queue].push_back({std::move(rows)});
  changed_.notify_all();
}

Result<Element> InputGate::Take() {
  std::unique_lock lock(mutex_);
  for (; !is_cancelled_; changed_.wait(lock)) {
    for (size_t tries = 0; tries < queues_.size(); ++tries) {
      std::deque<Element>& queue = queues_[next_++ % queues_.size()];
      if (queue.empty() || queue.front().rows == nullptr) continue;
      Element element = std::move(queue.front());
      queue.pop_front();
      changed_.notify_all();
      return element;
    }
    // Every sender passes on the same barriers in the same order.
    if (std::ranges::any_of(queues_, &std::deque<Element>::empty)) continue;
    Element marker = queues_.front().front();
    for (std::deque<Element>& queue : queues_) queue.pop_front();
    changed_.notify_all();
    return marker;
  }
  return JobHasFailed();
}

void InputGate::Cancel() {
  const std::lock_guard lock(mutex_);
  is_cancelled_ = true;
  changed_.notify_all();
}

}  // namespace parka::flow
