#pragma once

#include <memory>
#include <string>

#include "net/kerberos.h"
#include "net/socket.h"

// Thrift's SASL transport. Each function authenticates over `socket`, and returns a transport that
// frames the bytes and protects them as agreed. A refusal is ErrorKind::kUsage.
namespace parka {

Result<std::unique_ptr<Transport>> StartSaslPlain(std::unique_ptr<Transport> socket,
                                                  const std::string& user,
                                                  const std::string& password);

struct SaslPeer {
  std::string principal;  ///< `service/host@REALM`, where `_HOST` stands for the next.
  std::string host;
  /// The least that will do: `auth`, `auth-int` or `auth-conf`. The best on offer is taken.
  std::string protection;
};

Result<std::unique_ptr<Transport>> StartSaslKerberos(std::unique_ptr<Transport> socket,
                                                     KerberosLogin& login, const SaslPeer& peer);

}  // namespace parka
