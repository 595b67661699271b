#include "write/writer.h"

#include <arrow/api.h>

#include "base/text.h"
#include "format/unicode.h"
#include "index/buckets.h"
#include "index/choice.h"
#include "index/key_maps.h"
#include "table/feature_gate.h"
#include "table/key_inference.h"
#include "table/keys.h"
#include "write/attempts.h"
#include "write/evolution.h"
#include "write/hosting.h"
#include "write/replace.h"
#include "write/route.h"
#include "write/stream_load.h"

namespace parka {
namespace {

const char* HudiOperationName(Operation operation) {
  switch (operation) {
    case Operation::kUpsert:
      return "UPSERT";
    case Operation::kInsert:
      return "INSERT";
    case Operation::kBulkInsert:
      return "BULK_INSERT";
    case Operation::kDelete:
      return "DELETE";
    case Operation::kOverwritePartitions:
      return "INSERT_OVERWRITE";
    case Operation::kOverwriteTable:
      return "INSERT_OVERWRITE_TABLE";
  }
  return "UNKNOWN";
}

bool Overwrites(Operation operation) {
  return operation == Operation::kOverwritePartitions || operation == Operation::kOverwriteTable;
}

Status CheckCommitMetadata(const WriteOptions& options) {
  for (const auto& [key, value] : options.commit_metadata) {
    if (key.empty() || key == "schema" || key == "latest_schema" || key == kPhasesKey) {
      return BadUsage("commit metadata cannot have the key {}", Quoted(key));
    }
    if (!IsUtf8(key) || !IsUtf8(value)) {
      return BadUsage("the commit metadata {} is not UTF-8", Quoted(key));
    }
  }
  return Status::OK();
}

/// Older Hudi releases cannot read a table that has a zoneless timestamp, so the versions that they
/// open store those as UTC.
Result<TableSchema> NewSchema(const TableState& table, const arrow::Schema& offered) {
  ARROW_ASSIGN_OR_RAISE(TableSchema schema,
                        TableSchema::FromArrow(offered, table.settings.Text(Option::kTableName)));
  if (table.traits.version >= 9) return schema;
  constexpr std::string_view kLocal = "local-";  // No Avro name holds a hyphen.
  std::string json = schema.data_avro.json();
  for (size_t at = 0; (at = json.find("local-timestamp-", at)) != std::string::npos;) {
    json.erase(at, kLocal.size());
  }
  return TableSchema::FromAvro(json);
}

/// Opens the input, and returns the schema that its rows will take. Nothing if neither the table
/// nor the input has one. Sets `evolution` if that changes the table's.
Result<std::optional<TableSchema>> OpenInput(TableState& table, Input& input, Operation operation,
                                             std::unique_ptr<Evolution>& evolution) {
  std::optional<TableSchema> schema;
  if (table.exists) {
    ARROW_ASSIGN_OR_RAISE(schema, LoadTableSchema(table));
  } else if (operation == Operation::kDelete) {
    return BadUsage("there is no Hudi table at {}", table.root);
  }
  if (schema) ARROW_RETURN_NOT_OK(SettleKeySettings(table, *schema));
  InputHints hints{schema ? schema->data : nullptr, table.settings.List(Option::kKeyFields)};
  if (hints.identity_fields.empty() && LooksUpKeys(operation)) {
    return BadUsage("{}",
                    schema ? "the table has no key fields, so it takes inserts and overwrites only"
                           : "name the new table's key with --key, or insert rows that have none");
  }
  for (std::string& field : PartitionFieldNames(table.settings)) {
    hints.identity_fields.push_back(std::move(field));
  }
  ARROW_ASSIGN_OR_RAISE(SchemaPtr offered, input.Open(hints));
  if (offered == nullptr || operation == Operation::kDelete) return schema;
  if (const int changes = offered->GetFieldIndex(kChangeColumn); changes >= 0) {
    ARROW_ASSIGN_OR_RAISE(offered, offered->RemoveField(changes));
  }
  if (schema) {
    ARROW_ASSIGN_OR_RAISE(evolution, Evolution::Plan(table, *schema, *offered, input));
    return evolution ? std::optional(evolution->after()) : schema;
  }
  ARROW_ASSIGN_OR_RAISE(schema, NewSchema(table, *offered));
  ARROW_RETURN_NOT_OK(SettleKeySettings(table, *schema));
  return schema;
}

/// `instant` is empty in a dry run.
Status AddReplacement(const TaskContext& context, const FileView& view, const std::string& instant,
                      std::set<std::string> partitions, Draft& draft) {
  ARROW_ASSIGN_OR_RAISE(Replacement replacement, PlanReplacement(context, view, partitions));
  ARROW_ASSIGN_OR_RAISE(const IndexKind index, IndexKindOf(context.table));
  if (index == IndexKind::kConsistentBucket && !instant.empty()) {
    for (const std::string& partition : partitions) {
      ARROW_RETURN_NOT_OK(RenewRing(context.table, partition, instant));
    }
  }
  draft.metadata.replaced = std::move(replacement.file_ids);
  draft.rows_replaced = replacement.rows;
  draft.assumptions.unchanged_partitions = std::move(partitions);
  return Status::OK();
}

Status AddOverwritten(const TaskContext& context, const Intake& intake, Operation operation,
                      const std::string& instant, Draft& draft) {
  if (!Overwrites(operation) || !context.table.exists) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const FileView view, FileView::Load(context.table));
  std::set<std::string> partitions;
  for (const auto& [path, rows] : intake.partitions) partitions.insert(path);
  if (operation == Operation::kOverwriteTable) {
    ARROW_ASSIGN_OR_RAISE(const std::vector<std::string> all, view.Partitions());
    partitions.insert(all.begin(), all.end());
    draft.assumptions.whole_table = true;
  }
  return AddReplacement(context, view, instant, std::move(partitions), draft);
}

/// Counts rows by where they would go. Which of them would win is not worked out.
Status CountDryRun(const TaskContext& context, const Intake& intake, Operation operation,
                   WriteResult& result) {
  Draft draft;
  ARROW_RETURN_NOT_OK(AddOverwritten(context, intake, operation, "", draft));
  ARROW_ASSIGN_OR_RAISE(const Route route, RouteRows(context, intake, operation, ""));
  result.rows_deleted = draft.rows_replaced;
  for (const TaskRows& rows : route.rows) {
    result.rows_inserted += std::ssize(rows.inserts);
    for (const RowRef row : rows.updates) {
      ++(IsDelete(KindOfRow(*rows.spool, row)) ? result.rows_deleted : result.rows_updated);
    }
  }
  return Status::OK();
}

Result<std::vector<WriteStat>> RunRoute(const TaskContext& context, const Route& route,
                                        const TaskHost& host) {
  if (!host) return RunTasks(context, route.tasks, route.rows);
  HostedTasks tasks(context, route.tasks, route.rows);
  ARROW_RETURN_NOT_OK(host(tasks));
  return tasks.Stats();
}

}  // namespace

