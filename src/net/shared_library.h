#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "base/errors.h"

/// A member, named as the library's function is, of a struct that derives from SharedLibrary.
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name.
#define PARKA_IMPORT(name) decltype(&::name) name = reinterpret_cast<decltype(&::name)>(Find(#name))

namespace parka {

/// One of the system's client libraries. Each is loaded on first use, so that other work neither
/// needs it nor pays for it, and stays loaded.
class SharedLibrary {
 public:
  /// Fails, saying what needs the library, if it or one of its functions is missing.
  const Status& status() const { return status_; }

 protected:
  SharedLibrary(std::string_view needed_by, std::initializer_list<const char*> file_names);
  void* Find(const char* function);
  void Fail(Status status) { status_ = std::move(status); }

 private:
  void* handle_ = nullptr;
  std::string name_;
  Status status_;
};

template <typename Library>
Result<const Library*> Load() {
  static const Library kLibrary;
  ARROW_RETURN_NOT_OK(kLibrary.status());
  return &kLibrary;
}

}  // namespace parka
