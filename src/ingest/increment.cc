#include "ingest/increment.h"

#include <arrow/api.h>

#include "base/text.h"

namespace parka {

Status SelectRows(Database& database, const Relation& relation, std::optional<int> only_column,
                  const std::string& clauses, UnfitRule& unfit, const RowSink::Consumer& consume) {
  std::vector<std::string> selected;
  arrow::FieldVector fields;
  for (int i = 0; i < relation.schema->num_fields(); ++i) {
    if (only_column && i != only_column) continue;
    // Under its own name, ORDER BY would sort what it is converted to.
    selected.push_back(fmt::format("{} AS parka_{}", relation.Selected(database, i), i));
    fields.push_back(relation.schema->field(i));
  }
  ARROW_ASSIGN_OR_RAISE(RowSink sink, RowSink::Make(arrow::schema(fields), unfit, consume));
  ARROW_RETURN_NOT_OK(database.Read(
      fmt::format("SELECT {} FROM {} {}", Join(selected, ", "), relation.from, clauses), sink));
  return sink.Flush();
}

Result<Increment> Increment::Make(const Relation& relation, const IngestOptions& options,
                                  SourcePosition start, bool merges) {
  ARROW_ASSIGN_OR_RAISE(const int index,
                        relation.Find(options.incremental_column, "--incremental-column"));
  const SourceColumn& column = relation.columns[index];
  const std::optional<PositionType> type = PositionType::Of(column.type);
  if (!type || (type->is_text() && column.form != SourceColumn::Form::kNative)) {
    return BadUsage(
        "--incremental-column: {} must hold whole numbers, decimals of up to 38 digits, dates, "
        "timestamps or text",
        Quoted(column.name));
  }
  ARROW_ASSIGN_OR_RAISE(const Rank look_back,
                        About("--look-back", type->ParseDistance(options.look_back)));
  Increment made(relation, *type, look_back);
  made.column_ = index;
  made.limit_ = options.source_limit;
  made.merges_ = merges;
  made.start_ = std::move(start);
  made.first_ = made.start_.position;
  if (!made.first_.empty() && !type->is_text()) {
    ARROW_ASSIGN_OR_RAISE(const Rank rank,
                          About("the position does not suit the column " + Quoted(column.name),
                                type->Parse(made.first_)));
    made.first_ = type->Format(rank);
  }
  if (!made.first_.empty()) ARROW_RETURN_NOT_OK(made.recent_.StartAt(made.first_));
  return made;
}

Result<std::string> Increment::Compare(Database& database, const char* comparison,
                                       const std::string& value) const {
  const std::string column = database.Quote(relation_->columns[column_].name);
  if (value.empty()) return fmt::format("{} {}", column, comparison);
  ARROW_ASSIGN_OR_RAISE(const std::string bound, database.Bind(type_.type(), value));
  return fmt::format("{} {} {}", column, comparison, bound);
}

Result<std::string> Increment::PastStart(Database& database) const {
  return Compare(database, first_.empty() ? "IS NOT NULL" : ">", first_);
}

Result<std::string> Increment::WindowClause(Database& database) const {
  ARROW_ASSIGN_OR_RAISE(const std::string is_null, Compare(database, "IS NULL", ""));
  if (first_.empty()) return "WHERE " + is_null;
  const std::string edge =
      type_.is_text() ? first_ : type_.Format(*type_.Parse(first_) - look_back_);
  ARROW_ASSIGN_OR_RAISE(const std::string from, Compare(database, ">=", edge));
  ARROW_ASSIGN_OR_RAISE(const std::string to, Compare(database, "<=", first_));
  return fmt::format("WHERE ({} AND {}) OR {}", from, to, is_null);
}

Status Increment::ReadLate(Database& database, UnfitRule& unfit, const RowSink::Consumer& consume) {
  const std::optional<RowDigest> stored = RowDigest::Decode(start_.detail);
  bool has_nulls = false;
  UnfitRule uncounted{unfit.store_null};
  ARROW_ASSIGN_OR_RAISE(std::string clause, WindowClause(database));
  ARROW_RETURN_NOT_OK(
      SelectRows(database, *relation_, {}, clause, uncounted, [&](const BatchPtr& rows) {
        has_nulls |= rows->column(column_)->null_count() > 0;
        recent_.Add(*rows, *rows->column(column_));
        return Status::OK();
      }));
  // A position from elsewhere is taken at its word, as Hudi Streamer takes it.
  if (!stored && look_back_ == 0 && !has_nulls) return Status::OK();
  const RowDigest known = stored.value_or(RowDigest());
  const RowDigest now = recent_.Digest(known);
  if (known.VouchesForAll(now)) return Status::OK();

  const auto is_late = [&](uint64_t hash) { return !known.Vouches(now, hash); };
  recent_.ForgetIf(is_late);
  ARROW_ASSIGN_OR_RAISE(clause, WindowClause(database));
  return SelectRows(database, *relation_, {}, clause, unfit, [&](const BatchPtr& rows) -> Status {
    std::vector<int64_t> picked;
    for (int64_t row = 0; row < rows->num_rows(); ++row) {
      if (is_late(HashOfRow(*rows, row))) picked.push_back(row);
    }
    if (picked.empty()) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(const BatchPtr late, TakeRows(rows, picked));
    recent_.Add(*late, *late->column(column_));
    return consume(late);
  });
}

Status Increment::FindLast(Database& database) {
  ARROW_ASSIGN_OR_RAISE(const std::string past, PastStart(database));
  // Only Hive sorts by nothing but what is selected.
  const std::string order = relation_->columns[column_].selected.empty()
                                ? fmt::format("parka_{}", column_)
                                : database.Quote(relation_->columns[column_].name);
  UnfitRule passed_over{.store_null = true};
  return SelectRows(database, *relation_, column_,
                    fmt::format("WHERE {} ORDER BY {} LIMIT 1 OFFSET {}", past, order, *limit_ - 1),
                    passed_over, [&](const BatchPtr& rows) {
                      if (rows->column(0)->IsValid(0)) last_ = type_.TextAt(*rows->column(0), 0);
                      return Status::OK();
                    });
}

Status Increment::Read(Database& database, UnfitRule& unfit, const RowSink::Consumer& consume) {
  const bool reads_late = merges_ && (!first_.empty() || !start_.detail.empty());
  if (reads_late) ARROW_RETURN_NOT_OK(ReadLate(database, unfit, consume));
  if (limit_) ARROW_RETURN_NOT_OK(FindLast(database));
  ARROW_ASSIGN_OR_RAISE(std::string condition, PastStart(database));
  if (!last_.empty()) {
    ARROW_ASSIGN_OR_RAISE(const std::string within, Compare(database, "<=", last_));
    condition += " AND " + within;
  }
  ARROW_ASSIGN_OR_RAISE(const std::string is_null, Compare(database, "IS NULL", ""));
  std::string clause =
      reads_late ? "WHERE " + condition : fmt::format("WHERE ({}) OR {}", condition, is_null);
  if (!reads_late && first_.empty() && last_.empty()) clause.clear();
  return SelectRows(database, *relation_, {}, clause, unfit, [&](const BatchPtr& rows) {
    const arrow::Array& positions = *rows->column(column_);
    if (!merges_ && positions.null_count() > 0) {
      return BadInput(
          "column {} is null in a row, which every pull would insert again; upsert instead, or "
          "leave such rows out with --query",
          Quoted(relation_->columns[column_].name));
    }
    for (int64_t row = 0; type_.is_text() && !first_.empty() && row < positions.length(); ++row) {
      const auto& texts = static_cast<const arrow::StringArray&>(positions);
      if (merges_ || texts.GetView(row) > first_) continue;
      return BadInput(
          "the database does not order column {} by its bytes, so every pull would insert {} "
          "again; give the column a binary collation in --query",
          Quoted(relation_->columns[column_].name), Quoted(texts.GetView(row)));
    }
    recent_.Add(*rows, positions);
    return consume(rows);
  });
}

}  // namespace parka
