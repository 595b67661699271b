#include "sources/encoding.h"

#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <optional>
#include <string_view>

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/utf8.h>

#include "base/text.h"

namespace parka {
namespace {

using namespace std::string_view_literals;

constexpr int64_t kEncodingStep = 256 << 10;

bool IsAscii(char byte) { return static_cast<unsigned char>(byte) < 0x80; }
bool IsContinuation(char byte) { return (byte & 0xC0) == 0x80; }

Result<std::string> ReadStep(arrow::io::RandomAccessFile& file, int64_t offset) {
  ARROW_ASSIGN_OR_RAISE(const BufferPtr bytes, file.ReadAt(offset, kEncodingStep));
  return bytes->ToString();
}

struct Utf8Check {
  std::optional<int64_t> first_fault;
  bool has_valid_letters = false;  ///< Whether a valid non-ASCII character comes before it.
};

Result<Utf8Check> CheckUtf8(arrow::io::RandomAccessFile& file) {
  arrow::util::InitializeUTF8();
  Utf8Check check;
  for (int64_t offset = 0;;) {
    ARROW_ASSIGN_OR_RAISE(const BufferPtr bytes, file.ReadAt(offset, kEncodingStep));
    std::string_view text(*bytes);
    if (text.empty()) return check;
    if (bytes->size() == kEncodingStep) {  // The last character may go on in the next step.
      for (int i = 0; i < 3 && IsContinuation(text.back()); ++i) text.remove_suffix(1);
      text.remove_suffix(1);
    }
    if (arrow::util::ValidateUTF8(text)) {
      check.has_valid_letters = check.has_valid_letters || !std::ranges::all_of(text, IsAscii);
      offset += std::ssize(text);
      continue;
    }
    for (size_t start = 0, end = 0; start < text.size(); start = end) {
      end = std::find_if(text.begin() + start + 1, text.end(), IsAscii) - text.begin();
      if (!arrow::util::ValidateUTF8(text.substr(start, end - start))) {
        check.first_fault = offset + start + (IsAscii(text[start]) ? 1 : 0);
        return check;
      }
      check.has_valid_letters = check.has_valid_letters || end - start > 1;
    }
  }
}

/// The encoding that a byte-order mark names, or that the zeros of ASCII letters give away.
std::string_view WideEncoding(std::string_view head) {
  if (head.starts_with("\xFF\xFE\0\0"sv)) return "UTF-32LE";
  if (head.starts_with("\0\0\xFE\xFF"sv)) return "UTF-32BE";
  if (head.starts_with("\xFF\xFE")) return "UTF-16LE";
  if (head.starts_with("\xFE\xFF")) return "UTF-16BE";
  if (head.size() < 4) return {};
  if (head[0] != 0 && head[1] == 0 && head[2] != 0 && head[3] == 0) return "UTF-16LE";
  if (head[0] == 0 && head[1] != 0 && head[2] == 0 && head[3] != 0) return "UTF-16BE";
  return {};
}

/// Western text has its accents and signs one or two at a time, and no sign inside a word. Polish
/// or Russian in their own code pages do not read so.
bool ReadsAsWestern(std::string_view text) {
  constexpr std::string_view kRare =
      "\x81\x8D\x8F\x90\x9D\x9F\xA1\xA3\xA5\xAF\xB1\xB3\xB9\xBC\xBE\xBF\xF0\xFD\xFE";
  const auto is_letter = [&](size_t i) {
    return i < text.size() && std::isalpha(static_cast<unsigned char>(text[i])) != 0;
  };
  size_t accents = 0;
  size_t in_pairs = 0;
  for (size_t i = 0, run = 0; i < text.size(); ++i) {
    run = IsAscii(text[i]) ? 0 : run + 1;
    if (run == 0) continue;
    const bool in_word = is_letter(i - 1) && is_letter(i + 1);
    if (run > 3 || (in_word && kRare.find(text[i]) != std::string_view::npos)) return false;
    ++accents;
    const bool stands_alone = !is_letter(i - 2) && !is_letter(i + 1);
    if (run == 2 && stands_alone) in_pairs += 2;
  }
  return in_pairs * 2 < accents;
}

/// Simplified Chinese is pairs of high bytes, nearly all from the rows of common characters. Korean
/// keeps to the first half of those rows, and Japanese needs the rows of kana.
bool ReadsAsChinese(std::string_view text) {
  size_t characters = 0;
  size_t common = 0;
  bool past_hangul = false;
  for (size_t i = 0; i + 1 < text.size(); ++i) {
    if (IsAscii(text[i])) continue;
    const auto lead = static_cast<unsigned char>(text[i]);
    const auto trail = static_cast<unsigned char>(text[++i]);
    ++characters;
    if (trail >= 0xA1 && ((lead >= 0xB0 && lead <= 0xD7) || lead == 0xA1 || lead == 0xA3)) ++common;
    past_hangul = past_hangul || (lead > 0xC8 && lead <= 0xD7);
  }
  return past_hangul && common * 10 >= characters * 9;
}

Result<SeekableFile> Transcoded(arrow::io::RandomAccessFile& file, const std::string& encoding) {
  iconv_t opened = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<intptr_t>(opened) == -1) {
    return BadUsage("unknown encoding {}; `iconv --list` prints the known ones", Quoted(encoding));
  }
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
  ARROW_ASSIGN_OR_RAISE(ScratchFile copy, ScratchFile::Make());
  std::string converted(4 * kEncodingStep, '\0');
  for (int64_t offset = 0;;) {
    ARROW_ASSIGN_OR_RAISE(std::string text, ReadStep(file, offset));
    char* in = text.data();
    char* out = converted.data();
    size_t in_left = text.size();
    size_t out_left = converted.size();
    iconv(opened, text.empty() ? nullptr : &in, &in_left, &out, &out_left);
    ARROW_RETURN_NOT_OK(copy.Append({converted.data(), converted.size() - out_left}));
    if (text.empty()) return copy.Finish();
    if (in_left == text.size()) {
      ARROW_ASSIGN_OR_RAISE(const SeekableFile good, copy.Finish());
      return BadInput("line {}: the text is not valid {}; name its encoding with --encoding",
                      LineAt(*good, INT64_MAX), encoding);
    }
    offset += text.size() - in_left;
  }
}

}  // namespace

