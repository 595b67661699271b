#pragma once

#include <memory>
#include <optional>
#include <thread>

#include "base/channel.h"
#include "ingest/increment.h"
#include "table/input.h"

namespace parka {

/// The rows of one pull, as a write's input. A thread of its own reads them a few batches ahead, so
/// that the server and the writer work side by side.
class Pull final : public Input {
 public:
  struct Plan {
    std::string origin;                  ///< For messages.
    std::optional<Increment> increment;  ///< With none, all rows are read.
    std::optional<int> delete_column;
    bool null_for_unfit = false;
    bool needs_empty_table = false;
  };

  /// The arguments must outlive this.
  Pull(const TableState& table, Database& database, const Relation& relation, Plan plan);
  ~Pull() override;

  Result<SchemaPtr> Open(const InputHints& hints) override;
  Result<InputBatch> Next() override;
  Properties CommitRecord() const override;
  Status CheckStillWanted(const TableState& now) const override;

  /// For after the last batch.
  const Plan& plan() const { return plan_; }

 private:
  Status ReadAll();
  void AnnounceNulled() const;

  const TableState& table_;
  Database& database_;
  const Relation& relation_;
  Plan plan_;
  UnfitRule unfit_;
  Channel<Result<BatchPtr>> batches_{4};  // It ends with a null or a failure.
  std::thread reader_;
  int64_t rows_ = 0;
  bool ended_ = false;
};

}  // namespace parka
