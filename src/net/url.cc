#include "net/url.h"

#include <arpa/inet.h>

#include <algorithm>
#include <cstdint>

#include <absl/strings/ascii.h>

#include "base/text.h"

namespace parka {
namespace {

constexpr std::string_view kAfterScheme = "://";

/// The length of the scheme, or 0 if the text is no URL.
size_t SchemeLength(std::string_view text) {
  const size_t end = text.find(kAfterScheme);
  if (end == std::string_view::npos || !absl::ascii_isalpha(text[0])) return 0;
  return std::ranges::all_of(text.substr(0, end), absl::ascii_isalnum) ? end : 0;
}

std::string HostName(const Url& url) {
  const std::string host = Lower(url.Host());
  return host.substr(0, host.starts_with('[') ? host.find(']') + 1 : host.find(':'));
}

/// 0 unless the name is an IPv4 address.
uint32_t AddressOfHost(const std::string& name) {
  in_addr address{};
  return inet_pton(AF_INET, name.c_str(), &address) == 1 ? ntohl(address.s_addr) : 0;
}

}  // namespace

std::string Url::Host() const { return authority.substr(authority.rfind('@') + 1); }

bool Url::IsLoopback() const {
  const std::string name = HostName(*this);
  return name == "localhost" || name == "[::1]" || AddressOfHost(name) >> 24 == 127;
}

bool Url::IsLinkLocal() const {
  const std::string name = HostName(*this);
  return AddressOfHost(name) >> 16 == 0xA9FE || name == "[fd00:ec2::23]" ||
         name == "[fd00:ec2::254]";
}

std::optional<Url> SplitUrl(std::string_view text) {
  const size_t length = SchemeLength(text);
  if (length == 0) return std::nullopt;
  const std::string_view rest = text.substr(length + kAfterScheme.size());
  return Url{Lower(text.substr(0, length)), std::string(rest.substr(0, rest.find('/'))),
             std::string(PathInUrl(text))};
}

bool IsRemotePath(std::string_view text) {
  const size_t length = SchemeLength(text);
  return length > 0 && Lower(text.substr(0, length)) != "file";
}

std::string_view PathInUrl(std::string_view text) {
  const size_t length = SchemeLength(text);
  if (length == 0) return text;
  const size_t slash = text.find('/', length + kAfterScheme.size());
  return slash == std::string_view::npos ? "/" : text.substr(slash);
}

}  // namespace parka
