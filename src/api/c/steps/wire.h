#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <arrow/ipc/reader.h>

#include "base/batches.h"
#include "format/avro/schema.h"

// Rows as the bytes that steps take and give.
namespace parka::c {

/// Takes an Arrow stream in any pieces or, given a schema, whole Avro records, each after its
/// length as four big-endian bytes.
class RowReader {
 public:
  static Result<std::unique_ptr<RowReader>> Make(const std::string& avro_schema);

  Result<std::vector<BatchPtr>> Read(std::string_view bytes);
  /// Null until it is known.
  SchemaPtr schema() const { return avro_ ? columns_ : decoder_.schema(); }
  /// Fails if an Arrow stream stops inside a message.
  Status CheckWhole() const;

 private:
  struct Collector final : arrow::ipc::Listener {
    Status OnRecordBatchDecoded(BatchPtr batch) override;
    std::vector<BatchPtr> batches;
  };

  std::optional<avro::Schema> avro_;
  SchemaPtr columns_;
  std::shared_ptr<Collector> collector_ = std::make_shared<Collector>();
  arrow::ipc::StreamDecoder decoder_{collector_};
};

/// A whole Arrow stream of that one batch, after `prefix`.
Result<std::string> StreamBytes(const arrow::RecordBatch& batch, std::string_view prefix = {});

/// A packet's bytes start with its receiver, as four big-endian bytes.
Result<std::string> PacketBytes(const arrow::RecordBatch& packet);
Result<BatchPtr> PacketOfBytes(std::string_view bytes);

}  // namespace parka::c
