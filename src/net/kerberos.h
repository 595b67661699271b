#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/errors.h"

namespace parka {

/// One user's tickets, kept in memory and fresh. The user's own ticket cache is only read. Safe to
/// call from many threads.
class KerberosLogin {
 public:
  virtual ~KerberosLogin() = default;

  /// With no keytab, it draws on the ticket cache. With no principal, it takes the keytab's first.
  /// Equal arguments give one login, which lasts as long as the process.
  static Result<std::shared_ptr<KerberosLogin>> Open(const std::string& keytab,
                                                     const std::string& principal);

  /// Runs `body` with GSSAPI using these tickets on this thread. Fails with ErrorKind::kUsage,
  /// saying why, if no valid ticket can be had.
  virtual Status With(const std::function<Status()>& body) = 0;
};

/// What `_HOST` stands for in a principal of that host.
std::string CanonicalHost(const std::string& host);

}  // namespace parka
