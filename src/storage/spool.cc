#include "storage/spool.h"

#include <algorithm>

#include <arrow/api.h>
#include <arrow/util/byte_size.h>

#include "storage/spill_file.h"

namespace parka {
namespace {

constexpr int64_t kMappedBeforeRelease = int64_t{16} << 20;
constexpr int64_t kMappedByOneRead = int64_t{64} << 10;  // Linux maps the pages around it too.
constexpr int64_t kRegroupedRows = 65'536;
constexpr int64_t kRegroupedBytes = int64_t{16} << 20;

/// Whether most rows follow the row before them.
bool ReadsForwards(std::span<const RowRef> rows) {
  size_t jumps = 0;
  for (size_t i = 1; i < rows.size(); ++i) {
    jumps += rows[i].batch != rows[i - 1].batch || rows[i].row - rows[i - 1].row > 2 ? 1 : 0;
  }
  return jumps <= rows.size() / 256;
}

}  // namespace

Spool::Spool(SchemaPtr schema, int64_t memory_bytes)
    : schema_(std::move(schema)), memory_bytes_(memory_bytes), columns_(schema_->num_fields()) {}

Spool::~Spool() = default;

Result<uint32_t> Spool::Add(const BatchPtr& batch) {
  const auto number = static_cast<uint32_t>(sizes_.size());
  const auto repeats_first = [&](int column) {
    return AreSameText(*batch->column(column), *batch->column(0));
  };
  for (int i = 1; number == 0 && twin_ == 0 && i < batch->num_columns(); ++i) {
    if (repeats_first(i)) twin_ = i;
  }
  if (twin_ > 0 && !repeats_first(twin_)) twin_ = 0;
  for (int i = 0; i < batch->num_columns(); ++i) {
    columns_[i].push_back(batch->column(RepeatsFirst(i) ? 0 : i));
  }
  const int64_t bytes = BytesOf(*batch);
  sizes_.push_back({bytes - (twin_ > 0 ? BytesOf(*batch->column(0)) : 0),
                    bytes / std::max<int64_t>(1, batch->num_rows()) + 1});
  is_held_.push_back(true);
  rows_ += batch->num_rows();
  held_bytes_ += sizes_.back().bytes;
  if (spill_ != nullptr) {
    ARROW_RETURN_NOT_OK(Spill(number));
  } else if (held_bytes_ > memory_bytes_) {
    ARROW_ASSIGN_OR_RAISE(spill_, SpillFile::Create());
    for (uint32_t each = 0; each <= number; ++each) ARROW_RETURN_NOT_OK(Spill(each));
  }
  return number;
}

Status Spool::Spill(uint32_t batch) {
  if (!is_held_[batch] || columns_.empty()) return Status::OK();
  arrow::FieldVector fields;
  arrow::ArrayVector arrays;
  for (int i = 0; i < schema_->num_fields(); ++i) {
    if (RepeatsFirst(i)) continue;
    fields.push_back(schema_->field(i));
    arrays.push_back(columns_[i][batch]);
  }
  const int64_t rows = arrays.front()->length();
  ARROW_ASSIGN_OR_RAISE(
      const BatchPtr mapped,
      spill_->Spill(*arrow::RecordBatch::Make(arrow::schema(fields), rows, std::move(arrays))));
  for (int i = 0, next = 0; i < schema_->num_fields(); ++i) {
    columns_[i][batch] = mapped->column(RepeatsFirst(i) ? 0 : next++);
  }
  is_held_[batch] = false;
  held_bytes_ -= sizes_[batch].bytes;
  return Status::OK();
}

void Spool::Drop(uint32_t batch) {
  for (std::vector<ArrayPtr>& column : columns_) column[batch] = nullptr;
  if (is_held_[batch]) held_bytes_ -= sizes_[batch].bytes;
  is_held_[batch] = false;
}

Status Spool::Regroup(Workers& workers, std::span<std::vector<RowRef>* const> lists) {
  if (!spilled()) return Status::OK();
  // The rows are copied a window of batches at a time, so that only those are mapped.
  std::vector<uint32_t> window_of(sizes_.size());
  uint32_t last_window = 0;
  for (int64_t batch = 0, bytes = 0; batch < std::ssize(sizes_); ++batch) {
    if (bytes > memory_bytes_ / 2) ++last_window, bytes = 0;
    window_of[batch] = last_window;
    bytes += sizes_[batch].bytes;
  }
  std::vector<std::vector<RowRef>*> scattered(lists.begin(), lists.end());
  std::erase_if(scattered, [](const std::vector<RowRef>* rows) { return ReadsForwards(*rows); });
  // The windows' rows are sought in a few passes, each of which needs that much less memory.
  const uint32_t windows_in_a_pass = last_window / 8 + 1;
  for (uint32_t first = 0; first <= last_window; first += windows_in_a_pass) {
    std::vector<std::vector<RowRef*>> members(windows_in_a_pass);
    for (std::vector<RowRef>* rows : scattered) {
      for (RowRef& row : *rows) {
        if (row.batch >= window_of.size()) continue;
        const uint32_t window = window_of[row.batch] - first;
        if (window < windows_in_a_pass) members[window].push_back(&row);
      }
    }
    for (const std::vector<RowRef*>& rows : members)
      ARROW_RETURN_NOT_OK(CopyInOrder(workers, rows));
  }
  return Status::OK();
}

Status Spool::CopyInOrder(Workers& workers, std::span<RowRef* const> rows) {
  while (!rows.empty()) {
    std::vector<RowRef> part;
    for (int64_t bytes = 0;
         part.size() < std::min<size_t>(rows.size(), kRegroupedRows) && bytes < kRegroupedBytes;) {
      bytes += RowBytes(part.emplace_back(*rows[part.size()]));
    }
    arrow::ArrayVector arrays(columns_.size());
    ARROW_RETURN_NOT_OK(workers.ForEach(arrays.size(), [&](size_t i) {
      const int column = static_cast<int>(i);
      if (RepeatsFirst(column)) return Status::OK();
      return GatherColumn(schema_->field(column)->type(), columns_[i], part).Value(&arrays[i]);
    }));
    arrays[twin_] = arrays[0];
    const auto count = static_cast<uint32_t>(part.size());
    ARROW_ASSIGN_OR_RAISE(const uint32_t batch,
                          Add(arrow::RecordBatch::Make(schema_, count, std::move(arrays))));
    for (uint32_t row = 0; row < count; ++row) *rows[row] = {batch, row};
    rows = rows.subspan(count);
  }
  Release();
  return Status::OK();
}

size_t Spool::RowsBeforeRelease(int column, std::span<const RowRef> rows) const {
  if (!spilled()) return rows.size();
  // Only reaching a later batch can end a stretch: rows in no order would map the same again.
  int64_t mapped = 0;
  int64_t left_in_batch = 0;
  for (size_t i = 0, newest = 0; i < rows.size(); ++i) {
    const bool is_new = i == 0 || rows[i].batch > newest;
    if (is_new) {
      if (mapped > kMappedBeforeRelease) return i;
      newest = rows[i].batch;
      left_in_batch = arrow::util::TotalBufferSize(*columns_[column][newest]);
    }
    const bool is_near = !is_new && rows[i].row - rows[i - 1].row == 1;
    const int64_t more = std::min(left_in_batch, is_near ? RowBytes(rows[i]) : kMappedByOneRead);
    mapped += more;
    left_in_batch -= more;
  }
  return rows.size();
}

Result<ArrayPtr> Spool::Gather(int column, std::span<const RowRef> rows) const {
  arrow::ArrayVector parts;
  do {
    if (!parts.empty()) Release();
    const size_t count = RowsBeforeRelease(column, rows);
    ARROW_ASSIGN_OR_RAISE(parts.emplace_back(), GatherColumn(schema_->field(column)->type(),
                                                             columns_[column], rows.first(count)));
    rows = rows.subspan(count);
  } while (!rows.empty());
  return parts.size() == 1 ? parts.front() : arrow::Concatenate(parts);
}

Result<BatchPtr> Spool::Gather(std::span<const RowRef> rows) const {
  arrow::ArrayVector arrays(columns_.size());
  for (int column = 0; column < schema_->num_fields(); ++column) {
    ARROW_ASSIGN_OR_RAISE(arrays[column], RepeatsFirst(column) ? arrays[0] : Gather(column, rows));
    Release();
  }
  return arrow::RecordBatch::Make(schema_, std::ssize(rows), std::move(arrays));
}

void Spool::Release() const {
  if (spill_ != nullptr) spill_->Release();
}

std::vector<std::span<const RowRef>> CutRows(const Spool& spool, std::span<const RowRef> rows,
                                             int64_t most_rows, int64_t most_bytes) {
  std::vector<std::span<const RowRef>> stretches;
  while (!rows.empty()) {
    const int64_t limit = std::min<int64_t>(most_rows, std::ssize(rows));
    int64_t count = 0;
    int64_t of_first_batch = 0;
    for (int64_t bytes = 0; count < limit && bytes < most_bytes; ++count) {
      if (of_first_batch == count && rows[count].batch == rows[0].batch) ++of_first_batch;
      bytes += spool.RowBytes(rows[count]);
    }
    if (count < std::ssize(rows) && of_first_batch * 4 >= count * 3) count = of_first_batch;
    stretches.push_back(rows.first(count));
    rows = rows.subspan(count);
  }
  return stretches;
}

}  // namespace parka
