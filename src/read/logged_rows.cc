#include "read/logged_rows.h"

#include <bit>

#include <arrow/api.h>

namespace parka {
namespace {

/// Decoding and combining hold a log's rows several times over.
constexpr int64_t kHeldBytesPerLogByte = 4;

bool CanBeSpooled(const SliceContext& context, std::span<const SliceBlock> blocks) {
  const Context& world = context.table.context;
  int64_t bytes = 0;
  for (const SliceBlock& block : blocks) {
    if (IsPartial(block.block)) return false;
    bytes += block.size();
  }
  return !context.rule.blends() &&
         bytes * kHeldBytesPerLogByte > world.memory_bytes / 2 / world.workers->threads();
}

}  // namespace

Result<LoggedRows> LoggedRows::Read(const SliceContext& context, const FileSlice& slice,
                                    const SchemaPtr& columns) {
  ARROW_ASSIGN_OR_RAISE(std::vector<SliceBlock> blocks,
                        ReadLiveBlocks(context.table, slice, context.as_of));
  LoggedRows logged;
  logged.schema_ = columns;
  if (!CanBeSpooled(context, blocks)) {
    ARROW_ASSIGN_OR_RAISE(logged.held_, CombineBlocks(context, std::move(blocks), columns));
    return logged;
  }
  logged.spool_ = std::make_shared<Spool>(columns, 0);
  arrow::FieldVector fields = DecidingLogColumns(context)->fields();
  fields.push_back(arrow::field("_parka_row", arrow::uint64()));
  const SchemaPtr slim = arrow::schema(fields);
  const auto spool_rows = [&](Changes& changes) -> Status {
    ARROW_ASSIGN_OR_RAISE(const uint32_t batch, logged.spool_->Add(changes.rows));
    std::vector<uint64_t> refs(changes.size());
    for (uint32_t row = 0; row < refs.size(); ++row) {
      refs[row] = std::bit_cast<uint64_t>(RowRef{batch, row});
    }
    arrow::ArrayVector arrays;
    for (const auto& field : fields) arrays.push_back(changes.rows->GetColumnByName(field->name()));
    arrays.back() = std::make_shared<arrow::UInt64Array>(
        changes.size(), arrow::Buffer::FromVector(std::move(refs)));
    changes.rows = arrow::RecordBatch::Make(slim, changes.size(), std::move(arrays));
    return Status::OK();
  };
  ARROW_ASSIGN_OR_RAISE(logged.held_,
                        CombineBlocks(context, std::move(blocks), columns, spool_rows));
  return logged;
}

Result<Changes> LoggedRows::Take(std::span<const int64_t> rows) const {
  if (spool_ == nullptr) return held_.Take(rows);
  const auto* all = held_.rows->column_data().back()->GetValues<uint64_t>(1);
  Changes changes;
  std::vector<RowRef> refs;
  for (const int64_t row : rows) {
    refs.push_back(std::bit_cast<RowRef>(all[row]));
    changes.kinds.push_back(held_.kinds[row]);
  }
  ARROW_ASSIGN_OR_RAISE(changes.rows, spool_->Gather(refs));
  return changes;
}

}  // namespace parka
