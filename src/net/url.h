#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace parka {

/// `scheme://authority/path`. As in Hadoop, the path is plain text: `%`, `?` and `#` mean nothing.
struct Url {
  std::string scheme;     ///< In lower case.
  std::string authority;  ///< May be empty.
  std::string path;       ///< Starts with a slash.

  /// `scheme://authority`.
  std::string Origin() const { return scheme + "://" + authority; }
  /// The authority without a user or password.
  std::string Host() const;
  bool IsLoopback() const;
  bool IsLinkLocal() const;
};

/// Nothing if the text does not start with `scheme://`.
std::optional<Url> SplitUrl(std::string_view text);

/// Whether the text is a URL, and not a `file:` one.
bool IsRemotePath(std::string_view text);

/// What follows a URL's authority. Any other path is returned as it is.
std::string_view PathInUrl(std::string_view text);

}  // namespace parka