Result<SeekableFile> AsUtf8(const SeekableFile& file, const std::string& encoding,
                            const std::function<void(const std::string&)>& notice) {
  ARROW_ASSIGN_OR_RAISE(const std::string head, ReadStep(*file, 0));
  // A byte-order mark is surer than a flag, which may be meant for the other files of the write.
  const std::string_view wide = WideEncoding(head);
  if (!wide.empty()) return Transcoded(*file, std::string(wide));
  const bool said_utf8 =
      head.starts_with("\xEF\xBB\xBF") || Lower(encoding) == "utf-8" || Lower(encoding) == "utf8";
  if (!said_utf8 && !encoding.empty()) return Transcoded(*file, encoding);

  ARROW_ASSIGN_OR_RAISE(const Utf8Check check, CheckUtf8(*file));
  if (!check.first_fault) return file;
  if (head.find('\0') != std::string::npos) {
    return BadInput("the file is neither text nor Parquet nor Arrow");
  }
  if (!said_utf8) {
    ARROW_ASSIGN_OR_RAISE(const std::string sample,
                          ReadStep(*file, std::max<int64_t>(*check.first_fault - 2, 0)));
    const bool western = !check.has_valid_letters && ReadsAsWestern(sample) &&
                         *check.first_fault + 1 < file->GetSize().ValueOr(0);
    const std::string_view from_fault =
        std::string_view(sample).substr(std::min<int64_t>(*check.first_fault, 2));
    if (western || ReadsAsChinese(from_fault)) {
      const std::string likely = western ? "windows-1252" : "gbk";
      Result<SeekableFile> text = Transcoded(*file, likely);
      if (text.ok()) notice(fmt::format("not UTF-8; read as {}, which --encoding changes", likely));
      return text;
    }
  }
  return BadInput(
      "line {}: the text is not UTF-8; name its encoding, as in --encoding windows-1252 "
      "or --encoding gbk",
      LineAt(*file, *check.first_fault));
}

int64_t CountLineEnds(std::string_view text, char next) {
  int64_t count = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char after = i + 1 < text.size() ? text[i + 1] : next;
    if (text[i] == '\n' || (text[i] == '\r' && after != '\n')) ++count;
  }
  return count;
}

int64_t LineAt(arrow::io::RandomAccessFile& file, int64_t offset) {
  int64_t line = 1;
  for (int64_t start = 0; start < offset; start += kEncodingStep) {
    const int64_t size = std::min(kEncodingStep, offset - start);
    const BufferPtr bytes = file.ReadAt(start, size + 1).ValueOr(nullptr);
    if (bytes == nullptr || bytes->size() == 0) break;
    const std::string_view text(*bytes);
    line += CountLineEnds(text.substr(0, size), std::ssize(text) > size ? text.back() : '\0');
  }
  return line;
}

}  // namespace parka
