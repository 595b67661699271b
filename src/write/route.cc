#include "write/route.h"

#include <algorithm>

#include <arrow/api.h>
#include <xxhash.h>

#include "base/text.h"
#include "index/choice.h"
#include "write/key_shards.h"

namespace parka {
namespace {

/// Turns one partition's placement into tasks.
class PartitionRouter {
 public:
  PartitionRouter(const LiveGroups& groups, std::shared_ptr<const Spool> spool, IndexKind kind,
                  const std::string& partition, Placement& placement, Share share)
      : groups_(groups),
        table_(groups.table()),
        spool_(std::move(spool)),
        bucketed_(IsBucketed(kind)),
        merge_on_read_(table_.type == TableType::kMergeOnRead),
        partition_(partition),
        placement_(placement),
        share_(share) {}

  Result<Route> Run() {
    ARROW_RETURN_NOT_OK(ForEachUnsearched([&](Destination& each) { return FindRevivals(each); }));
    if (!placement_.inserts.empty() && share_.tops_up) ARROW_RETURN_NOT_OK(TopUpSmallFile());
    ARROW_RETURN_NOT_OK(ForEachUnsearched(
        [&](Destination& each) { return Rewrites(each) ? FindPositions(each) : Status::OK(); }));
    ARROW_RETURN_NOT_OK(OrderUpdates());
    Route route;
    for (auto& [file_id, destination] : placement_.destinations) {
      if (destination.updates.empty() && destination.inserts.empty()) continue;
      ARROW_RETURN_NOT_OK(AddTask(file_id, destination, route));
    }
    if (!placement_.inserts.empty()) {
      route.tasks.push_back({.kind = TaskKind::kCreate, .partition = partition_});
      route.rows.push_back({.spool = spool_, .inserts = std::move(placement_.inserts)});
    }
    return route;
  }

 private:
  Status ForEachUnsearched(const std::function<Status(Destination&)>& body) {
    std::vector<Destination*> unsearched;
    for (auto& [file_id, destination] : placement_.destinations) {
      if (!destination.searched && !destination.updates.empty()) unsearched.push_back(&destination);
    }
    return table_.context.workers->ForEach(unsearched.size(),
                                           [&](size_t i) { return body(*unsearched[i]); });
  }

  /// Shows the keys of the updates, with the row of each.
  using UpdateVisitor = std::function<Status(const WantedKeys& keys, std::span<const RowRef> rows)>;
  Status VisitUpdates(const Destination& destination, const UpdateVisitor& visit) const {
    std::vector<RowRef> rows;
    rows.reserve(destination.updates.size());
    for (const Update& update : destination.updates) rows.push_back(update.row);
    // A key that is stored twice may have been found twice.
    std::ranges::sort(rows);
    rows.erase(std::ranges::unique(rows).begin(), rows.end());
    return ForEachKeyShard(table_.context, *spool_, rows, [&](auto places, auto keys) {
      std::vector<RowRef> shard;
      shard.reserve(places.size());
      for (const size_t place : places) shard.push_back(rows[place]);
      return visit(WantedKeys(std::move(keys)), shard);
    });
  }

  bool LooksAtOlderRows() const {
    const MergeRule& rule = groups_.context().rule;
    return rule.blends() || !rule.ordering_types().empty();
  }

  Status FindRevivals(Destination& destination) const {
    const FileSlice& slice = destination.group->slice;
    if (slice.logs.empty() || !LooksAtOlderRows()) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(const Changes logged, ReadLoggedKeys(groups_.context(), slice));
    if (std::ranges::none_of(logged.kinds, IsDelete)) return Status::OK();
    return VisitUpdates(destination, [&](const WantedKeys& keys, std::span<const RowRef> rows) {
      for (const KeyMap::Match& match : keys.map().Find(logged.keys())) {
        destination.revives_key |=
            IsDelete(logged.kinds[match.row]) && !IsDelete(KindOfRow(*spool_, rows[match.number]));
      }
      return Status::OK();
    });
  }

