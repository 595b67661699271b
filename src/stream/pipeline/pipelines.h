#pragma once

#include <atomic>

#include "index/key_state.h"
#include "stream/pipeline/coordinator.h"

namespace parka {

/// What a pipeline's operators share. It must outlive the job.
struct PipelineParts {
  Coordinator& coordinator;
  KeyState& keys;
  const std::atomic<bool>& is_draining;
};

/// Adds after `rows` the operators that Hudi's Flink sink would, for the table and the operation.
Status AddPipeline(const DataStream& rows, const TableState& table, int parallelism,
                   const PipelineParts& parts);

}  // namespace parka
