#include "faults/scenarios.h"

#include <algorithm>

#include "support/testing.h"

namespace parka::testing {
namespace {

const Edits kFirstLoad = {{"a", "1", 1}, {"a", "2", 1}, {"a", "3", 1}, {"b", "1", 1}};
/// An update, a delete, an insert, and a new nested partition.
const Edits kMixed = {{"a", "1", 50}, {"a", "2", 50, true}, {"b", "2", 50}, {"c/d", "1", 50}};

Edits UpdateAt(int64_t ts) { return {{"a", "1", ts}}; }

/// Prepares a table by writing to it, and keeps the model in step.
class Preparation {
 public:
  Preparation(std::string name, TableKind kind, HoodieOptions hoodie = {})
      : scenario_{std::move(name), OptionsFor(kind, std::move(hoodie))} {}

  Table Open() {
    return OpenOn(*std::make_shared<SimulatedProcess>(scenario_.disk), scenario_.options, ++seed_);
  }
  const Contents& contents() const { return contents_; }

  WriteResult Write(const Edits& edits, Operation operation = Operation::kUpsert) {
    contents_ = Applied(contents_, edits);
    return Must(WriteEdits(Open(), edits, operation));
  }

  /// Runs `operation` in a process that dies just before it would commit.
  void KillBeforeCommit(const std::function<Status(const Table&)>& operation) {
    const auto process = std::make_shared<SimulatedProcess>(scenario_.disk);
    process->on_call = [](const IoCall& call) {
      const bool staged = call.verb == "close" && call.path.ends_with(".parka-commit");
      return staged ? Injection::kKill : Injection::kNone;
    };
    EXPECT_THAT(operation(OpenOn(*process, scenario_.options, ++seed_)),
                Fails(ErrorKind::kStorage, "injected"));
  }

  /// The actions of upkeep that a write would set off now.
  std::vector<std::string> UpkeepAfter(const Edits& edits) const {
    SimulatedDisk copy = scenario_.disk;
    const Table table = OpenOn(*std::make_shared<SimulatedProcess>(copy), scenario_.options, 0);
    std::vector<std::string> actions;
    for (const UpkeepResult& result : Must(WriteEdits(table, edits)).upkeep) {
      actions.push_back(result.action);
    }
    return actions;
  }

  /// `later` are the states that the operation passes through, if it changes any row.
  Scenario Then(std::function<Status(const Table&)> operation, std::vector<Contents> later = {},
                bool resumes = false) {
    scenario_.disk.SyncEverything();
    scenario_.operation = std::move(operation);
    scenario_.states = std::move(later);
    scenario_.states.insert(scenario_.states.begin(), contents_);
    scenario_.resumes = resumes;
    return scenario_;
  }

  Scenario ThenUpsert(const Edits& edits) {
    return Then([edits](const Table& table) { return WriteEdits(table, edits).status(); },
                {Applied(contents_, edits)});
  }

