#include "format/parquet/footer_gap.h"

#include <cstring>

#include <arrow/buffer.h>

#include "format/parquet/footer.h"
#include "format/parquet/thrift.h"

namespace parka::pq {
namespace {

constexpr int64_t kFirstHeadBytes = int64_t{128} << 10;
constexpr int64_t kFileEndBytes = 8;
constexpr int kKeyValuesField = 5;

struct ValuePlace {
  int64_t length_offset = 0;
  int64_t offset = 0;
  uint64_t length = 0;
};

/// `head` may end anywhere.
std::optional<ValuePlace> FindValue(std::string_view head, std::string_view key) {
  ThriftReader in(head);
  std::optional<ValuePlace> place;
  std::string_view last_key;
  const auto offset = [&] { return std::ssize(head) - std::ssize(in.rest()); };
  const auto pair_field = [&](int64_t id, WireType type) {
    if (id == 1) {
      last_key = in.Binary();
    } else if (id == 2 && last_key == key && !place) {
      const int64_t length_offset = offset();
      const uint64_t length = in.Varint();
      if (in.ok()) place = {length_offset, offset(), length};
      in.Bytes(length);
    } else {
      in.Skip(type);
    }
  };
  in.Struct([&](int64_t id, WireType type) {
    if (id == kKeyValuesField) {
      in.List([&](WireType) { in.Struct(pair_field); });
    } else {
      in.Skip(type);
    }
  });
  return place;
}

}  // namespace

Result<std::optional<FooterWithGap>> ReadFooterAround(arrow::io::RandomAccessFile& file,
                                                      std::string_view key) {
  ARROW_ASSIGN_OR_RAISE(const int64_t size, file.GetSize());
  if (size < 2 * kFirstHeadBytes) return std::nullopt;
  ARROW_ASSIGN_OR_RAISE(const auto end, file.ReadAt(size - kFileEndBytes, kFileEndBytes));
  if (end->size() != kFileEndBytes || !std::string_view(*end).ends_with(kMagic)) {
    return std::nullopt;
  }
  uint32_t length = 0;
  std::memcpy(&length, end->data(), sizeof length);
  const int64_t start = size - kFileEndBytes - length;
  for (int64_t bytes = kFirstHeadBytes; start >= 0 && bytes <= length / 2; bytes *= 4) {
    ARROW_ASSIGN_OR_RAISE(const auto head, file.ReadAt(start, bytes));
    const std::optional<ValuePlace> place = FindValue(std::string_view(*head), key);
    if (!place) continue;
    if (place->length > static_cast<uint64_t>(length - place->offset)) break;
    FooterWithGap footer{std::string(std::string_view(*head).substr(0, place->length_offset)),
                         {start + place->offset, static_cast<int64_t>(place->length)}};
    const int64_t resumed = footer.gap.offset + footer.gap.length;
    ARROW_ASSIGN_OR_RAISE(const auto tail, file.ReadAt(resumed, start + length - resumed));
    footer.file_end += '\0';
    footer.file_end += std::string_view(*tail);
    const auto shorter = static_cast<uint32_t>(footer.file_end.size());
    footer.file_end.append(reinterpret_cast<const char*>(&shorter), sizeof shorter);
    footer.file_end += kMagic;
    return footer;
  }
  return std::nullopt;
}

}  // namespace parka::pq
