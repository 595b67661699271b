#include "format/hudi_schemas.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include "base/text.h"
#include "format/avro/values.h"

namespace parka {
namespace {

struct RecordOutline {
  std::string_view name;  ///< Without `Hoodie`.
  std::string_view fields;
};

// A field is `name`, a string, or `name:TYPE`, and may end in `=DEFAULT`. A TYPE is a primitive, a
// record of this list, `[TYPE]` for an array, `{TYPE}` for a map, or `TYPE?` to allow null, which
// is then the default unless another is given. Readers match fields by name and skip those they
// lack, so these are the fields of the newest release.
constexpr RecordOutline kRecordOutlines[] = {
    {"RuntimeStats", "totalScanTime:long? totalCreateTime:long? totalUpsertTime:long?"},
    {"WriteStat",
     "fileId:string? path:string? prevCommit:string? numWrites:long? numDeletes:long? "
     "numUpdateWrites:long? totalWriteBytes:long? totalWriteErrors:long? partitionPath:string? "
     "totalLogRecords:long? totalLogFiles:long? totalUpdatedRecordsCompacted:long? "
     "numInserts:long? totalLogBlocks:long? totalCorruptLogBlock:long? totalRollbackBlocks:long? "
     "fileSizeInBytes:long? logVersion:int? logOffset:long? baseFile:string? logFiles:[string]? "
     "cdcStats:{long}? prevBaseFile:string? minEventTime:long? maxEventTime:long? "
     "runtimeStats:RuntimeStats? totalLogFilesCompacted:long? totalLogReadTimeMs:long? "
     "totalLogSizeCompacted:long? tempPath:string? numUpdates:long?"},
    {"CommitMetadata",
     "partitionToWriteStats:{[WriteStat]}? compacted:boolean? extraMetadata:{string}? "
     "version:int?=1 operationType:string?"},
    {"ReplaceCommitMetadata",
     "partitionToWriteStats:{[WriteStat]}? compacted:boolean? extraMetadata:{string}? "
     "version:int?=1 operationType:string? partitionToReplaceFileIds:{[string]}?"},

    {"SliceInfo",
     "dataFilePath:string? deltaFilePaths:[string]? fileId:string? partitionPath:string? "
     "bootstrapFilePath:string? version:int?=1"},
    {"ClusteringGroup",
     "slices:[SliceInfo]? metrics:{double}? numOutputFileGroups:int?=1 extraMetadata:{string}? "
     "version:int?=1"},
    {"ClusteringStrategy", "strategyClassName:string? strategyParams:{string}? version:int?=1"},
    {"ClusteringPlan",
     "inputGroups:[ClusteringGroup]? strategy:ClusteringStrategy? extraMetadata:{string}? "
     "version:int?=1 preserveHoodieMetadata:boolean? missingSchedulePartitions:[string]?"},
    {"RequestedReplaceMetadata",
     "operationType:string? clusteringPlan:ClusteringPlan? extraMetadata:{string}? version:int?=1"},

    {"CompactionOperation",
     "baseInstantTime:string? deltaFilePaths:[string]? dataFilePath:string? fileId:string? "
     "partitionPath:string? metrics:{double}? bootstrapFilePath:string?"},
    {"CompactionStrategy", "compactorClassName:string? strategyParams:{string}? version:int?=1"},
    {"CompactionPlan",
     "operations:[CompactionOperation]? extraMetadata:{string}? version:int?=1 "
     "strategy:CompactionStrategy? preserveHoodieMetadata:boolean?=false "
     "missingSchedulePartitions:[string]?"},
    {"CompactionWriteStat",
     "partitionPath:string? totalLogRecords:long? totalLogFiles:long? "
     "totalUpdatedRecordsCompacted:long? hoodieWriteStat:WriteStat?"},
    {"CompactionMetadata", "partitionToCompactionWriteStats:{[CompactionWriteStat]}?"},

    {"InstantInfo", "commitTime action"},
    {"RollbackRequest",
     "partitionPath fileId:string? latestBaseInstant:string? filesToBeDeleted:[string]=[] "
     "logBlocksToBeDeleted:{long}?"},
    {"RollbackPlan",
     "instantToRollback:InstantInfo? RollbackRequests:[RollbackRequest]? version:int?=1"},
    {"RollbackPartitionMetadata",
     "partitionPath successDeleteFiles:[string] failedDeleteFiles:[string] "
     "rollbackLogFiles:{long}? logFilesFromFailedCommit:{long}?"},
    {"RollbackMetadata",
     "startRollbackTime timeTakenInMillis:long totalFilesDeleted:int commitsRollback:[string] "
     "partitionMetadata:{RollbackPartitionMetadata} version:int?=1 "
     "instantsRollback:[InstantInfo]=[]"},

    {"ActionInstant", "timestamp action state"},
    {"CleanFileInfo", "filePath:string? isBootstrapBaseFile:boolean?"},
    {"CleanerPlan",
     "earliestInstantToRetain:ActionInstant? lastCompletedCommitTimestamp=\"\" policy "
     "filesToBeDeletedPerPartition:{[string]}? version:int?=1 "
     "filePathsToBeDeletedPerPartition:{[CleanFileInfo]}? partitionsToBeDeleted:[string]? "
     "extraMetadata:{string}?"},
    {"CleanPartitionMetadata",
     "partitionPath policy deletePathPatterns:[string] successDeleteFiles:[string] "
     "failedDeleteFiles:[string] isPartitionDeleted:boolean?"},
    {"CleanMetadata",
     "startCleanTime timeTakenInMillis:long totalFilesDeleted:int earliestCommitToRetain "
     "lastCompletedCommitTimestamp=\"\" partitionMetadata:{CleanPartitionMetadata} version:int?=1 "
     "bootstrapPartitionMetadata:{CleanPartitionMetadata}? extraMetadata:{string}?"},

    {"SavepointPartitionMetadata", "partitionPath savepointDataFile:[string]"},
    {"SavepointMetadata",
     "savepointedBy savepointedAt:long comments partitionMetadata:{SavepointPartitionMetadata} "
     "version:int?=1"},
    {"RestorePlan",
     "instantsToRollback:[InstantInfo]=[] version:int?=2 savepointToRestoreTimestamp:string?"},
    {"RestoreMetadata",
     "startRestoreTime timeTakenInMillis:long instantsToRollback:[string] "
     "hoodieRestoreMetadata:{[RollbackMetadata?]} version:int?=1 "
     "restoreInstantInfo:[InstantInfo]=[]"},

    {"IndexPartitionInfo",
     "version:int?=1 metadataPartitionPath:string? indexUptoInstant:string? "
     "extraMetadata:{string}?"},
    {"IndexCommitMetadata",
     "version:int?=1 operationType:string? indexPartitionInfos:[IndexPartitionInfo]?"},
    {"ArchivedMetaEntry",
     "hoodieCommitMetadata:CommitMetadata? hoodieCleanMetadata:CleanMetadata? "
     "hoodieCompactionMetadata:CompactionMetadata? hoodieRollbackMetadata:RollbackMetadata? "
     "hoodieSavePointMetadata:SavepointMetadata? commitTime:string? actionType:string? "
     "version:int?=1 hoodieCompactionPlan:CompactionPlan? hoodieCleanerPlan:CleanerPlan? "
     "actionState:string? hoodieReplaceCommitMetadata:ReplaceCommitMetadata? "
     "hoodieRequestedReplaceMetadata:RequestedReplaceMetadata? "
     "HoodieInflightReplaceMetadata:CommitMetadata? hoodieIndexCommitMetadata:IndexCommitMetadata? "
     "stateTransitionTime:string?"},
};

constexpr std::string_view kRecordPrefix = "Hoodie";
/// Hudi decodes its archive by the schema that it finds there, and casts the text to String.
constexpr std::string_view kAsJavaString = R"("avro.java.string":"String")";

const RecordOutline* FindOutline(std::string_view name) {
  const auto* found = std::ranges::find(kRecordOutlines, name, &RecordOutline::name);
  return found == std::end(kRecordOutlines) ? nullptr : found;
}

/// Spells an outline out as Avro's JSON, defining each record where it first appears.
class OutlineExpander {
 public:
  std::string Record(const RecordOutline& record) {
    if (!defined_.insert(&record).second)
      return fmt::format(R"("{}{}")", kRecordPrefix, record.name);
    std::vector<std::string> fields = SplitList(record.fields, ' ');
    for (std::string& field : fields) field = Field(field);
    return fmt::format(
        R"({{"type":"record","name":"{}{}","namespace":"org.apache.hudi.avro.model","fields":[{}]}})",
        kRecordPrefix, record.name, Join(fields));
  }

