#include "ingest/pull.h"

#include <algorithm>

#include <arrow/api.h>

#include "base/text.h"
#include "sources/value_text.h"

namespace parka {
namespace {

bool MeansDeleted(const arrow::Array& marks, int64_t row) {
  if (marks.IsNull(row)) return false;
  if (arrow::is_temporal(marks.type_id())) return true;
  std::string text;
  AppendValueText(marks, row, text);
  text = Lower(Trim(text));
  return text.find_first_not_of("0.") != std::string::npos && text != "false" && text != "f" &&
         text != "no" && text != "n";
}

Result<BatchPtr> WithDeletesMarked(const BatchPtr& rows, int column) {
  arrow::Int8Builder changes;
  for (int64_t row = 0; row < rows->num_rows(); ++row) {
    const RowChange change =
        MeansDeleted(*rows->column(column), row) ? RowChange::kDelete : RowChange::kWrite;
    ARROW_RETURN_NOT_OK(changes.Append(static_cast<int8_t>(change)));
  }
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr marks, changes.Finish());
  return rows->AddColumn(rows->num_columns(), kChangeColumn, marks);
}

}  // namespace

Pull::Pull(const TableState& table, Database& database, const Relation& relation, Plan plan)
    : table_(table),
      database_(database),
      relation_(relation),
      plan_(std::move(plan)),
      unfit_{plan_.null_for_unfit} {}

Pull::~Pull() {
  if (!reader_.joinable()) return;
  batches_.Close();
  if (!ended_) database_.Interrupt();
  reader_.join();
}

Status Pull::ReadAll() try {
  const RowSink::Consumer consume = [&](BatchPtr rows) -> Status {
    if (plan_.delete_column) {
      ARROW_ASSIGN_OR_RAISE(rows, WithDeletesMarked(rows, *plan_.delete_column));
    }
    return batches_.Push(std::move(rows)) ? Status::OK()
                                          : Failure(ErrorKind::kStopped, "the write has ended");
  };
  if (plan_.increment) return plan_.increment->Read(database_, unfit_, consume);
  return SelectRows(database_, relation_, {}, "", unfit_, consume);
} catch (const std::exception& error) {
  return Internal("{}", error.what());
}

Result<SchemaPtr> Pull::Open(const InputHints&) {
  reader_ = std::thread([this] {
    const Status status = About(plan_.origin, ReadAll(), ErrorKind::kInternal);
    batches_.Push(status.ok() ? Result<BatchPtr>(nullptr) : status);
  });
  return relation_.schema;
}

Result<InputBatch> Pull::Next() {
  std::optional<Result<BatchPtr>> next;
  while (!(next = batches_.Pop(std::chrono::milliseconds(100)))) {
    ARROW_RETURN_NOT_OK(table_.context.CheckNotStopped());
  }
  ARROW_ASSIGN_OR_RAISE(BatchPtr rows, *std::move(next));
  ended_ = rows == nullptr;
  if (ended_) AnnounceNulled();
  const int64_t first_row = rows_ + 1;
  if (!ended_) rows_ += rows->num_rows();
  return InputBatch{std::move(rows), plan_.origin, first_row};
}

void Pull::AnnounceNulled() const {
  for (const auto& [column, count] : unfit_.nulled) {
    table_.context.notice(fmt::format("column {}: null is stored for {} that did not fit",
                                      Quoted(column),
                                      count == 1 ? "1 value" : fmt::format("{} values", count)));
  }
}

Properties Pull::CommitRecord() const {
  if (!plan_.increment || rows_ == 0) return {};
  const Increment& increment = *plan_.increment;
  return PositionMetadata(table_, increment.start(), increment.position(), increment.detail());
}

Status Pull::CheckStillWanted(const TableState& now) const {
  if (plan_.needs_empty_table && !now.timeline.commits().empty()) {
    return Conflict("another job has loaded the table meanwhile");
  }
  return plan_.increment ? CheckPositionUnmoved(now, plan_.increment->start()) : Status::OK();
}

}  // namespace parka
