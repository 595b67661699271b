#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "storage/storage.h"

namespace parka {

/// Owns a file descriptor. Negative means none.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  ~Descriptor() { Close(); }

  int get() const { return number_; }
  bool valid() const { return number_ >= 0; }
  /// False, with errno set, if the system reported a failure.
  bool Close();

 private:
  int number_;
};

/// `cannot VERB PATH: REASON`, with the reason from errno.
Status ErrnoFailure(std::string_view verb, std::string_view path);

Result<std::shared_ptr<arrow::io::RandomAccessFile>> MakePosixReader(Descriptor descriptor,
                                                                     const std::string& path);
/// Without `syncs`, its Sync only hands the bytes to the kernel.
std::unique_ptr<WritableFile> MakePosixWriter(Descriptor descriptor, const std::string& path,
                                              bool syncs);

}  // namespace parka
