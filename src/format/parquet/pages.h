#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <arrow/buffer_builder.h>
#include <arrow/util/compression.h>

#include "base/batches.h"
#include "format/parquet/cells.h"
#include "format/parquet/footer.h"

// The pages of flat columns, in the forms that Parka writes: version 1, PLAIN or with a dictionary.
namespace parka::pq {

/// One leaf column of one row group.
struct Chunk {
  ChunkMeta meta;
  BufferPtr bytes;  ///< Null if they are still in an older file, at `meta.offset`.
};

/// What all chunks of a flat column share.
struct FlatColumn {
  ChunkMeta blank;  ///< Its type, path and codec.
  bool nullable = true;
  arrow::Compression::type compression = arrow::Compression::UNCOMPRESSED;
};

struct Page {
  PageHeader header;
  std::string_view whole;  ///< With its header.

  std::string_view content() const { return whole.substr(whole.size() - header.bytes); }
};

/// The pages of a chunk, which hold as many values and bytes as `meta` says.
Result<std::vector<Page>> SplitPages(std::string_view chunk, const ChunkMeta& meta);

/// Builds a chunk page by page.
class PageWriter {
 public:
  static Result<PageWriter> Make(const FlatColumn& column, int64_t expected_bytes);

  Status Copy(const Page& page);
  /// Adds as many PLAIN pages as the cells need.
  template <typename T>
  Status AddPlain(const Cells<T>& cells);
  /// Adds a dictionary page, which must come first.
  template <typename T>
  Status AddDictionary(std::span<const T> entries);
  /// Adds pages of indices into the dictionary.
  Status AddIndices(const Cells<uint32_t>& indices, size_t dictionary_size);
  /// Adds a page in which every row is the dictionary's first entry.
  Status AddRepeatedIndex(size_t rows);

  Result<Chunk> Finish(Statistics statistics);

 private:
  explicit PageWriter(const FlatColumn& column)
      : nullable_(column.nullable),
        tries_text_starts_(column.compression == arrow::Compression::SNAPPY),
        meta_(column.blank) {}

  /// Starts a data page of `rows` rows. `levels` is empty if none is null.
  void StartPage(size_t rows, std::span<const uint32_t> levels);
  /// `text_start` is where the values of a PLAIN page of text start.
  Status EndPage(PageHeader header, std::optional<size_t> text_start = std::nullopt);
  Result<std::string_view> Compress();
  /// By CompressTextStarts, for as long as the codec proves little better.
  Result<std::string_view> CompressText(size_t values_start);

  bool nullable_;
  bool tries_text_starts_;
  double good_share_ = 0;  // Of a page's size, which needs no second opinion.
  ChunkMeta meta_;
  std::unique_ptr<arrow::util::Codec> codec_;
  arrow::BufferBuilder out_;
  std::string page_;
  std::string compressed_;
  std::string by_text_starts_;
};

/// Decodes pages one at a time. Text that it gives is valid until the next call.
class PageReader {
 public:
  static Result<PageReader> Make(const FlatColumn& column);

  /// A PLAIN page or a dictionary page.
  template <typename T>
  Status ReadPlain(const Page& page, Cells<T>& cells);
  /// Appends to `indices`; each is below `dictionary_size`.
  Status ReadIndices(const Page& page, size_t dictionary_size, Cells<uint32_t>& indices);

 private:
  explicit PageReader(const FlatColumn& column) : nullable_(column.nullable) {}

  /// Decompresses, decodes the levels, counts the values and returns their bytes.
  Result<std::string_view> Open(const Page& page, std::vector<uint32_t>& levels, size_t& values);

  bool nullable_;
  std::unique_ptr<arrow::util::Codec> codec_;
  std::string page_;
};

}  // namespace parka::pq
