// A Snappy stream is its length as a varint, and then elements, told apart by their two low bits:
//
//   0  literal: length - 1 in the upper six bits, or 63 there and then in four bytes; its bytes
//   1  copy of 4 to 11 bytes from under 2,048 back
//   2  copy of 1 to 64 bytes from under 65,536 back
#include "format/parquet/text_snappy.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <tuple>

namespace parka::pq {
namespace {

constexpr size_t kLengthBytes = sizeof(uint32_t);
constexpr size_t kShortestCopy = 4;
constexpr size_t kLongestCopy = 64;
constexpr size_t kFarthestCopy = 65'535;

template <typename Word>
Word LoadWord(const char* at) {
  Word word;
  std::memcpy(&word, at, sizeof word);
  return word;
}

/// How many bytes agree, up to `most`. Eight more than that must be readable.
size_t CommonStart(const char* left, const char* right, size_t most) {
  for (size_t same = 0; same < most; same += sizeof(uint64_t)) {
    const uint64_t differing = LoadWord<uint64_t>(left + same) ^ LoadWord<uint64_t>(right + same);
    if (differing != 0) return std::min(most, same + std::countr_zero(differing) / 8);
  }
  return most;
}

class SnappyOutput {
 public:
  SnappyOutput(char* out, std::string_view input) : next_(out), input_(input) {
    size_t size = input.size();
    for (; size >= 0x80; size >>= 7) Put(size | 0x80);
    Put(size);
  }

  /// Puts the input up to `at` as it is, and then `length` bytes as a copy from `back` before.
  void Copy(size_t at, size_t back, size_t length) {
    LiteralUpTo(at);
    done_ += length;
    if (length < 12 && back < 2048) {
      Put(1 | (length - kShortestCopy) << 2 | back >> 8 << 5);
      Put(back);
      return;
    }
    for (size_t part = 0; length > 0; length -= part) {
      part = std::min(length, kLongestCopy);
      Put(2 | (part - 1) << 2);
      Put(back);
      Put(back >> 8);
    }
  }

  char* Finish() {
    LiteralUpTo(input_.size());
    return next_;
  }

 private:
  void Put(size_t byte) { *next_++ = static_cast<char>(byte); }

  void LiteralUpTo(size_t end) {
    constexpr size_t kShortLiteral = 48;
    const size_t length = end - done_;
    if (length == 0) return;
    if (length <= 60) {
      Put((length - 1) << 2);
    } else {
      const int bytes = (static_cast<int>(std::bit_width(length - 1)) + 7) / 8;
      Put((59 + bytes) << 2);
      for (int i = 0; i < bytes; ++i) Put((length - 1) >> (8 * i));
    }
    // A copy of a fixed size needs no call, and what it puts too much is overwritten.
    if (length <= kShortLiteral && input_.size() - done_ >= kShortLiteral) {
      std::memcpy(next_, input_.data() + done_, kShortLiteral);
    } else {
      std::memcpy(next_, input_.data() + done_, length);
    }
    next_ += length;
    done_ = end;
  }

  char* next_;
  std::string_view input_;
  size_t done_ = 0;
};

}  // namespace

size_t CompressTextStarts(std::string_view page, size_t values_start, char* out) {
  constexpr size_t kCountingBytes = 2;  // In which neighbours of a series mostly differ.
  constexpr size_t kSeriesStart = 12;   // Values that agree this far may be of a series.
  SnappyOutput output(out, page);
  const char* const bytes = page.data();
  // Where the last value was that had this first byte, and these bytes before its counting ones.
  // The second tells apart series whose values alternate, as after a patch.
  std::array<uint32_t, 256> by_start{};
  std::array<uint32_t, 256> by_series{};
  for (size_t at = values_start, size = 0; at < page.size(); at += size) {
    size = kLengthBytes + LoadWord<uint32_t>(bytes + at);
    if (at + size + sizeof(uint64_t) > page.size()) break;
    const auto match_with = [&](uint32_t& slot) {
      const size_t earlier = slot;
      slot = static_cast<uint32_t>(at);
      const size_t back = at - earlier;
      const bool in_reach = back > 0 && back <= kFarthestCopy;
      return std::pair(in_reach ? CommonStart(bytes + earlier, bytes + at, size) : 0, back);
    };
    auto [length, back] = match_with(by_start[static_cast<uint8_t>(bytes[at + kLengthBytes])]);
    if (length >= kSeriesStart) {
      const uint64_t stretch =
          LoadWord<uint64_t>(bytes + at + size - kCountingBytes - 8) +
          31 * LoadWord<uint64_t>(bytes + at + std::min(kSeriesStart, size - kCountingBytes - 8));
      const auto other = match_with(by_series[stretch * 0x9e3779b97f4a7c15 >> 56]);
      if (other.first > length) std::tie(length, back) = other;
    }
    if (length >= kShortestCopy) output.Copy(at, back, length);
  }
  return output.Finish() - out;
}

}  // namespace parka::pq
