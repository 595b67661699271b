#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace parka {

/// The pieces between separators, trimmed of blanks. Empty pieces are left out.
std::vector<std::string> SplitList(std::string_view text, char separator = ',');
std::string Join(std::span<const std::string> pieces, std::string_view separator = ",");
std::string_view Trim(std::string_view text);

/// These two change ASCII letters only.
std::string Lower(std::string_view text);
std::string Upper(std::string_view text);

/// The whole text as a decimal integer, or nothing.
std::optional<int64_t> ParseInteger(std::string_view text);

/// Seconds for `90`, `500ms`, `10s`, `5m`, `2h` or `1d`.
std::optional<double> ParseSeconds(std::string_view text);

/// `a/b`, or the other one if either is empty.
std::string JoinPath(std::string_view first, std::string_view second);
/// What stands before and after the last slash.
std::string_view ParentPath(std::string_view path);
std::string_view FileName(std::string_view path);

/// The candidate that `word` is most likely a misspelling of, or empty if none is close.
std::string Closest(std::string_view word, std::span<const std::string> candidates);

/// A user's value for a message: in quotes, control characters escaped, and cut if it is long.
std::string Quoted(std::string_view value);

}  // namespace parka
