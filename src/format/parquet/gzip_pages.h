#pragma once

#include <memory>

#include <parquet/file_reader.h>

namespace parka::pq {

/// As ParquetFileReader::Open, and throws as it does. Gzip, which is Hudi's default, is inflated by
/// libdeflate in place of the slower zlib. The reader cannot pre-buffer.
std::unique_ptr<parquet::ParquetFileReader> OpenWithFastGzip(
    const std::shared_ptr<arrow::io::RandomAccessFile>& file,
    const parquet::ReaderProperties& properties, std::shared_ptr<parquet::FileMetaData> footer);

/// Where the chunk's pages lie, by the footer.
arrow::io::ReadRange RangeOf(const parquet::ColumnChunkMetaData& chunk);

}  // namespace parka::pq
