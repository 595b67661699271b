#include "storage/hdfs/cluster.h"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "base/clock.h"
#include "base/id_source.h"
#include "base/text.h"
#include "storage/files.h"
#include "storage/hadoop_settings.h"
#include "storage/hdfs/web_client.h"
#include "storage/remote_file.h"

namespace parka::hdfs {
namespace {

FileEntry EntryOfStatus(const nlohmann::json& status) {
  return {status.at("pathSuffix"), status.at("type") == "DIRECTORY", status.at("length"),
          status.at("modificationTime")};
}

/// `read` takes the reply's JSON.
template <typename T, typename Read>
Result<T> FromJson(const Reply& reply, std::string_view verb, const std::string& path,
                   Read read) try {
  if (!reply.ok()) return reply.Failure(verb, path);
  return read(nlohmann::json::parse(reply.body));
} catch (const nlohmann::json::exception&) {
  return StorageFailure("cannot {} {}: the answer is not WebHDFS's", verb, path);
}

Result<bool> Verdict(const Reply& reply, std::string_view verb, const std::string& path) {
  return FromJson<bool>(reply, verb, path,
                        [](const nlohmann::json& json) { return json.at("boolean").get<bool>(); });
}

/// Creates the file with its first bytes, and appends the rest in pieces.
class PiecewiseFile final : public WritableFile {
 public:
  PiecewiseFile(std::shared_ptr<WebClient> client, std::string path)
      : client_(std::move(client)), path_(std::move(path)) {}

  Status Append(std::string_view bytes) override {
    piece_ += bytes;
    return std::ssize(piece_) >= 4 * client_->connection().part_bytes ? Sync() : Status::OK();
  }

  Status Sync() override {
    if (created_ && piece_.empty()) return Status::OK();
    ARROW_RETURN_NOT_OK(created_ ? AppendPiece() : CreateWithPiece());
    created_ = true;
    piece_.clear();
    return Status::OK();
  }

  Status Close() override { return Sync(); }

 private:
  Status CreateWithPiece() {
    Operation create{"PUT", "CREATE", path_, {{"overwrite", "false"}}, piece_};
    const std::string& replication = client_->site().replication;
    if (!replication.empty()) create.query["replication"] = replication;
    ARROW_ASSIGN_OR_RAISE(const Reply reply, client_->Send(create));
    if (reply.ok()) return Status::OK();
    if (reply.exception != "FileAlreadyExistsException") return reply.Failure("create", path_);
    // It may be that of an earlier try.
    const std::string length = std::to_string(piece_.size() + 1);
    ARROW_ASSIGN_OR_RAISE(const Reply stored,
                          client_->Send({"GET", "OPEN", path_, {{"length", length}}}));
    if (stored.ok() && stored.body == piece_) return Status::OK();
    return StorageFailure("cannot create {}: File exists", path_);
  }

  Status AppendPiece() {
    ARROW_ASSIGN_OR_RAISE(const Reply reply,
                          client_->Send({"POST", "APPEND", path_, {}, piece_, false}));
    return reply.ok() ? Status::OK() : reply.Failure("write", path_);
  }

  std::shared_ptr<WebClient> client_;
  std::string path_;
  std::string piece_;
  bool created_ = false;
};

class Cluster final : public RemoteStorage {
 public:
  explicit Cluster(std::shared_ptr<WebClient> client)
      : RemoteStorage(Join(client->site().name_nodes)), client_(std::move(client)) {}

  Result<std::shared_ptr<arrow::io::RandomAccessFile>> OpenIfPresent(
      const std::string& path) override {
    // A file that is removed or replaced while it is being read fails in several ways.
    constexpr int kMostTries = 3;
    for (int tries = 1;; ++tries) {
      auto file = OpenOnce(path);
      if (file.ok() || tries == kMostTries) return file;
    }
  }

  Result<std::shared_ptr<arrow::io::RandomAccessFile>> OpenOnce(const std::string& path) {
    ARROW_ASSIGN_OR_RAISE(const auto entry, Stat(path));
    if (!entry) return nullptr;
    if (entry->is_folder) return StorageFailure("cannot open {}: Is a directory", path);
    int64_t size = entry->size;
    std::string whole;
    if (size > 0 && size <= kRemoteTailBytes) {  // In one piece, since it may have been replaced.
      ARROW_ASSIGN_OR_RAISE(Reply reply, client_->Send({"GET", "OPEN", path}));
      if (reply.absent()) return nullptr;
      if (!reply.ok()) return reply.Failure("read", path);
      whole = std::move(reply.body);
      size = std::ssize(whole);
    }
    auto fetch = [this, path](int64_t offset, int64_t length) -> Result<std::string> {
      ARROW_ASSIGN_OR_RAISE(Reply reply, client_->Send({"GET",
                                                        "OPEN",
                                                        path,
                                                        {{"offset", std::to_string(offset)},
                                                         {"length", std::to_string(length)}}}));
      if (!reply.ok()) return reply.Failure("read", path);
      return std::move(reply.body);
    };
    return MakeRemoteFile(shared_from_this(), path, size, std::move(whole), std::move(fetch));
  }

  Result<std::unique_ptr<WritableFile>> Create(const std::string& path) override {
    return std::make_unique<PiecewiseFile>(client_, path);
  }

