#include "format/bloom_filter.h"

#include <algorithm>
#include <cmath>

#include <arrow/util/bitmap_ops.h>

#include "format/base64.h"
#include "format/bytes.h"
#include "format/murmur.h"

namespace parka {
namespace {

constexpr int32_t kFilterVersion = -1;
constexpr char kMurmurHashType = 1;
constexpr size_t kFilterHeaderBytes = 13;
constexpr int32_t kMostHashes = 1024;
// 64 MB as base64, which keeps the footer under the 100 MB that Thrift readers accept.
constexpr double kMostFilterBits = 384e6;

int32_t FilterIntAt(std::string_view bytes, size_t at) {
  return ByteReader(bytes.substr(at)).BigEndian<int32_t>();
}

size_t BytesForBits(int32_t bits) { return (static_cast<size_t>(bits) + 7) / 8; }

}  // namespace

BloomFilter::BloomFilter(int32_t bit_count, int32_t hash_count)
    : hash_count_(hash_count), bit_count_(bit_count) {
  rows_.emplace_back(BytesForBits(bit_count), '\0');
}

BloomFilter BloomFilter::ForKeys(int64_t keys, double error_rate) {
  // Three fifths of the optimal number of hashes costs 7% more bits.
  const double hashes = std::clamp(std::ceil(-std::log2(error_rate) * 0.6), 1.0, 64.0);
  const double bits_per_key = -hashes / std::log1p(-std::pow(error_rate, 1 / hashes));
  const double bits = std::ceil(static_cast<double>(keys) * bits_per_key);
  return {static_cast<int32_t>(std::clamp(bits, 64.0, kMostFilterBits)),
          static_cast<int32_t>(hashes)};
}

Result<BloomFilter> BloomFilter::Parse(std::string_view text, std::string_view type_code) {
  const auto damaged = [] { return Corrupt("the bloom filter is damaged"); };
  const bool dynamic = type_code == "DYNAMIC_V0";
  if (!dynamic && !type_code.empty() && type_code != "SIMPLE") {
    return Unsupported("the bloom filter has the unknown type {}", type_code);
  }
  const std::optional<std::string> decoded = DecodeBase64(text);
  const size_t rows_start = dynamic ? kFilterHeaderBytes + 12 : 0;
  if (!decoded || decoded->size() < rows_start + kFilterHeaderBytes) return damaged();
  const std::string_view bytes = *decoded;
  BloomFilter filter;
  filter.hash_count_ = FilterIntAt(bytes, 4);
  filter.bit_count_ = FilterIntAt(bytes, 9);
  if (FilterIntAt(bytes, 0) != kFilterVersion || bytes[8] != kMurmurHashType ||
      filter.hash_count_ < 1 || filter.hash_count_ > kMostHashes || filter.bit_count_ < 1) {
    return damaged();
  }
  const size_t row_bytes = kFilterHeaderBytes + BytesForBits(filter.bit_count_);
  const int32_t row_count = dynamic ? FilterIntAt(bytes, rows_start - 4) : 1;
  if (row_count < 1 || bytes.size() != rows_start + row_count * row_bytes) return damaged();
  for (size_t at = rows_start; at < bytes.size(); at += row_bytes) {
    const std::string_view row = bytes.substr(at, row_bytes);
    if (!row.starts_with(bytes.substr(0, kFilterHeaderBytes))) return damaged();
    filter.rows_.emplace_back(row.substr(kFilterHeaderBytes));
  }
  return filter;
}

std::string BloomFilter::Serialize() const {
  std::string bytes;
  AppendBigEndian(kFilterVersion, bytes);
  AppendBigEndian(hash_count_, bytes);
  bytes.push_back(kMurmurHashType);
  AppendBigEndian(bit_count_, bytes);
  bytes += rows_.front();
  return EncodeBase64(bytes);
}

template <typename Visit>
void BloomFilter::ForEachBit(std::span<const std::string_view> keys, Visit visit) const {
  // Lemire's remainder by two multiplications.
  const uint64_t inverse = UINT64_MAX / bit_count_ + 1;
  MurmurLanes lanes;
  uint32_t bits[MurmurLanes::kLanes];
  for (size_t first = 0; first < keys.size(); first += MurmurLanes::kLanes) {
    const size_t count = std::min(MurmurLanes::kLanes, keys.size() - first);
    lanes.Load(keys.subspan(first, count));
    for (int32_t hash = 0; hash < hash_count_; ++hash) {
      const std::span<const uint32_t> hashes = lanes.Next();
      for (size_t lane = 0; lane < count; ++lane) {
        const uint64_t magnitude = std::abs(int64_t{static_cast<int32_t>(hashes[lane])});
        bits[lane] = static_cast<__uint128_t>(inverse * magnitude) * uint32_t(bit_count_) >> 64;
      }
      visit(first, std::span<const uint32_t>(bits, count));
    }
  }
}

void BloomFilter::Add(std::span<const std::string_view> keys) {
  ForEachBit(keys, [row = rows_.front().data()](size_t, std::span<const uint32_t> bits) {
    for (const uint32_t bit : bits) row[bit / 8] |= 1 << bit % 8;
  });
}

void BloomFilter::Merge(const BloomFilter& other) {
  std::ranges::transform(rows_.front(), other.rows_.front(), rows_.front().begin(),
                         std::bit_or<>());
}

std::vector<uint32_t> BloomFilter::Probe(std::span<const std::string_view> keys) const {
  std::vector<uint8_t> found(keys.size());
  for (const std::string& row : rows_) {
    std::vector<uint8_t> in_row(keys.size(), 1);
    ForEachBit(keys, [&](size_t key, std::span<const uint32_t> bits) {
      for (const uint32_t bit : bits)
        in_row[key++] &= static_cast<uint8_t>(row[bit / 8]) >> bit % 8;
    });
    std::ranges::transform(found, in_row, found.begin(), std::bit_or<>());
  }
  std::vector<uint32_t> positions;
  for (uint32_t key = 0; key < found.size(); ++key) {
    if (found[key] != 0) positions.push_back(key);
  }
  return positions;
}

bool BloomFilter::HasRoomFor(int64_t more_keys, double error_rate) const {
  if (rows_.size() != 1) return false;
  const auto* bits = reinterpret_cast<const uint8_t*>(rows_.front().data());
  const int64_t set = arrow::internal::CountSetBits(bits, 0, bit_count_);
  const double clear_share = 1 - static_cast<double>(set) / bit_count_;
  const double stays_clear = std::exp(-static_cast<double>(more_keys) * hash_count_ / bit_count_);
  return std::pow(1 - clear_share * stays_clear, hash_count_) <= error_rate;
}

}  // namespace parka
