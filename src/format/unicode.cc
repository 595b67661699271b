#include "format/unicode.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include <arrow/util/utf8.h>

namespace parka {
namespace {

constexpr char32_t kHighSurrogates = 0xD800;
constexpr char32_t kLowSurrogates = 0xDC00;
constexpr char32_t kPastSurrogates = 0xE000;
constexpr char32_t kFirstPaired = 0x10000;

bool IsSurrogate(char32_t unit) { return unit >= kHighSurrogates && unit < kPastSurrogates; }
bool IsLowSurrogate(char32_t unit) { return unit >= kLowSurrogates && unit < kPastSurrogates; }

/// Removes the first character of `text`, or one byte if that is malformed.
std::optional<char32_t> TakeCodePoint(std::string_view& text) {
  const auto lead = static_cast<uint8_t>(text.front());
  text.remove_prefix(1);
  if (lead < 0x80) return lead;
  if (lead < 0xC0 || lead > 0xF4) return std::nullopt;
  const size_t followers = lead >= 0xF0 ? 3 : lead >= 0xE0 ? 2 : 1;
  if (text.size() < followers) return std::nullopt;
  char32_t point = lead & (0x3F >> followers);
  for (const char follower : text.substr(0, followers)) {
    if ((follower & 0xC0) != 0x80) return std::nullopt;
    point = point << 6 | (follower & 0x3F);
  }
  constexpr std::array<char32_t, 4> kLeast = {0, 0x80, 0x800, kFirstPaired};
  if (point < kLeast[followers] || point > 0x10FFFF || IsSurrogate(point)) return std::nullopt;
  text.remove_prefix(followers);
  return point;
}

void AppendCodePoint(char32_t point, std::string& out) {
  const int followers = point >= kFirstPaired ? 3 : point >= 0x800 ? 2 : point >= 0x80 ? 1 : 0;
  constexpr std::array<char32_t, 4> kLeads = {0, 0xC0, 0xE0, 0xF0};
  out += static_cast<char>(kLeads[followers] | point >> (6 * followers));
  for (int shift = 6 * (followers - 1); shift >= 0; shift -= 6) {
    out += static_cast<char>(0x80 | (point >> shift & 0x3F));
  }
}

/// The first and last letters of runs that every Java release counts as letters, and so takes in an
/// Avro name: Latin, Greek, Cyrillic, Armenian, Hebrew, Arabic, Thai, Georgian, kana, Han, Hangul.
constexpr std::u16string_view kLetterRuns =
    u"AZaz__\u00C0\u00D6\u00D8\u00F6\u00F8\u02C1\u1E00\u1EFF"
    u"\u0386\u0386\u0388\u038A\u038C\u038C\u038E\u03A1\u03A3\u03F5\u0400\u0481\u048A\u0527"
    u"\u0531\u0556\u0561\u0587\u05D0\u05EA\u0620\u064A\u0671\u06D3\u0E01\u0E30\u10D0\u10FA"
    u"\u3005\u3006\u3041\u3096\u30A1\u30FA\u30FC\u30FF\u3400\u4DB5\u4E00\u9FCC\uAC00\uD7A3";

bool IsNameLetter(char16_t unit) {
  for (size_t run = 0; run < kLetterRuns.size(); run += 2) {
    if (unit >= kLetterRuns[run] && unit <= kLetterRuns[run + 1]) return true;
  }
  return false;
}

}  // namespace

bool IsAvroName(std::string_view name) {
  const std::u16string units = ToUtf16(name);
  return !units.empty() && IsNameLetter(units.front()) &&
         std::ranges::all_of(units, [](char16_t unit) {
           return IsNameLetter(unit) || (unit >= u'0' && unit <= u'9');
         });
}

bool IsUtf8(std::string_view bytes) {
  arrow::util::InitializeUTF8();
  return arrow::util::ValidateUTF8(bytes);
}

std::u16string ToUtf16(std::string_view utf8) {
  std::u16string units;
  units.reserve(utf8.size());
  while (!utf8.empty()) {
    const char32_t point = TakeCodePoint(utf8).value_or(0xFFFD);
    if (point < kFirstPaired) {
      units += static_cast<char16_t>(point);
    } else {
      units += static_cast<char16_t>(kHighSurrogates + ((point - kFirstPaired) >> 10));
      units += static_cast<char16_t>(kLowSurrogates + (point & 0x3FF));
    }
  }
  return units;
}

std::string ToUtf8(std::u16string_view units) {
  std::string utf8;
  utf8.reserve(units.size());
  for (size_t i = 0; i < units.size(); ++i) {
    char32_t point = units[i];
    if (IsSurrogate(point)) {
      if (!IsLowSurrogate(point) && i + 1 < units.size() && IsLowSurrogate(units[i + 1])) {
        point = kFirstPaired + ((point - kHighSurrogates) << 10) + (units[++i] - kLowSurrogates);
      } else {
        point = '?';
      }
    }
    AppendCodePoint(point, utf8);
  }
  return utf8;
}

}  // namespace parka
