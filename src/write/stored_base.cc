#include "write/stored_base.h"

#include <arrow/api.h>
#include <arrow/io/interfaces.h>

#include "format/parquet/flat_patcher.h"
#include "table/interleave.h"

namespace parka {

Result<StoredBase> StoredBase::Open(const TaskRun& run, const FileSlice& slice) {
  StoredBase base(run);
  base.path_ = run.table.Path(slice.PathOf(*slice.base));
  ARROW_ASSIGN_OR_RAISE(base.file_, run.table.storage().OpenForReading(base.path_));
  ARROW_ASSIGN_OR_RAISE(const int64_t size, base.file_->GetSize());
  ARROW_RETURN_NOT_OK(base.file_->WillNeed({{0, size}}));
  ARROW_ASSIGN_OR_RAISE(base.decoder_, BaseFile::Open(base.file_, base.path_));
  ARROW_ASSIGN_OR_RAISE(pq::Footer footer, About(base.path_, pq::ReadFooter(*base.file_)));
  if (run.layout.Matches(footer)) base.footer_ = std::move(footer);
  return base;
}

std::optional<std::string> StoredBase::TakeFilter() {
  if (!footer_ || !footer_->values.contains(kBloomFilterKey)) return std::nullopt;
  return std::move(footer_->values.extract(kBloomFilterKey).mapped());
}

bool StoredBase::IsSmall(int row_group) const {
  const pq::RowGroupMeta& group = footer_->row_groups[row_group];
  return run_->IsSmall(group.rows, group.raw_bytes());
}

Result<BatchPtr> StoredBase::Decode(int row_group, const SchemaPtr& columns) const {
  const int64_t rows = decoder_->RowsIn(row_group);
  if (columns->num_fields() == 0) {
    return arrow::RecordBatch::Make(columns, rows, arrow::ArrayVector());
  }
  ARROW_ASSIGN_OR_RAISE(const auto reader, decoder_->ReadRowGroup(row_group, columns));
  ARROW_ASSIGN_OR_RAISE(const std::vector<BatchPtr> batches, reader->ToRecordBatches());
  ARROW_ASSIGN_OR_RAISE(BatchPtr batch, ConcatenateBatches(columns, batches));
  if (batch->num_rows() != rows) return Corrupt("{}: a row group is cut short", path_);
  return batch;
}

Result<ArrayPtr> StoredBase::DecodeColumn(int row_group, int column) const {
  ARROW_ASSIGN_OR_RAISE(const BatchPtr batch,
                        Decode(row_group, arrow::schema({run_->schema.file->field(column)})));
  return batch->column(0);
}

Piece StoredBase::Copy(int row_group) const {
  return {pq::RowGroup::Stored(footer_->row_groups[row_group], file_)};
}

Result<std::vector<pq::Chunk>> StoredBase::PatchColumn(int row_group, int column,
                                                       const pq::RowEdit& edit,
                                                       const ArrayPtr& values) const {
  const pq::Layout& layout = run_->layout;
  std::vector<pq::Chunk> chunks;
  if (const std::optional<pq::FlatColumn>& flat = layout.Flat(column)) {
    pq::Chunk stored{footer_->row_groups[row_group].chunks[layout.FirstLeaf(column)]};
    ARROW_ASSIGN_OR_RAISE(stored.bytes, file_->ReadAt(stored.meta.offset, stored.meta.bytes));
    ARROW_ASSIGN_OR_RAISE(std::optional<pq::Chunk> patched,
                          About(path_, pq::PatchFlat(*flat, stored, edit, *values)));
    if (patched) chunks.push_back(*std::move(patched));
    return chunks;
  }
  ARROW_ASSIGN_OR_RAISE(ArrayPtr stored, DecodeColumn(row_group, column));
  const auto exactly = arrow::EqualOptions().nans_equal(true).signed_zeros_equal(false);
  bool changed = false;
  for (size_t i = 0; i < edit.rows.size() && !changed; ++i) {
    changed =
        edit.sources[i] == pq::RowEdit::kDeleted ||
        !stored->RangeEquals(edit.rows[i], edit.rows[i] + 1, edit.sources[i], values, exactly);
  }
  if (!changed) return chunks;
  ARROW_ASSIGN_OR_RAISE(stored, Interleave(stored, values, edit.Picks(stored->length())));
  return layout.Encode(column, stored);
}

Result<Piece> StoredBase::Patch(int row_group, const pq::RowEdit& edit,
                                const arrow::RecordBatch& values) const {
  Piece piece = Copy(row_group);
  const int64_t deletes = edit.deletes();
  piece.group.rows -= deletes;
  if (piece.group.rows == 0) return piece;

  // A replaced row keeps its key, and so keeps the field whose text the key is.
  const std::string key_field = run_->table.settings.Text(Option::kKeyFields);
  const auto holds_key = [&](int column) {
    return column == kRecordKey ||
           (values.column_name(column) == key_field &&
            AreSameText(*values.column(column), *values.column(kRecordKey)));
  };
  ARROW_RETURN_NOT_OK(run_->workers().ForEach(values.num_columns(), [&](size_t index) -> Status {
    const int column = static_cast<int>(index);
    if (column == kFileName || (deletes == 0 && holds_key(column))) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(std::vector<pq::Chunk> chunks,
                          PatchColumn(row_group, column, edit, values.column(column)));
    std::ranges::move(chunks, piece.group.chunks.begin() + run_->layout.FirstLeaf(column));
    return Status::OK();
  }));
  return piece;
}

}  // namespace parka
