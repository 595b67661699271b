#include "format/parquet/flat_patcher.h"

#include <algorithm>
#include <numeric>

#include "format/parquet/flat_encoder.h"

namespace parka::pq {
namespace {

/// The part of an edit that falls on one stretch of rows.
struct EditSpan {
  std::span<const int64_t> rows;
  std::span<const int64_t> sources;
  int64_t first_row = 0;
};

/// Copies `stored` to `out` with the edit applied. `replacement(source)` gives a new value, or
/// nothing for null; `removed(value)` is shown each value that goes. Returns whether any changed.
template <typename V, typename Replacement, typename Removed>
bool EditCells(const Cells<V>& stored, const EditSpan& edit, Replacement replacement,
               Removed removed, Cells<V>& out) {
  out.values.resize(stored.rows());
  out.levels.assign(stored.rows(), 1);
  const V* value = stored.values.data();
  V* out_value = out.values.data();
  uint32_t* out_level = out.levels.data();
  size_t row = 0;
  const auto copy_up_to = [&](size_t end) {
    size_t values = end - row;
    if (!stored.levels.empty()) {
      std::copy_n(stored.levels.begin() + row, values, out_level);
      values = std::accumulate(out_level, out_level + values, size_t{0});
    }
    for (const V* last = value + values; value != last;) *out_value++ = *value++;
    out_level += end - std::exchange(row, end);
  };

  bool changed = false;
  for (size_t i = 0; i < edit.rows.size(); ++i) {
    copy_up_to(edit.rows[i] - edit.first_row);
    const bool was_present = stored.levels.empty() || stored.levels[row] != 0;
    const V* old_value = was_present ? value++ : nullptr;
    ++row;
    if (edit.sources[i] != RowEdit::kDeleted) {
      const std::optional<V> new_value = replacement(edit.sources[i]);
      *out_level++ = new_value ? 1 : 0;
      if (new_value) *out_value++ = *new_value;
      if (new_value ? was_present && SameBytes(*new_value, *old_value) : !was_present) continue;
    }
    changed = true;
    if (was_present) removed(*old_value);
  }
  copy_up_to(stored.rows());
  out.values.resize(out_value - out.values.data());
  out.levels.resize(out_level - out.levels.data());
  if (out.values.size() == out.levels.size()) out.levels.clear();
  return changed;
}

template <typename T>
std::optional<T> CellAt(const arrow::Array& array, int64_t row) {
  if (array.null_bitmap_data() != nullptr && array.IsNull(row)) return std::nullopt;
  return ValueAt<T>(array, row);
}

template <typename T>
Result<Statistics> RescanStatistics(const FlatColumn& column, const Chunk& chunk) {
  ARROW_ASSIGN_OR_RAISE(const auto pages, SplitPages(std::string_view(*chunk.bytes), chunk.meta));
  ARROW_ASSIGN_OR_RAISE(PageReader reader, PageReader::Make(column));
  Bounds<T> bounds;
  int64_t nulls = 0;
  Cells<T> cells;
  for (const Page& page : pages) {
    ARROW_RETURN_NOT_OK(reader.ReadPlain(page, cells));
    bounds.Add(cells.values);
    nulls += cells.nulls();
  }
  return bounds.ToStatistics(nulls);
}

template <typename T>
Result<std::optional<Chunk>> PatchPlain(const FlatColumn& column, const ChunkMeta& meta,
                                        std::span<const Page> pages, const RowEdit& edit,
                                        const arrow::Array& values) {
  ARROW_ASSIGN_OR_RAISE(PageReader reader, PageReader::Make(column));
  ARROW_ASSIGN_OR_RAISE(PageWriter writer, PageWriter::Make(column, meta.bytes + meta.bytes / 16));
  Bounds<T> old_bounds;
  bool old_bounds_hold = old_bounds.Add(meta.statistics) && meta.statistics.nulls;
  Bounds<T> bounds;  // Of the pages that were written anew.
  int64_t nulls = meta.statistics.nulls.value_or(0);
  size_t pages_done = 0;  // Copying waits for a changed page, so an unchanged chunk costs none.
  bool copied_any = false;
  const auto copy_up_to = [&](size_t end) -> Status {
    for (; pages_done < end; ++pages_done) {
      ARROW_RETURN_NOT_OK(writer.Copy(pages[pages_done]));
      copied_any = true;
    }
    return Status::OK();
  };

  Cells<T> stored;
  Cells<T> edited;
  EditSpan rest{edit.rows, edit.sources};
  for (size_t page = 0; page < pages.size() && !rest.rows.empty(); ++page) {
    const int64_t end_row = rest.first_row + pages[page].header.values;
    const size_t count = std::ranges::lower_bound(rest.rows, end_row) - rest.rows.begin();
    const EditSpan span{rest.rows.first(count), rest.sources.first(count), rest.first_row};
    rest = {rest.rows.subspan(count), rest.sources.subspan(count), end_row};
    if (count == 0) continue;
    ARROW_RETURN_NOT_OK(reader.ReadPlain(pages[page], stored));
    const bool changed = EditCells(
        stored, span, [&](int64_t source) { return CellAt<T>(values, source); },
        [&](const T& value) { old_bounds_hold &= !old_bounds.IsExtreme(value); }, edited);
    if (!changed) continue;
    ARROW_RETURN_NOT_OK(copy_up_to(page));
    ARROW_RETURN_NOT_OK(writer.AddPlain(edited));
    ++pages_done;
    bounds.Add(edited.values);
    nulls += static_cast<int64_t>(edited.nulls()) - static_cast<int64_t>(stored.nulls());
  }
  if (pages_done == 0) return std::nullopt;
  ARROW_RETURN_NOT_OK(copy_up_to(pages.size()));

  if (old_bounds_hold) bounds.Add(meta.statistics);
  ARROW_ASSIGN_OR_RAISE(Chunk chunk, writer.Finish(bounds.ToStatistics(nulls)));
  if (copied_any && !old_bounds_hold) {
    ARROW_ASSIGN_OR_RAISE(chunk.meta.statistics, RescanStatistics<T>(column, chunk));
  }
  return chunk;
}

/// Drops the entries that no index refers to, so that no replaced value stays in the file.
template <typename T>
void DropUnusedEntries(std::vector<T>& entries, std::vector<uint32_t>& indices) {
  std::vector<uint32_t> new_index(entries.size());
  for (const uint32_t index : indices) new_index[index] = 1;
  uint32_t kept = 0;
  for (size_t i = 0; i < entries.size(); ++i) {
    if (new_index[i] == 0) continue;
    entries[kept] = entries[i];
    new_index[i] = kept++;
  }
  if (kept == entries.size()) return;
  entries.resize(kept);
  for (uint32_t& index : indices) index = new_index[index];
}

/// Indices are so cheap to decode that all of a chunk's are written anew.
template <typename T>
Result<std::optional<Chunk>> PatchIndexed(const FlatColumn& column, std::span<const Page> pages,
                                          const RowEdit& edit, const arrow::Array& values) {
  ARROW_ASSIGN_OR_RAISE(PageReader dictionary_reader, PageReader::Make(column));
  ARROW_ASSIGN_OR_RAISE(PageReader reader, PageReader::Make(column));
  Cells<T> stored_entries;
  ARROW_RETURN_NOT_OK(dictionary_reader.ReadPlain(pages.front(), stored_entries));
  Dictionary<T> dictionary;
  for (const T& entry : stored_entries.values) dictionary.IndexOf(entry);
  if (dictionary.entries().size() != stored_entries.values.size()) {
    return Corrupt("a Parquet dictionary is damaged");
  }
  Cells<uint32_t> stored;
  for (const Page& page : pages.subspan(1)) {
    ARROW_RETURN_NOT_OK(reader.ReadIndices(page, dictionary.entries().size(), stored));
  }

  std::vector<T> entries = dictionary.entries();
  bool overflowed = false;
  std::optional<uint32_t> last_index;
  const auto index_of = [&](int64_t source) -> std::optional<uint32_t> {
    const std::optional<T> value = CellAt<T>(values, source);
    if (!value) return std::nullopt;
    if (last_index && SameBytes(entries[*last_index], *value)) return last_index;
    const std::optional<uint32_t> index = overflowed ? std::nullopt : dictionary.IndexOf(*value);
    if (index && *index < entries.size()) return last_index = index;
    overflowed = !index;
    entries.push_back(*value);
    return entries.size() - 1;
  };
  Cells<uint32_t> edited;
  if (!EditCells(stored, {edit.rows, edit.sources}, index_of, [](uint32_t) {}, edited)) {
    return std::nullopt;
  }
  if (!overflowed && !edited.values.empty()) {
    DropUnusedEntries(entries, edited.values);
    return EncodeIndexed<T>(column, entries, edited);
  }
  Cells<T> cells{{}, std::move(edited.levels)};
  cells.values.reserve(edited.values.size());
  for (const uint32_t index : edited.values) cells.values.push_back(entries[index]);
  return EncodeCells(column, cells);
}

}  // namespace

Result<std::optional<Chunk>> PatchFlat(const FlatColumn& column, const Chunk& stored,
                                       const RowEdit& edit, const arrow::Array& values) {
  if (!edit.rows.empty() && edit.rows.back() >= stored.meta.values) {
    return Corrupt("a Parquet column has fewer rows than its row group");
  }
  if (!column.nullable && std::ranges::any_of(edit.sources, [&](int64_t source) {
        return source != RowEdit::kDeleted && values.IsNull(source);
      })) {
    return BadInput("a required value is null");
  }
  ARROW_ASSIGN_OR_RAISE(const auto pages, SplitPages(std::string_view(*stored.bytes), stored.meta));
  Result<std::optional<Chunk>> patched;
  VisitCellType(*values.type(), [&]<typename T>(T) {
    patched = pages.front().header.is_dictionary
                  ? PatchIndexed<T>(column, pages, edit, values)
                  : PatchPlain<T>(column, stored.meta, pages, edit, values);
  });
  return patched;
}

}  // namespace parka::pq