Result<WriteResult> WriteRows(TableState table, Input& input, const WriteOptions& options,
                              const ClearWay& clear_way, const TaskHost& host) {
  WriteResult result;
  PhaseTimer timer(result);
  const Operation operation = options.operation;
  ARROW_RETURN_NOT_OK(CheckCommitMetadata(options));
  ARROW_RETURN_NOT_OK(CheckWritable(table));
  std::unique_ptr<Evolution> evolution;
  const bool is_first_write = table.exists && !table.keys_settled && !table.created_by_parka;
  ARROW_ASSIGN_OR_RAISE(const auto schema, OpenInput(table, input, operation, evolution));
  if (!schema) return result;
  ARROW_RETURN_NOT_OK(SettleIndexSettings(table, is_first_write));
  ARROW_ASSIGN_OR_RAISE(const auto rule, MergeRule::Make(table, *schema));
  const TaskContext opened{table, *schema, *rule};
  ARROW_ASSIGN_OR_RAISE(KeyedInput keyed, KeyedInput::Make(opened, evolution ? *evolution : input,
                                                           operation, input.rejects()));
  // An address that cannot be right is refused before the table stores it.
  if (IsMapped(keyed.index())) ARROW_RETURN_NOT_OK(OpenKeyMap(table, keyed.index()));
  ARROW_ASSIGN_OR_RAISE(Intake intake,
                        TakeIn(opened, keyed, operation,
                               host ? INT64_MAX : BytesToTakeIn(table, keyed.index(), options)));
  timer.Lap("input");
  if (options.dry_run) {
    ARROW_RETURN_NOT_OK(CountDryRun(opened, intake, operation, result));
    timer.Lap("index");
    if (evolution && !intake.partitions.empty())
      evolution->Announce(table.context, /*dry_run=*/true);
    return result;
  }
  const bool empties_table = operation == Operation::kOverwriteTable && table.exists;
  if (intake.partitions.empty() && options.commit_metadata.empty() && !empties_table &&
      input.CommitRecord().empty()) {
    return result;
  }

  const bool streams = !keyed.ended();
  bool streamed = false;
  const auto attempt = [&](const TaskContext& context,
                           const std::string& instant) -> Result<Draft> {
    Draft draft{{.operation = HudiOperationName(operation), .extra = options.commit_metadata}};
    if (streams) {
      if (std::exchange(streamed, true)) return Conflict("another writer interrupted the load");
      ARROW_ASSIGN_OR_RAISE(draft.metadata.stats, StreamLoad(context, instant, keyed, intake));
    } else {
      ARROW_RETURN_NOT_OK(AddOverwritten(context, intake, operation, instant, draft));
      ARROW_ASSIGN_OR_RAISE(Route route, RouteRows(context, intake, operation, instant));
      if (!Overwrites(operation)) draft.assumptions = std::move(route.assumptions);
      timer.Lap("index");
      ARROW_ASSIGN_OR_RAISE(draft.metadata.stats, RunRoute(context, route, host));
    }
    timer.Lap("write");
    for (auto& [key, value] : input.CommitRecord()) draft.metadata.extra[key] = value;
    draft.assumptions.still_holds = std::bind_front(&Input::CheckStillWanted, &input);
    return draft;
  };
  const ClearWay before_retry = [&]() -> Status {
    ARROW_ASSIGN_OR_RAISE(const TableState now, ReopenTable(table));
    ARROW_RETURN_NOT_OK(input.CheckStillWanted(now));
    return clear_way();
  };
  const Action action = Overwrites(operation)                   ? Action::kReplaceCommit
                        : table.type == TableType::kMergeOnRead ? Action::kDeltaCommit
                                                                : Action::kCommit;
  const Status status = CommitWithRetries(table, *schema, action, attempt, before_retry, timer,
                                          result, evolution ? &evolution->before() : nullptr);
  if (!status.ok() && streamed && !table.exists) RemoveUnusedTable(table, intake);
  ARROW_RETURN_NOT_OK(status);
  if (evolution && !result.instant.empty()) evolution->Announce(table.context, /*dry_run=*/false);
  return result;
}

