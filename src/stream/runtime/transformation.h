#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/batches.h"
#include "parka/dataflow.h"

namespace parka {
namespace flow {

enum class Exchange : uint8_t {
  kForward,
  kRebalance,
  kHash,
  kCustom,
  /// As kRebalance, but it never waits and carries no barrier: a batch is dropped if another is
  /// still queued. It wakes work that must not hold its sender back.
  kSignal,
};

enum class Chaining : uint8_t { kAlways, kHead, kNever };

/// One call of the DataStream API.
struct Transformation {
  std::string kind;  ///< source, map, filter, transform, sink, or for an exchange `partition`.
  std::string name;
  int input = -1;
  std::string uid = {};
  int parallelism = 0;  ///< 0 for the job's.
  std::string slot_group = {};
  Chaining chaining = Chaining::kAlways;
  OperatorFactory make = {};
  Exchange exchange = Exchange::kForward;
  DataStream::Partitioner partition = {};

  bool is_exchange() const { return kind == "partition"; }
};

}  // namespace flow

struct DataStream::Job {
  std::vector<flow::Transformation> steps;  ///< The source is first, and an input before its users.
  // One of these is the source.
  std::shared_ptr<StreamSource> source;
  std::shared_ptr<arrow::RecordBatchReader> reader;
  std::string location;
  SourceOptions options;
};

/// What the project itself needs of a DataStream.
struct StreamAccess {
  using Job = DataStream::Job;

  static Job& JobOf(const DataStream& stream) { return *stream.job_; }
  /// The same step of a job of its own.
  static DataStream Copy(const DataStream& stream) {
    return {std::make_shared<Job>(*stream.job_), stream.step_};
  }
  static DataStream Add(const DataStream& stream, flow::Transformation step);
  static DataStream Exchange(const DataStream& stream, std::string name, flow::Exchange exchange,
                             DataStream::Partitioner partition = {});
  /// That of the nearest step that is no exchange.
  static int ParallelismOf(const DataStream& stream);
};

}  // namespace parka