  Status FindPositions(Destination& destination) const {
    const FileSlice& slice = destination.group->slice;
    std::vector<Update> found;
    std::vector<RowRef> absent;
    ARROW_RETURN_NOT_OK(VisitUpdates(
        destination, [&](const WantedKeys& keys, std::span<const RowRef> rows) -> Status {
          ARROW_ASSIGN_OR_RAISE(const auto hits, FindInSlice(groups_.context(), slice, keys));
          std::vector<bool> has_hit(rows.size());
          for (const KeyHit& hit : hits) {
            has_hit[hit.key] = true;
            found.push_back({rows[hit.key], hit.position});
          }
          for (size_t i = 0; i < rows.size(); ++i) {
            if (!has_hit[i] && !IsDelete(KindOfRow(*spool_, rows[i]))) absent.push_back(rows[i]);
          }
          return Status::OK();
        }));
    if (!bucketed_ && !absent.empty()) {
      return Corrupt(
          "record_index puts the key {} in {}, which lacks it; `parka index` rebuilds it",
          Quoted(KeyOf(*spool_, absent.front())), JoinPath(partition_, slice.file_id));
    }
    destination.updates = std::move(found);
    destination.inserts.insert(destination.inserts.end(), absent.begin(), absent.end());
    return Status::OK();
  }

  /// Whether a destination gets a new base file. Hudi would merge an upsert that follows a logged
  /// delete with the deleted row, so such a slice is rewritten too.
  bool Rewrites(const Destination& destination) const {
    if (!destination.inserts.empty()) return true;
    if (!merge_on_read_) return !destination.updates.empty();
    return destination.revives_key && LooksAtOlderRows() && !destination.group->compacting;
  }

  /// Gives the inserts to a small file: one that is rewritten anyway, or else the smallest.
  Status TopUpSmallFile() {
    const int64_t limit = std::min(table_.settings.Count(Option::kSmallFileLimit),
                                   table_.settings.Count(Option::kMaxFileSize) / 6 * 5);
    int64_t insert_bytes = 0;
    for (const RowRef row : placement_.inserts) insert_bytes += spool_->RowBytes(row);
    Destination* best = nullptr;
    int64_t least_cost = 0;
    ARROW_ASSIGN_OR_RAISE(const std::span<const LiveGroup> live, groups_.In(partition_));
    for (const LiveGroup& group : live) {
      if (group.compacting || !group.pending_clustering.empty()) continue;
      if (group.slice.size() >= limit) continue;
      if (OwnerOf(partition_, group.slice.file_id, share_.count) != share_.index) continue;
      Destination& destination = placement_.destinations[group.slice.file_id];
      destination.group = &group;
      const int64_t cost = Rewrites(destination) ? 0 : group.slice.size();
      // Merge-on-read is chosen for cheap commits: a file that takes logs is rewritten only while
      // that costs little.
      const bool takes_logs = !group.slice.logs.empty() || !destination.updates.empty();
      if (merge_on_read_ && takes_logs && cost > std::max(limit / 4, insert_bytes)) continue;
      if (best == nullptr || cost < least_cost)
        std::tie(best, least_cost) = std::pair(&destination, cost);
    }
    if (best != nullptr) best->inserts = std::exchange(placement_.inserts, {});
    return Status::OK();
  }

  Status OrderUpdates() {
    std::vector<Destination*> updated;
    for (auto& [file_id, destination] : placement_.destinations) {
      if (destination.updates.size() > 1) updated.push_back(&destination);
    }
    return table_.context.workers->ForEach(updated.size(), [&](size_t i) {
      std::vector<Update>& updates = updated[i]->updates;
      if (!Rewrites(*updated[i])) {
        // A log takes a key once, however often it is stored.
        std::ranges::sort(updates, {}, &Update::row);
        updates.erase(std::ranges::unique(updates, {}, &Update::row).begin(), updates.end());
      } else if (!std::ranges::is_sorted(updates, {}, &Update::position)) {
        std::ranges::sort(updates, {}, &Update::position);
      }
      return Status::OK();
    });
  }

  Status AddTask(const std::string& file_id, Destination& destination, Route& route) {
    WriteTask task{.partition = partition_, .fills_one_group = bucketed_};
    std::vector<Update>& updates = destination.updates;
    if (destination.group == nullptr) {
      task.new_file_prefix = PrefixOfNewFileId(file_id);
      // A rival must not start the same bucket under another id, nor end the ring that names it.
      route.assumptions.unchanged_partitions.insert(partition_);
    } else if (!destination.group->pending_clustering.empty()) {
      return Conflict(
          "the pending clustering {} holds the file group {}; `parka cluster` finishes it",
          destination.group->pending_clustering, JoinPath(partition_, file_id));
    } else {
      task.kind = Rewrites(destination) ? TaskKind::kRewrite : TaskKind::kAppend;
      task.slices = {destination.group->slice};
    }
    TaskRows rows{.spool = spool_, .inserts = std::move(destination.inserts)};
    rows.updates.reserve(updates.size());
    rows.positions.reserve(updates.size());
    for (const Update& update : std::exchange(updates, {})) {
      rows.updates.push_back(update.row);
      rows.positions.push_back(update.position);
    }
    route.tasks.push_back(std::move(task));
    route.rows.push_back(std::move(rows));
    return Status::OK();
  }

