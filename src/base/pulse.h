#pragma once

#include <cstdint>
#include <functional>
#include <memory>

namespace parka {

/// Calls a function at an interval of real time, on a thread of its own, until this is dropped.
/// Dropping it waits only for a call that is under way, never for the thread.
class Pulse {
 public:
  Pulse(int64_t interval_millis, std::function<void()> beat);
  ~Pulse();
  Pulse(const Pulse&) = delete;
  Pulse& operator=(const Pulse&) = delete;

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace parka
