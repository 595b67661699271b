#pragma once

#include <string>
#include <string_view>

#include <nlohmann/json_fwd.hpp>

#include "format/avro/schema.h"

namespace parka {

/// The schema of a record in org.apache.hudi.avro.model, which every supported release can read:
/// HoodieCommitMetadata, HoodieReplaceCommitMetadata, HoodieRequestedReplaceMetadata,
/// HoodieCompactionPlan, HoodieRollbackPlan, HoodieRollbackMetadata, HoodieCleanerPlan,
/// HoodieCleanMetadata, HoodieSavepointMetadata, HoodieRestorePlan, HoodieRestoreMetadata or
/// HoodieArchivedMetaEntry.
Result<avro::Schema> HudiSchema(std::string_view record_name);
/// An Avro file that holds one such record.
Result<std::string> EncodeHudiRecord(std::string_view record_name, const nlohmann::json& record);

}  // namespace parka