  const LiveGroups& groups_;
  const TableState& table_;
  std::shared_ptr<const Spool> spool_;
  bool bucketed_;
  bool merge_on_read_;
  const std::string& partition_;
  Placement& placement_;
  Share share_;
};

/// One whose first group this worker owns, and so can top up next time.
std::string OwnFilePrefix(const TableState& table, const std::string& partition, Share share) {
  while (true) {
    std::string prefix = table.context.ids->NextUuid();
    if (OwnerOf(partition, prefix + "-0", share.count) == share.index) return prefix;
  }
}

}  // namespace

int OwnerOf(const std::string& partition, const std::string& file_id, int count) {
  return static_cast<int>(XXH3_64bits_withSeed(file_id.data(), file_id.size(),
                                               XXH3_64bits(partition.data(), partition.size())) %
                          count);
}

Result<std::unique_ptr<LiveGroups>> GroupsToWrite(const TaskContext& context, Operation operation) {
  const TableState& table = context.table;
  ARROW_ASSIGN_OR_RAISE(const IndexKind kind, IndexKindOf(table));
  const bool adds_to_groups =
      operation == Operation::kInsert || (operation == Operation::kBulkInsert && IsBucketed(kind));
  std::optional<FileView> view;
  if (table.exists && (MergesByKey(table, kind, operation) || adds_to_groups)) {
    ARROW_ASSIGN_OR_RAISE(view, FileView::Load(table));
  }
  return std::make_unique<LiveGroups>(SliceContext{table, context.schema, context.rule},
                                      std::move(view));
}

Result<Route> RouteRows(const TaskContext& context, Intake& intake, Operation operation,
                        const std::string& instant) {
  ARROW_ASSIGN_OR_RAISE(const IndexKind kind, IndexKindOf(context.table));
  ARROW_ASSIGN_OR_RAISE(const auto groups, GroupsToWrite(context, operation));
  ARROW_ASSIGN_OR_RAISE(
      Placements placements,
      PlaceRows(*groups, intake, kind, MergesByKey(context.table, kind, operation), instant));
  return RoutePlacements(*groups, intake, placements, operation, instant);
}

Result<Route> RoutePlacements(const LiveGroups& groups, Intake& intake, Placements& placements,
                              Operation operation, const std::string& instant, Share share) {
  const TableState& table = groups.table();
  ARROW_ASSIGN_OR_RAISE(const IndexKind kind, IndexKindOf(table));
  const bool looks_up = MergesByKey(table, kind, operation);
  Route route;
  std::vector<Placements::value_type*> partitions;
  for (auto& entry : placements) {
    partitions.push_back(&entry);
    if (!looks_up || entry.second.inserts.empty()) continue;
    route.assumptions.no_new_keys_in.insert(entry.first);
    route.assumptions.keys_are_global = IsGlobal(kind);
  }
  std::vector<Route> parts(partitions.size());
  ARROW_RETURN_NOT_OK(table.context.workers->ForEach(partitions.size(), [&](size_t i) {
    PartitionRouter router(groups, intake.spool, kind, partitions[i]->first, partitions[i]->second,
                           share);
    return router.Run().Value(&parts[i]);
  }));
  for (Route& part : parts) {
    route.assumptions.unchanged_partitions.merge(part.assumptions.unchanged_partitions);
    std::ranges::move(part.rows, std::back_inserter(route.rows));
    for (WriteTask& task : part.tasks) {
      task.instant = instant;
      task.number = static_cast<int>(route.tasks.size()) * share.count + share.index;
      if (task.new_file_prefix.empty())
        task.new_file_prefix = OwnFilePrefix(table, task.partition, share);
      task.target_file_size = table.settings.Count(Option::kMaxFileSize);
      route.tasks.push_back(std::move(task));
    }
  }
  std::vector<std::vector<RowRef>*> lists;
  for (TaskRows& rows : route.rows) lists.insert(lists.end(), {&rows.updates, &rows.inserts});
  // The intake stays whole, for the next attempt.
  ARROW_RETURN_NOT_OK(intake.spool->Regroup(*table.context.workers, lists, intake.RowLists()));
  return route;
}

}  // namespace parka
