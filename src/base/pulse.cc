#include "base/pulse.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace parka {

struct Pulse::Shared {
  std::mutex mutex;
  std::condition_variable stopped;
  std::function<void()> beat;  // Empty once stopped.
};

Pulse::Pulse(int64_t interval_millis, std::function<void()> beat)
    : shared_(std::make_shared<Shared>()) {
  shared_->beat = std::move(beat);
  const std::chrono::milliseconds interval(std::clamp<int64_t>(interval_millis, 1, 3'600'000));
  std::thread([shared = shared_, interval] {
    std::unique_lock lock(shared->mutex);
    while (!shared->stopped.wait_for(lock, interval, [&] { return !shared->beat; })) shared->beat();
  }).detach();
}

Pulse::~Pulse() {
  {
    const std::lock_guard lock(shared_->mutex);
    shared_->beat = nullptr;
  }
  shared_->stopped.notify_one();
}

}  // namespace parka
