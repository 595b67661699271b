// Times cannot tell which files are new, since a moved file keeps its own. So the state names every
// file that was taken and is still there. The position is the newest time, as Hudi Streamer's is.
#include <algorithm>
#include <deque>
#include <filesystem>

#include <arrow/record_batch.h>
#include <xxhash.h>

#include "base/text.h"
#include "format/base64.h"
#include "net/url.h"
#include "sources/file_input.h"
#include "stream/sources/open_source.h"
#include "stream/sources/origin.h"
#include "table/schema.h"

namespace parka {
namespace {

class Folder final : public StreamSource {
 public:
  Folder(std::string path, SourceOptions options, SourceSite site)
      : path_(std::move(path)), options_(std::move(options)), site_(std::move(site)) {}

  Result<std::string> Connect() override {
    std::error_code error;
    if (!IsRemotePath(path_))
      path_ = std::filesystem::weakly_canonical(std::filesystem::absolute(path_), error);
    while (path_.size() > 1 && path_.ends_with('/')) path_.pop_back();
    return path_;
  }

  Status Seek(const State& state) override {
    if (!state.position.empty() && !ParseInteger(state.position)) {
      return BadUsage("the position {} is not a folder's, which is a time in milliseconds",
                      Quoted(state.position));
    }
    newest_millis_ = ParseInteger(state.position).value_or(0);
    const std::vector<std::string> parts = SplitList(state.detail, ' ');
    if (parts.size() == 3) {
      resumed_ = {DecodeFiles(parts[1]), ParseInteger(parts[2]).value_or(0)};
    }
    if (!parts.empty()) taken_ = DecodeFiles(parts[0]);
    // A position from elsewhere says only that.
    return List(state.detail.empty() && !state.position.empty() ? newest_millis_ : -1);
  }

  Result<bool> Poll(const Emit& emit) override {
    if (input_ == nullptr && waiting_.empty()) {
      if (options_.once) return false;
      site_.context.clock->SleepMillis(20);
      if (site_.context.clock->NowMillis() >= next_listing_) ARROW_RETURN_NOT_OK(List(-1));
      return true;
    }
    if (input_ == nullptr) ARROW_RETURN_NOT_OK(OpenNext());
    ARROW_ASSIGN_OR_RAISE(const InputBatch batch, input_->Next());
    if (batch.rows == nullptr) {
      input_.reset();
      taken_.merge(reading_.file);
      reading_ = {};
      ARROW_RETURN_NOT_OK(EmitNothing(emit));
      return true;
    }
    const int64_t count = batch.rows->num_rows();
    const int64_t skipped = std::clamp<int64_t>(reading_.rows - rows_read_, 0, count);
    rows_read_ += count;
    reading_.rows = std::max(reading_.rows, rows_read_);
    if (skipped < count)
      ARROW_RETURN_NOT_OK(EmitWithOrigin(batch.Slice(skipped, count - skipped), emit));
    return true;
  }

  State Snapshot() const override {
    std::string detail = EncodeFiles(taken_);
    if (input_ != nullptr)
      detail += fmt::format(" {} {}", EncodeFiles(reading_.file), reading_.rows);
    return {std::to_string(newest_millis_), detail};
  }

  std::optional<int64_t> Lag() override { return std::ssize(waiting_); }

 private:
  using Files = std::map<uint64_t, uint64_t>;  // VersionOf by NameOf.
  struct Partial {
    Files file;
    int64_t rows = 0;
  };

  static std::string EncodeFiles(const Files& files) {
    std::vector<uint64_t> words;
    for (const auto& [name, size] : files) words.insert(words.end(), {name, size});
    return "files:" + EncodeBase64({reinterpret_cast<const char*>(words.data()),
                                    words.size() * sizeof(uint64_t)});
  }

  static Files DecodeFiles(std::string_view text) {
    const std::string bytes = DecodeBase64(text.substr(text.find(':') + 1)).value_or("");
    Files files;
    std::array<uint64_t, 2> pair{};
    for (size_t at = 0; at + sizeof pair <= bytes.size(); at += sizeof pair) {
      std::memcpy(pair.data(), bytes.data() + at, sizeof pair);
      files[pair[0]] = pair[1];
    }
    return files;
  }

