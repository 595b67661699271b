#include "format/parquet/gzip_pages.h"

#include <libdeflate.h>

#include <cstring>

#include <parquet/column_page.h>
#include <parquet/column_reader.h>

namespace parka::pq {
namespace {

constexpr int64_t kMostDeflateExpansion = 1032;

/// Takes version 1 pages of one gzip member each. From any other page on, and so from a damaged
/// one, the library reads the chunk.
class GzipPages final : public parquet::PageReader {
 public:
  GzipPages(std::unique_ptr<parquet::PageReader> deflated,
            std::shared_ptr<parquet::RowGroupReader> group, int column)
      : deflated_(std::move(deflated)), group_(std::move(group)), column_(column) {}

  std::shared_ptr<parquet::Page> NextPage() override {
    if (by_library_ == nullptr) {
      const std::shared_ptr<parquet::Page> page = deflated_->NextPage();
      if (page == nullptr) return nullptr;
      if (auto inflated = Inflated(*page)) return ++pages_given_, inflated;
      by_library_ = group_->GetColumnPageReader(column_);
      for (; pages_given_ > 0; --pages_given_) by_library_->NextPage();
    }
    return by_library_->NextPage();
  }

  void set_max_page_header_size(uint32_t size) override {
    deflated_->set_max_page_header_size(size);
  }

 private:
  std::shared_ptr<parquet::Page> Inflated(const parquet::Page& page) {
    if (page.type() == parquet::PageType::DICTIONARY_PAGE) {
      const auto& entries = static_cast<const parquet::DictionaryPage&>(page);
      if (!Inflate(page)) return nullptr;
      return std::make_shared<parquet::DictionaryPage>(content_, entries.num_values(),
                                                       entries.encoding(), entries.is_sorted());
    }
    if (page.type() != parquet::PageType::DATA_PAGE || !Inflate(page)) return nullptr;
    const auto& data = static_cast<const parquet::DataPageV1&>(page);
    if (content_->size() != data.uncompressed_size()) return nullptr;
    return std::make_shared<parquet::DataPageV1>(
        content_, data.num_values(), data.encoding(), data.definition_level_encoding(),
        data.repetition_level_encoding(), data.uncompressed_size());
  }

  bool Inflate(const parquet::Page& page) {
    int32_t size = 0;  // A gzip member ends with it.
    if (decompressor_ == nullptr || page.size() < int32_t{sizeof size}) return false;
    std::memcpy(&size, page.data() + page.size() - sizeof size, sizeof size);
    if (size <= 0 || size > page.size() * kMostDeflateExpansion ||
        !content_->Resize(size, /*shrink_to_fit=*/false).ok()) {
      return false;
    }
    size_t taken = 0;
    return libdeflate_gzip_decompress_ex(decompressor_.get(), page.data(), page.size(),
                                         content_->mutable_data(), size, &taken,
                                         nullptr) == LIBDEFLATE_SUCCESS &&
           taken == static_cast<size_t>(page.size());
  }

  std::unique_ptr<parquet::PageReader> deflated_;
  std::shared_ptr<parquet::RowGroupReader> group_;
  int column_;
  int pages_given_ = 0;
  std::unique_ptr<parquet::PageReader> by_library_;
  std::shared_ptr<arrow::ResizableBuffer> content_ = parquet::AllocateBuffer();
  std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> decompressor_{
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor};
};

class GzipRowGroup final : public parquet::RowGroupReader::Contents {
 public:
  GzipRowGroup(std::shared_ptr<arrow::io::RandomAccessFile> file,
               parquet::ReaderProperties properties, std::shared_ptr<parquet::RowGroupReader> group)
      : file_(std::move(file)), properties_(std::move(properties)), group_(std::move(group)) {}

  std::unique_ptr<parquet::PageReader> GetColumnPageReader(int column) override {
    const auto chunk = metadata()->ColumnChunk(column);
    if (chunk->compression() != arrow::Compression::GZIP || chunk->crypto_metadata() != nullptr) {
      return group_->GetColumnPageReader(column);
    }
    const auto [start, length] = RangeOf(*chunk);
    if (start < 0 || length < 0 || length > file_->GetSize().ValueOr(0) - start) {
      return group_->GetColumnPageReader(column);
    }
    auto deflated = parquet::PageReader::Open(properties_.GetStream(file_, start, length),
                                              chunk->num_values(), arrow::Compression::UNCOMPRESSED,
                                              properties_, *metadata()->schema()->Column(column));
    return std::make_unique<GzipPages>(std::move(deflated), group_, column);
  }

  const parquet::RowGroupMetaData* metadata() const override { return group_->metadata(); }
  const parquet::ReaderProperties* properties() const override { return &properties_; }

 private:
  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  parquet::ReaderProperties properties_;
  std::shared_ptr<parquet::RowGroupReader> group_;
};

class GzipFile final : public parquet::ParquetFileReader::Contents {
 public:
  GzipFile(const std::shared_ptr<arrow::io::RandomAccessFile>& file,
           const parquet::ReaderProperties& properties,
           std::shared_ptr<parquet::FileMetaData> footer)
      : file_(file),
        properties_(properties),
        reader_(parquet::ParquetFileReader::Open(file, properties, std::move(footer))) {}

  std::shared_ptr<parquet::RowGroupReader> GetRowGroup(int index) override {
    return std::make_shared<parquet::RowGroupReader>(
        std::make_unique<GzipRowGroup>(file_, properties_, reader_->RowGroup(index)));
  }

  void Close() override { reader_->Close(); }
  std::shared_ptr<parquet::FileMetaData> metadata() const override { return reader_->metadata(); }
  std::shared_ptr<parquet::PageIndexReader> GetPageIndexReader() override {
    return reader_->GetPageIndexReader();
  }
  parquet::BloomFilterReader& GetBloomFilterReader() override {
    return reader_->GetBloomFilterReader();
  }

 private:
  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  parquet::ReaderProperties properties_;
  std::unique_ptr<parquet::ParquetFileReader> reader_;
};

}  // namespace

std::unique_ptr<parquet::ParquetFileReader> OpenWithFastGzip(
    const std::shared_ptr<arrow::io::RandomAccessFile>& file,
    const parquet::ReaderProperties& properties, std::shared_ptr<parquet::FileMetaData> footer) {
  auto reader = std::make_unique<parquet::ParquetFileReader>();
  reader->Open(std::make_unique<GzipFile>(file, properties, std::move(footer)));
  return reader;
}

arrow::io::ReadRange RangeOf(const parquet::ColumnChunkMetaData& chunk) {
  const bool has_dictionary = chunk.has_dictionary_page() && chunk.dictionary_page_offset() > 0;
  return {has_dictionary ? chunk.dictionary_page_offset() : chunk.data_page_offset(),
          chunk.total_compressed_size()};
}

}  // namespace parka::pq
