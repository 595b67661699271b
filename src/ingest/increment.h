#pragma once

#include <optional>
#include <string>

#include "ingest/recent_rows.h"
#include "ingest/relation.h"
#include "table/source_position.h"

namespace parka {

/// Runs `SELECT columns FROM relation` with the `clauses` after it. No columns stand for all.
Status SelectRows(Database& database, const Relation& relation, std::optional<int> only_column,
                  const std::string& clauses, UnfitRule& unfit, const RowSink::Consumer& consume);

/// The rows that have changed since a position: the late ones, and then those past it.
class Increment {
 public:
  /// Without `merges`, the table would store a row twice, so none is read twice.
  static Result<Increment> Make(const Relation& relation, const IngestOptions& options,
                                SourcePosition start, bool merges);

  Status Read(Database& database, UnfitRule& unfit, const RowSink::Consumer& consume);

  const SourcePosition& start() const { return start_; }
  /// These three are for after Read.
  const std::string& position() const { return recent_.position(); }
  std::string detail() const { return merges_ ? recent_.Digest().Encode() : ""; }
  bool was_limited() const { return !last_.empty(); }

 private:
  Increment(const Relation& relation, const PositionType& type, Rank look_back)
      : relation_(&relation), type_(type), look_back_(look_back), recent_(type, look_back) {}

  Result<std::string> Compare(Database& database, const char* comparison,
                              const std::string& value) const;
  Result<std::string> WindowClause(Database& database) const;
  Result<std::string> PastStart(Database& database) const;
  Status ReadLate(Database& database, UnfitRule& unfit, const RowSink::Consumer& consume);
  Status FindLast(Database& database);

  const Relation* relation_;
  PositionType type_;
  Rank look_back_;
  RecentRows recent_;
  int column_ = 0;
  std::optional<int64_t> limit_;
  SourcePosition start_;
  std::string first_;  // The start's position, in our own spelling.
  std::string last_;   // The position at which the limit ends this pull, if it does.
  bool merges_ = true;
};

}  // namespace parka
