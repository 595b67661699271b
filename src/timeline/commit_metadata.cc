#include "timeline/commit_metadata.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "format/avro/values.h"
#include "format/hudi_schemas.h"

namespace parka {
namespace {

/// Leaves `out` alone if the member is absent or null. Throws if it has another type.
template <typename T>
void ReadMember(const nlohmann::json& object, const char* name, T& out) {
  const auto found = object.find(name);
  if (found != object.end() && !found->is_null()) found->get_to(out);
}

/// The members of the object `name`, or none. Throws if it is no object.
const nlohmann::json::object_t& MembersOf(const nlohmann::json& object, const char* name) {
  static const nlohmann::json::object_t none;
  const auto found = object.find(name);
  if (found == object.end() || found->is_null()) return none;
  return found->get_ref<const nlohmann::json::object_t&>();
}

CommitMetadata ReadCommitMembers(const nlohmann::json& json) {
  CommitMetadata metadata;
  ReadMember(json, "operationType", metadata.operation);
  ReadMember(json, "compacted", metadata.compacted);
  for (const auto& [partition, stats] : MembersOf(json, "partitionToWriteStats")) {
    for (const nlohmann::json& value : stats) {
      WriteStat& stat = metadata.stats.emplace_back(WriteStat{.partition = partition});
      from_json(value, stat);
    }
  }
  for (const auto& [partition, ids] : MembersOf(json, "partitionToReplaceFileIds")) {
    if (!ids.is_null()) ids.get_to(metadata.replaced[partition]);
  }
  for (const auto& [key, value] : MembersOf(json, "extraMetadata")) {
    if (!value.is_null()) value.get_to(metadata.extra[key]);
  }
  return metadata;
}

/// Hudi leaves the version out of some logs' statistics, and their names still have it.
int LogVersionInName(std::string_view name) {
  constexpr std::string_view kInfix = ".log.";
  const size_t infix = name.find(kInfix);
  if (!name.starts_with('.') || infix == std::string_view::npos) return 0;
  name.remove_prefix(infix + kInfix.size());
  return static_cast<int>(ParseInteger(name.substr(0, name.find('_'))).value_or(0));
}

}  // namespace

void to_json(nlohmann::json& json, const WriteStat& stat) {
  json = nlohmann::json::object();
  json["partitionPath"] = stat.partition;
  json["fileId"] = stat.file_id;
  json["path"] = stat.path;
  json["prevCommit"] = stat.previous_commit;
  json["numWrites"] = stat.rows_written;
  json["numInserts"] = stat.rows_inserted;
  json["numUpdateWrites"] = stat.rows_updated;
  json["numDeletes"] = stat.rows_deleted;
  json["fileSizeInBytes"] = stat.file_size;
  json["totalWriteBytes"] = stat.bytes_written;
  json["totalWriteErrors"] = 0;
  if (stat.log_version == 0) return;
  json["logVersion"] = stat.log_version;
  json["logOffset"] = std::max<int64_t>(stat.file_size - stat.bytes_written, 0);
  json["logFiles"].push_back(FileName(stat.path));
  json["baseFile"] = stat.base_file;
}

void from_json(const nlohmann::json& json, WriteStat& stat) {
  ReadMember(json, "partitionPath", stat.partition);
  ReadMember(json, "fileId", stat.file_id);
  ReadMember(json, "path", stat.path);
  ReadMember(json, "prevCommit", stat.previous_commit);
  ReadMember(json, "numWrites", stat.rows_written);
  ReadMember(json, "numInserts", stat.rows_inserted);
  ReadMember(json, "numUpdateWrites", stat.rows_updated);
  ReadMember(json, "numDeletes", stat.rows_deleted);
  ReadMember(json, "fileSizeInBytes", stat.file_size);
  ReadMember(json, "totalWriteBytes", stat.bytes_written);
  ReadMember(json, "logVersion", stat.log_version);
  ReadMember(json, "baseFile", stat.base_file);
  if (stat.log_version <= 0) stat.log_version = LogVersionInName(FileName(stat.path));
}

nlohmann::json CommitMetadataToJson(const CommitMetadata& metadata, bool is_replace) {
  nlohmann::json json;
  nlohmann::json& stats = json["partitionToWriteStats"] = nlohmann::json::object();
  for (const WriteStat& stat : metadata.stats) stats[stat.partition].push_back(stat);
  json["compacted"] = metadata.compacted;
  json["extraMetadata"] = metadata.extra;
  json["operationType"] = metadata.operation.empty() ? "UNKNOWN" : metadata.operation;
  if (is_replace) json["partitionToReplaceFileIds"] = metadata.replaced;
  return json;
}

Result<CommitMetadata> CommitMetadataFromJson(const nlohmann::json& json) {
  if (!json.is_object()) return Corrupt("the commit metadata is not an object");
  try {
    return ReadCommitMembers(json);
  } catch (const nlohmann::json::exception& error) {
    return Corrupt("the commit metadata has a field of the wrong type: {}", error.what());
  }
}

Result<std::string> EncodeCommitMetadata(const CommitMetadata& metadata, bool is_replace,
                                         int layout) {
  const nlohmann::json json = CommitMetadataToJson(metadata, is_replace);
  if (layout == 2) {
    return EncodeHudiRecord(is_replace ? "HoodieReplaceCommitMetadata" : "HoodieCommitMetadata",
                            json);
  }
  try {
    return json.dump(2);
  } catch (const nlohmann::json::exception&) {
    return BadInput("a partition path or the commit's metadata is not valid UTF-8");
  }
}

Result<CommitMetadata> DecodeCommitMetadata(std::string_view bytes) {
  if (bytes.empty()) return CommitMetadata{};
  if (avro::IsContainer(bytes)) {
    ARROW_ASSIGN_OR_RAISE(const nlohmann::json record, avro::DecodeContainer(bytes));
    return CommitMetadataFromJson(record);
  }
  const auto json = nlohmann::json::parse(bytes, nullptr, /*allow_exceptions=*/false);
  if (json.is_discarded()) return Corrupt("the commit metadata is neither whole JSON nor Avro");
  return CommitMetadataFromJson(json);
}

}  // namespace parka
