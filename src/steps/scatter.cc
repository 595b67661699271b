#include "steps/scatter.h"

#include <arrow/api.h>
#include <xxhash.h>

#include "index/bucket_hash.h"

namespace parka {
namespace {

/// Not the hash by which a worker's own maps are keyed, whose entries would then crowd.
uint64_t SpreadHash(std::string_view text) {
  return XXH3_64bits_withSeed(text.data(), text.size(), 0x5eed) >> 8;
}

}  // namespace

Spread SpreadOf(const Settings& settings, IndexKind index, Operation operation) {
  if (index == IndexKind::kBucket) return Spread::kByBucket;
  const bool combines =
      settings.Flag(Option::kCombineBeforeInsert) && settings.Has(Option::kKeyFields);
  return NeedsAssigning(index, operation) || combines ? Spread::kByKey : Spread::kAnywhere;
}

bool NeedsAssigning(IndexKind index, Operation operation) {
  return index == IndexKind::kConsistentBucket ||
         (index != IndexKind::kBucket && LooksUpKeys(operation));
}

Result<std::unique_ptr<RowKeyer>> RowKeyer::Make(SitePtr site, Rejects* rejects) {
  auto keyer = std::make_unique<RowKeyer>();
  keyer->site_ = std::move(site);
  ARROW_ASSIGN_OR_RAISE(KeyedInput keyed, KeyedInput::Make(keyer->site_->context(), nullptr,
                                                           keyer->site_->operation(), rejects));
  keyer->keyed_.emplace(std::move(keyed));
  return keyer;
}

Result<std::vector<KeyedBatch>> RowKeyer::KeyStoredDeletes(const InputBatch& input) const {
  const int64_t count = input.rows->num_rows();
  const arrow::ArrayVector& given = input.rows->columns();
  if (given.size() != 2 || std::ranges::any_of(given, [](const ArrayPtr& each) {
        return each->type_id() != arrow::Type::STRING || each->null_count() > 0;
      })) {
    return BadInput("{}: deletes must be a stored key and a partition path", input.origin);
  }
  RowKeys keys{std::static_pointer_cast<arrow::StringArray>(given[0])};
  std::map<std::string_view, uint32_t> numbers;
  for (const std::optional<std::string_view> path :
       static_cast<const arrow::StringArray&>(*given[1])) {
    const auto [number, is_new] = numbers.try_emplace(*path, numbers.size());
    if (is_new) ARROW_RETURN_NOT_OK(CheckPartitionPath(keys.partitions.emplace_back(*path)));
    keys.partition_of_row.push_back(number->second);
  }
  arrow::ArrayVector columns = {keys.keys,
                                KindsToArray(std::vector(count, ChangeKind::kDeleteAlways))};
  for (const auto& field : site_->schema().data->fields()) {
    ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), arrow::MakeArrayOfNull(field->type(), count));
  }
  return std::vector<KeyedBatch>{
      {arrow::RecordBatch::Make(SpooledSchema(site_->schema()), count, std::move(columns)),
       std::move(keys)}};
}

Operation StreamOperationOf(const Settings& given) {
  const std::string name = given.Text(Option::kStreamOperation);
  if (name == "INSERT") return Operation::kInsert;
  if (name == "BULK_INSERT") return Operation::kBulkInsert;
  return name == "DELETE" ? Operation::kDelete : Operation::kUpsert;
}

void AddStreamIndexDefault(const TableState& table, Operation operation, Settings& given) {
  if (!table.exists && operation == Operation::kUpsert && given.Has(Option::kPartitionFields) &&
      !given.Has(Option::kIndexType) && given.Flag(Option::kGlobalByDefault)) {
    PutIndexKind(IndexKind::kGlobalBloom, given);
  }
}

Status Scatter(const WriteSite& site, const KeyedBatch& keyed, Spread spread, int receivers,
               const PacketSink& sink) {
  if (!keyed.unplaced.empty())
    return Unsupported("a delete with no partition needs a global index here");
  const RowKeys& keys = keyed.keys;
  std::vector<Packet::Place> places;
  std::vector<uint64_t> partition_hashes;
  for (const std::string& path : keys.partitions) {
    places.push_back({path});
    partition_hashes.push_back(SpreadHash(path));
  }
  if (spread == Spread::kAnywhere) receivers = 1;
  const BucketHash hash = spread == Spread::kByBucket ? BucketHash::Of(site.table()) : BucketHash();
  const int64_t buckets = site.table().settings.Count(Option::kBucketCount);
  std::vector<std::vector<int64_t>> rows(receivers);
  std::vector<Packet> packets(receivers);
  for (int64_t row = 0; row < keyed.rows->num_rows(); ++row) {
    const auto place =
        static_cast<int32_t>(keys.partition_of_row.empty() ? 0 : keys.partition_of_row[row]);
    uint64_t number = partition_hashes[place];
    if (receivers > 1 && spread == Spread::kByKey) number = SpreadHash(keys.keys->GetView(row));
    if (receivers > 1 && spread == Spread::kByBucket)
      number += hash.ListHash(keys.keys->GetView(row)) % buckets;
    rows[number % receivers].push_back(row);
    packets[number % receivers].place_of_row.push_back(place);
  }
  for (int receiver = 0; receiver < receivers; ++receiver) {
    if (rows[receiver].empty()) continue;
    Packet& packet = packets[receiver];
    packet.receiver = receiver;
    packet.places = places;
    ARROW_ASSIGN_OR_RAISE(packet.rows, std::ssize(rows[receiver]) == keyed.rows->num_rows()
                                           ? keyed.rows
                                           : TakeRows(keyed.rows, rows[receiver]));
    ARROW_ASSIGN_OR_RAISE(BatchPtr batch, std::move(packet).ToBatch());
    ARROW_RETURN_NOT_OK(sink(std::move(batch)));
  }
  return Status::OK();
}

}  // namespace parka