Result<WriteResult> DropPartitions(TableState table, const std::vector<std::string>& partitions,
                                   bool dry_run, const ClearWay& clear_way) {
  WriteResult result;
  PhaseTimer timer(result);
  if (partitions.empty()) return BadUsage("name a partition to drop");
  ARROW_RETURN_NOT_OK(CheckWritable(table));
  ARROW_ASSIGN_OR_RAISE(const auto schema, LoadTableSchema(table));
  if (!schema) return BadUsage("the table has no partition {}", Quoted(partitions.front()));
  ARROW_RETURN_NOT_OK(SettleIndexSettings(table, /*is_first_write=*/false));
  const auto attempt = [&](const TaskContext& context,
                           const std::string& instant) -> Result<Draft> {
    Draft draft{{.operation = "DELETE_PARTITION"}};
    ARROW_ASSIGN_OR_RAISE(const FileView view, FileView::Load(context.table));
    ARROW_ASSIGN_OR_RAISE(std::set<std::string> matches, MatchPartitions(view, partitions));
    ARROW_RETURN_NOT_OK(AddReplacement(context, view, instant, std::move(matches), draft));
    timer.Lap("index");
    return draft;
  };
  if (dry_run) {
    ARROW_ASSIGN_OR_RAISE(const auto rule, MergeRule::Make(table, *schema));
    ARROW_ASSIGN_OR_RAISE(const Draft draft, attempt({table, *schema, *rule}, ""));
    result.rows_deleted = draft.rows_replaced;
    return result;
  }
  // A wrong name is refused before the table is touched.
  ARROW_ASSIGN_OR_RAISE(const FileView view, FileView::Load(table));
  ARROW_RETURN_NOT_OK(MatchPartitions(view, partitions));
  ARROW_RETURN_NOT_OK(
      CommitWithRetries(table, *schema, Action::kReplaceCommit, attempt, clear_way, timer, result));
  return result;
}

}  // namespace parka