  Result<std::unique_ptr<WritableFile>> CreateIfAbsent(const std::string& path) override {
    ARROW_ASSIGN_OR_RAISE(const auto present, Stat(path));
    if (present) return nullptr;
    return Create(path);
  }

  Result<std::optional<FileEntry>> Stat(const std::string& path) override {
    ARROW_ASSIGN_OR_RAISE(const Reply reply, client_->Send({"GET", "GETFILESTATUS", path}));
    if (reply.absent() || reply.message.find("is not a directory") != std::string::npos) {
      return std::nullopt;
    }
    return FromJson<std::optional<FileEntry>>(reply, "inspect", path, [&](const auto& json) {
      FileEntry entry = EntryOfStatus(json.at("FileStatus"));
      entry.name = FileName(path);
      return entry;
    });
  }

  Result<std::vector<FileEntry>> List(const std::string& folder) override {
    std::vector<FileEntry> entries;
    for (bool more = true; more;) {
      Operation list{"GET", "LISTSTATUS_BATCH", folder};
      if (!entries.empty()) list.query["startAfter"] = entries.back().name;
      ARROW_ASSIGN_OR_RAISE(const Reply reply, client_->Send(list));
      if (reply.absent()) return std::vector<FileEntry>();
      ARROW_ASSIGN_OR_RAISE(more, FromJson<bool>(reply, "list", folder, [&](const auto& json) {
                              const auto& page = json.at("DirectoryListing");
                              for (const auto& status :
                                   page.at("partialListing").at("FileStatuses").at("FileStatus")) {
                                entries.push_back(EntryOfStatus(status));
                              }
                              return page.at("remainingEntries") != 0;
                            }));
    }
    std::erase_if(entries, [](const FileEntry& entry) { return entry.name.empty(); });
    std::ranges::sort(entries, {}, &FileEntry::name);
    return entries;
  }

  Status MakeFolders(const std::string& folder) override {
    return Do({"PUT", "MKDIRS", folder}, "make the folder");
  }

  Result<bool> RenameIfAbsent(const std::string& from, const std::string& to) override {
    ARROW_ASSIGN_OR_RAISE(
        const Reply reply,
        client_->Send({"PUT", "RENAME", from, {{"destination", std::string(PathInUrl(to))}}}));
    ARROW_ASSIGN_OR_RAISE(const bool renamed, Verdict(reply, "rename", from));
    if (renamed) return true;
    ARROW_ASSIGN_OR_RAISE(const auto target, Stat(to));
    if (!target) return StorageFailure("cannot rename {} to {}", from, to);
    // An earlier try may have moved it.
    ARROW_ASSIGN_OR_RAISE(const auto source, Stat(from));
    return !source.has_value();
  }

  Status RenameOver(const std::string& from, const std::string& to) override {
    ARROW_ASSIGN_OR_RAISE(const Reply reply,
                          client_->Send({"PUT",
                                         "RENAME",
                                         from,
                                         {{"destination", std::string(PathInUrl(to))},
                                          {"renameoptions", "OVERWRITE"}}}));
    if (reply.ok()) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(const auto target, Stat(to));
    return reply.absent() && target ? Status::OK() : reply.Failure("rename", from);
  }

  Result<bool> LinkIfAbsent(const std::string& from, const std::string& to) override {
    ARROW_ASSIGN_OR_RAISE(const auto present, Stat(to));
    if (present) return false;
    ARROW_ASSIGN_OR_RAISE(const std::string bytes, ReadFile(*this, from));
    return PublishIfAbsent({.storage = shared_from_this(), .ids = std::make_shared<IdSource>()}, to,
                           bytes);
  }

  Status Remove(const std::string& path) override {
    return Do({"DELETE", "DELETE", path}, "remove");
  }
  Status RemoveTree(const std::string& folder) override {
    return Do({"DELETE", "DELETE", folder, {{"recursive", "true"}}}, "remove");
  }
  Status Touch(const std::string& path) override {
    return SetModified(path, SystemClock()->NowMillis());
  }
  Status SetModified(const std::string& path, int64_t epoch_millis) override {
    return Do({"PUT", "SETTIMES", path, {{"modificationtime", std::to_string(epoch_millis)}}},
              "touch");
  }

 private:
  Status Do(const Operation& operation, std::string_view verb) {
    ARROW_ASSIGN_OR_RAISE(const Reply reply, client_->Send(operation));
    return reply.ok() ? Status::OK() : reply.Failure(verb, operation.path);
  }

  std::shared_ptr<WebClient> client_;
};

}  // namespace

Result<Place> OpenCluster(Url url, const StorageOptions& options) {
  ARROW_ASSIGN_OR_RAISE(Site site, ReadSite(url.authority, options));
  ARROW_ASSIGN_OR_RAISE(Connection connection, Connection::Of(options));
  if (site.user.empty()) {
    ARROW_ASSIGN_OR_RAISE(connection.http.kerberos, OpenKerberosLogin(options));
  }
  ARROW_ASSIGN_OR_RAISE(auto http, MakeHttpClient(connection.http));
  url.authority = site.authority;
  auto client =
      std::make_shared<WebClient>(std::move(site), std::move(connection), std::move(http));
  return Place{std::make_shared<Cluster>(std::move(client)), url.Origin() + url.path};
}

}  // namespace parka::hdfs