 private:
  Scenario scenario_;
  Contents contents_;
  uint64_t seed_ = 100;
};

Scenario Upsert(TableKind kind) {
  Preparation table("upsert", kind);
  table.Write(kFirstLoad);
  return table.ThenUpsert(kMixed);
}

Scenario Overwrite(TableKind kind, HoodieOptions hoodie = {}) {
  Preparation table("overwrite", kind, std::move(hoodie));
  table.Write(kFirstLoad);
  const Edits rows = {{"a", "9", 2}};
  return table.Then(
      [rows](const Table& on) { return WriteEdits(on, rows, Operation::kOverwriteTable).status(); },
      {Applied({}, rows)});
}

Scenario WriteAfterAKill(TableKind kind) {
  Preparation table("write after a kill", kind);
  table.Write(kFirstLoad);
  table.KillBeforeCommit([](const Table& on) { return WriteEdits(on, kMixed).status(); });
  return table.ThenUpsert(UpdateAt(2));
}

Scenario WriteThatSetsOff(const std::string& action, TableKind kind) {
  Preparation table("write and " + action, kind, BusyUpkeep());
  table.Write(kFirstLoad);
  for (int64_t ts = 2; ts < 20; ++ts) {
    if (std::ranges::count(table.UpkeepAfter(UpdateAt(ts)), action) > 0) {
      return table.ThenUpsert(UpdateAt(ts));
    }
    table.Write(UpdateAt(ts));
  }
  throw std::runtime_error("no write set off " + action);
}

Scenario Cluster(TableKind kind) {
  Preparation table("cluster", kind);
  table.Write({{"a", "1", 1}, {"a", "2", 1}});
  table.Write({{"a", "3", 1}}, Operation::kBulkInsert);
  table.Write(UpdateAt(2));
  return table.Then([](const Table& on) { return on.Cluster().status(); });
}

Scenario CompactAfterAKill(TableKind kind) {
  Preparation table("compact after a kill", kind);
  table.Write(kFirstLoad);
  table.Write(UpdateAt(2));
  const auto compact = [](const Table& on) { return on.Compact().status(); };
  table.KillBeforeCommit(compact);
  table.Write(UpdateAt(3));
  return table.Then(compact);
}

Scenario RollBackLastCommit(TableKind kind) {
  Preparation table("roll back the last commit", kind);
  table.Write(kFirstLoad);
  const Contents earlier = table.contents();
  const std::string last = table.Write(kMixed).instant;
  return table.Then([last](const Table& on) { return on.Rollback(last).status(); }, {earlier},
                    /*resumes=*/true);
}

Scenario Restore(TableKind kind) {
  Preparation table("restore", kind);
  table.Write(kFirstLoad);
  Must(table.Open().Savepoint());
  const Contents saved = table.contents();
  table.Write(UpdateAt(2));
  if (kind.type == TableType::kMergeOnRead) Must(table.Open().Compact());
  const Contents between = table.contents();
  table.Write(UpdateAt(3));
  return table.Then([](const Table& on) { return on.Restore().status(); }, {between, saved},
                    /*resumes=*/true);
}

/// With an archive, logs or a replaced group, a savepoint, and a metadata table if `kind` has one.
Scenario ChangeVersion(TableKind kind, int version, bool repeated) {
  Preparation table(fmt::format("{} to version {}", kind.Name(), version), kind, BusyUpkeep());
  table.Write(kFirstLoad);
  for (int64_t ts = 2; ts < 7; ++ts) table.Write(UpdateAt(ts));
  Must(table.Open().Savepoint());
  Scenario scenario = table.Then([=](const Table& on) {
    return (version > kind.version ? on.Upgrade(version) : on.Downgrade(version)).status();
  });
  scenario.options.table_version.reset();
  std::erase_if(scenario.options.hoodie,
                [](const auto& option) { return option.first.ends_with(".enable"); });
  if (!repeated) return scenario;
  const std::vector<TimelineEntry> before = Must(table.Open().Timeline({.with_archived = true}));
  EXPECT_TRUE(before.front().archived);
  scenario.check_repeated = [=](const Table& on) -> Status {
    ARROW_ASSIGN_OR_RAISE(TableInfo info, on.Info());
    ARROW_ASSIGN_OR_RAISE(const auto after, on.Timeline({.with_archived = true}));
    const bool has_metadata = !info.properties["hoodie.table.metadata.partitions"].empty();
    const bool is_whole =
        std::ranges::includes(after, before, {}, &TimelineEntry::instant, &TimelineEntry::instant);
    if (info.table_version == version && is_whole && has_metadata == kind.with_metadata_table) {
      return Status::OK();
    }
    return Internal("version {}, whole {}, metadata {}", info.table_version, is_whole,
                    has_metadata);
  };
  return scenario;
}

Scenario BuildBuckets(TableKind kind, const std::string& index) {
  Preparation table("build " + index, kind);
  table.Write(kFirstLoad);
  Scenario scenario = table.Then([](const Table& on) { return on.BuildIndex().status(); });
  scenario.options.index = index;
  scenario.options.hoodie["hoodie.bucket.index.num.buckets"] = "2";
  scenario.check_repeated = [](const Table& on) { return CheckSettled(on); };
  return scenario;
}

Scenario SplitBuckets() {
  Preparation table("split buckets", {TableType::kMergeOnRead, 6},
                    {{"hoodie.index.type", "consistent-bucket"},
                     {"hoodie.bucket.index.num.buckets", "1"},
                     {"hoodie.parquet.max.file.size", "1000"}});
  table.Write(kFirstLoad);
  return table.Then([](const Table& on) { return on.Cluster().status(); });
}

}  // namespace

std::vector<Scenario> ReshapingScenarios() {
  using enum TableType;
  return {ChangeVersion({kMergeOnRead, 6, true}, 9, /*repeated=*/true),
          ChangeVersion({kMergeOnRead, 9}, 6, /*repeated=*/true),
          ChangeVersion({kCopyOnWrite, 5}, 8, /*repeated=*/false),
          ChangeVersion({kMergeOnRead, 8}, 5, /*repeated=*/false),
          BuildBuckets({kCopyOnWrite, 6}, "bucket"),
          BuildBuckets({kMergeOnRead, 9}, "consistent-bucket"),
          SplitBuckets(),
          Overwrite({kMergeOnRead, 9}, {{"hoodie.index.type", "consistent-bucket"},
                                        {"hoodie.bucket.index.num.buckets", "2"}})};
}

std::vector<Scenario> ScenariosFor(TableKind kind) {
  std::vector<Scenario> scenarios = {Upsert(kind),
                                     WriteThatSetsOff("archive", kind),
                                     Preparation("first write", kind).ThenUpsert(UpdateAt(1)),
                                     Overwrite(kind),
                                     WriteAfterAKill(kind),
                                     Cluster(kind),
                                     RollBackLastCommit(kind),
                                     Restore(kind)};
  if (kind.type == TableType::kMergeOnRead) {
    scenarios.push_back(WriteThatSetsOff("clean", kind));
    scenarios.push_back(CompactAfterAKill(kind));
  }
  return scenarios;
}

}  // namespace parka::testing