  uint64_t NameOf(const InputPath& file) const {
    const std::string_view name =
        std::string_view(file.path).substr(std::min(path_.size(), file.path.size()));
    return XXH3_64bits(name.data(), name.size());
  }

  /// Its size, and its time in whole seconds, which a copy that keeps times leaves as they are.
  static uint64_t VersionOf(const InputPath& file) {
    return static_cast<uint64_t>(file.entry.size) ^ (file.entry.modified_millis / 1000) << 32;
  }

  /// Files no newer than `taken_up_to` count as taken.
  Status List(int64_t taken_up_to) {
    constexpr int64_t kQuietMillis = 1000;
    Context quiet = site_.context;
    if (next_listing_ > 0) quiet.notice = [](std::string_view) {};
    const int64_t now = site_.context.clock->NowMillis();
    ARROW_ASSIGN_OR_RAISE(std::vector<InputPath> files,
                          ListInputFolder(quiet, path_, site_.storage));
    Files still_there;
    for (InputPath& file : files) {
      if (file.remote == nullptr) {
        ARROW_ASSIGN_OR_RAISE(const auto entry, LocalStorage()->Stat(file.path));
        if (!entry) continue;
        file.entry = *entry;
      }
      const uint64_t name = NameOf(file);
      const uint64_t version = VersionOf(file);
      for (const Files* known : {&taken_, &resumed_.file}) {
        if (!known->contains(name) || known->at(name) == version) continue;
        return BadInput(
            "{} has changed since it was read; remove it, and add its new rows under another name",
            file.path);
      }
      if (taken_.contains(name) || file.entry.modified_millis <= taken_up_to) {
        still_there[name] = version;
      } else if (resumed_.file.contains(name)) {
        waiting_.push_front(std::move(file));
      } else if (file.entry.size > 0 &&
                 (options_.once || std::abs(now - file.entry.modified_millis) >= kQuietMillis)) {
        waiting_.push_back(std::move(file));
      }
    }
    taken_ = std::move(still_there);
    const int64_t listed = site_.context.clock->NowMillis();
    next_listing_ = listed + std::max<int64_t>(100, 10 * (listed - now));
    return Status::OK();
  }

  Status OpenNext() {
    InputPath file = std::move(waiting_.front());
    waiting_.pop_front();
    newest_millis_ = std::max(newest_millis_, file.entry.modified_millis);
    reading_ = resumed_.file.contains(NameOf(file)) ? resumed_
                                                    : Partial{{{NameOf(file), VersionOf(file)}}};
    resumed_ = {};
    rows_read_ = 0;
    InputHints hints = site_.hints();
    // Until the first commit, the files before it stand in for the table.
    if (hints.table_schema == nullptr) hints.table_schema = first_schema_;
    input_ = FileInput(site_.context, std::move(file), options_.files, site_.rejects);
    ARROW_ASSIGN_OR_RAISE(const SchemaPtr schema, input_->Open(hints));
    if (first_schema_ == nullptr && schema != nullptr) {
      ARROW_ASSIGN_OR_RAISE(const TableSchema stored, TableSchema::FromArrow(*schema, "input"));
      first_schema_ = stored.data;
    }
    return Status::OK();
  }

  std::string path_;
  SourceOptions options_;
  SourceSite site_;
  Files taken_;
  Partial resumed_;
  Partial reading_;
  int64_t rows_read_ = 0;
  std::deque<InputPath> waiting_;
  std::unique_ptr<Input> input_;
  SchemaPtr first_schema_;
  int64_t newest_millis_ = 0;
  int64_t next_listing_ = 0;
};

}  // namespace

std::shared_ptr<StreamSource> FolderSource(const std::string& path, const SourceOptions& options,
                                           const SourceSite& site) {
  return std::make_shared<Folder>(path, options, site);
}

}  // namespace parka
