#pragma once

#include <memory>
#include <string>
#include <vector>

#include "parka/results.h"

namespace parka::cli {

// Results for people to read. Each ends with a line break.
std::string ToText(const WriteResult& result, bool dry_run);
std::string ToText(const UpkeepResult& result, bool dry_run);
std::string ToText(const SyncResult& result);
std::string ToText(const TableInfo& info);
std::string ToText(const VerifyResult& result);
std::string ToText(const std::vector<OptionHelp>& options);

// Lists as rows, to be printed as a table's rows are.
arrow::Result<std::shared_ptr<arrow::RecordBatch>> ToRows(
    const std::vector<TimelineEntry>& entries);
arrow::Result<std::shared_ptr<arrow::RecordBatch>> ToRows(const std::vector<DataFile>& files);

/// Such as `1.5 MiB`.
std::string ByteSize(int64_t bytes);
/// Such as `1 row` or `2 rows`.
std::string Counted(int64_t count, const std::string& noun);

}  // namespace parka::cli
