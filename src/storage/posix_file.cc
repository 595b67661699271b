#include "storage/posix_file.h"
#include "storage/ranged_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <future>
#include <system_error>

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

namespace parka {
namespace {

/// Positioned reads share no state, so any number of threads may make them.
class PosixReader final : public RangedFile {
 public:
  PosixReader(Descriptor descriptor, std::string path, int64_t size)
      : descriptor_(std::move(descriptor)), path_(std::move(path)), size_(size) {}

  int descriptor() const { return descriptor_.get(); }
  const std::string& path() const { return path_; }

  Status Close() override {
    descriptor_.Close();
    return Status::OK();
  }
  bool closed() const override { return !descriptor_.valid(); }
  Result<int64_t> GetSize() override { return size_; }

  using RandomAccessFile::ReadAt;
  Result<int64_t> ReadAt(int64_t position, int64_t length, void* out) override {
    ARROW_ASSIGN_OR_RAISE(length, Available(position, length));
    int64_t done = 0;
    while (done < length) {
      const ssize_t count =
          pread(descriptor_.get(), static_cast<char*>(out) + done, length - done, position + done);
      if (count == 0) break;
      if (count < 0 && errno != EINTR) return ErrnoFailure("read", path_);
      done += std::max<ssize_t>(count, 0);
    }
    return done;
  }
  Result<BufferPtr> ReadAt(int64_t position, int64_t length) override {
    ARROW_ASSIGN_OR_RAISE(length, Available(position, length));
    ARROW_ASSIGN_OR_RAISE(auto bytes, arrow::AllocateResizableBuffer(length));
    ARROW_ASSIGN_OR_RAISE(const int64_t count, ReadAt(position, length, bytes->mutable_data()));
    if (count < length) ARROW_RETURN_NOT_OK(bytes->Resize(count));
    bytes->ZeroPadding();
    return BufferPtr(std::move(bytes));
  }

 private:
  /// Cuts a range to the file, so that a damaged length never drives an allocation.
  Result<int64_t> Available(int64_t position, int64_t length) const {
    if (position < 0 || length < 0) {
      return Corrupt("{} has no range of {} bytes at byte {}", path_, length, position);
    }
    return std::min(length, std::max<int64_t>(size_ - position, 0));
  }

  Descriptor descriptor_;
  std::string path_;
  int64_t size_;
};

class PosixWriter final : public WritableFile {
 public:
  PosixWriter(Descriptor descriptor, std::string path, bool syncs)
      : descriptor_(std::move(descriptor)), path_(std::move(path)), syncs_(syncs) {}

  Status Append(std::string_view bytes) override {
    if (gathered_.size() + bytes.size() > kGatherBytes) ARROW_RETURN_NOT_OK(Flush());
    if (bytes.size() > kGatherBytes / 2) {
      ARROW_RETURN_NOT_OK(Flush());
      return Write(bytes);
    }
    gathered_.append(bytes);
    return Status::OK();
  }

  Status AppendRange(arrow::io::RandomAccessFile& source, int64_t offset, int64_t length) override {
    const auto* local = dynamic_cast<const PosixReader*>(&source);
    if (local == nullptr) return WritableFile::AppendRange(source, offset, length);
    ARROW_RETURN_NOT_OK(Flush());
    while (length > 0) {
      off64_t from = offset;
      const ssize_t count = copy_file_range(local->descriptor(), &from, descriptor_.get(), nullptr,
                                            std::min(length, kWritebackBytes), 0);
      // Whatever the kernel will not copy goes the plain way, which also says what is wrong.
      if (count <= 0) break;
      offset += count;
      length -= count;
      Wrote(count);
    }
    const Status rest = WritableFile::AppendRange(source, offset, length);
    return rest.ok() || KindOf(rest) != ErrorKind::kCorrupt ? rest : About(local->path(), rest);
  }

  Status Sync() override {
    ARROW_RETURN_NOT_OK(Flush());
    const Status synced = syncs_ ? SyncNow() : Status::OK();
    return AwaitEarlySync() & synced;
  }

  Status Close() override {
    ARROW_RETURN_NOT_OK(Flush());
    ARROW_RETURN_NOT_OK(AwaitEarlySync());
    return descriptor_.Close() ? Status::OK() : ErrnoFailure("close", path_);
  }

 private:
  static constexpr size_t kGatherBytes = size_t{128} << 10;
  static constexpr int64_t kWritebackBytes = int64_t{2} << 20;

  static constexpr int64_t kEarlySyncBytes = int64_t{8} << 20;

  Status SyncNow() const {
    return fdatasync(descriptor_.get()) == 0 ? Status::OK() : ErrnoFailure("sync", path_);
  }

  /// Linux reports a failed write to one sync only, so none may go unheard.
  Status AwaitEarlySync() {
    if (early_sync_.valid()) early_syncs_ &= early_sync_.get();
    return early_syncs_;
  }

  Status Flush() {
    ARROW_RETURN_NOT_OK(Write(gathered_));
    gathered_.clear();
    return Status::OK();
  }

  Status Write(std::string_view bytes) {
    while (!bytes.empty()) {
      const ssize_t count =
          write(descriptor_.get(), bytes.data(), std::min<size_t>(bytes.size(), kWritebackBytes));
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) return ErrnoFailure("write", path_);
      bytes.remove_prefix(count);
      Wrote(count);
    }
    return Status::OK();
  }

  /// Sends each finished stretch to the disk now, so that Sync has little left to wait for. A
  /// failure here shows again in Sync.
  void Wrote(int64_t count) {
    size_ += count;
    const int64_t finished = size_ - size_ % kWritebackBytes;
    if (finished == sent_) return;
    sync_file_range(descriptor_.get(), sent_, finished - sent_, SYNC_FILE_RANGE_WRITE);
    sent_ = finished;
    // A disk, above all a virtual one, may hold what it is sent until it is told to flush.
    if (size_ - synced_ < kEarlySyncBytes ||
        (early_sync_.valid() &&
         early_sync_.wait_for(std::chrono::seconds(0)) != std::future_status::ready)) {
      return;
    }
    std::ignore = AwaitEarlySync();
    synced_ = size_;
    early_sync_ = std::async(std::launch::async, [this] { return SyncNow(); });
  }

  Descriptor descriptor_;
  std::string path_;
  bool syncs_;
  std::string gathered_;
  int64_t size_ = 0;
  int64_t sent_ = 0;
  int64_t synced_ = 0;
  Status early_syncs_;
  std::future<Status> early_sync_;  // Last, so that it ends before the others do.
};

}  // namespace

bool Descriptor::Close() { return !valid() || close(std::exchange(number_, -1)) == 0; }

Status ErrnoFailure(std::string_view verb, std::string_view path) {
  return StorageFailure("cannot {} {}: {}", verb, path, std::generic_category().message(errno));
}

Result<std::shared_ptr<arrow::io::RandomAccessFile>> MakePosixReader(Descriptor descriptor,
                                                                     const std::string& path) {
  struct stat facts = {};
  if (fstat(descriptor.get(), &facts) != 0) return ErrnoFailure("inspect", path);
  if (S_ISDIR(facts.st_mode)) return StorageFailure("cannot read {}: Is a directory", path);
  return std::make_shared<PosixReader>(std::move(descriptor), path, facts.st_size);
}

std::unique_ptr<WritableFile> MakePosixWriter(Descriptor descriptor, const std::string& path,
                                              bool syncs) {
  return std::make_unique<PosixWriter>(std::move(descriptor), path, syncs);
}

}  // namespace parka