 private:
  /// Removes `mark` and what follows it from `text`, and returns the latter.
  static std::string_view CutAt(char mark, std::string_view& text, std::string_view otherwise) {
    const size_t at = text.find(mark);
    if (at == text.npos) return otherwise;
    return std::exchange(text, text.substr(0, at)).substr(at + 1);
  }

  std::string Field(std::string_view field) {
    const std::string_view fallback = CutAt('=', field, field.ends_with('?') ? "null" : "");
    const std::string_view type = CutAt(':', field, "string");
    // A union's default belongs to its first branch.
    const std::string definition =
        type.ends_with('?') && fallback != "null"
            ? fmt::format(R"([{},"null"])", Type(type.substr(0, type.size() - 1)))
            : Type(type);
    return fmt::format(R"({{"name":"{}","type":{}{}{}}})", field, definition,
                       fallback.empty() ? "" : R"(,"default":)", fallback);
  }

  std::string Type(std::string_view type) {
    if (type.ends_with('?')) {
      return fmt::format(R"(["null",{}])", Type(type.substr(0, type.size() - 1)));
    }
    const std::string_view inner = type.substr(1, type.size() - 2);
    if (type.starts_with('[')) return fmt::format(R"({{"type":"array","items":{}}})", Type(inner));
    if (type.starts_with('{'))
      return fmt::format(R"({{"type":"map","values":{},{}}})", Type(inner), kAsJavaString);
    if (type == "string") return fmt::format(R"({{"type":"string",{}}})", kAsJavaString);
    const RecordOutline* record = FindOutline(type);
    return record == nullptr ? fmt::format(R"("{}")", type) : Record(*record);
  }

  std::set<const RecordOutline*> defined_;
};

}  // namespace

Result<avro::Schema> HudiSchema(std::string_view record_name) {
  const RecordOutline* record = record_name.starts_with(kRecordPrefix)
                                    ? FindOutline(record_name.substr(kRecordPrefix.size()))
                                    : nullptr;
  if (record == nullptr) return Internal("Hudi has no record named {}", record_name);

  static std::mutex mutex;
  static std::map<const RecordOutline*, avro::Schema> parsed;
  const std::lock_guard lock(mutex);
  if (!parsed.contains(record)) {
    ARROW_ASSIGN_OR_RAISE(parsed[record], avro::Schema::Parse(OutlineExpander().Record(*record)));
  }
  return parsed[record];
}

Result<std::string> EncodeHudiRecord(std::string_view record_name, const nlohmann::json& record) {
  ARROW_ASSIGN_OR_RAISE(const avro::Schema schema, HudiSchema(record_name));
  return avro::EncodeContainer(schema, record);
}

}  // namespace parka
