#include "storage/hdfs/web_client.h"

#include <nlohmann/json.hpp>

#include "net/url.h"

namespace parka::hdfs {
namespace {

Reply ReplyOf(HttpResponse response) {
  Reply reply{response.status, std::move(response.body)};
  if (reply.ok()) return reply;
  const auto json = nlohmann::json::parse(reply.body, nullptr, /*allow_exceptions=*/false);
  const auto text = [&](const char* name) {
    const auto pointer = "/RemoteException"_json_pointer / name;
    return json.contains(pointer) && json[pointer].is_string() ? json[pointer].get<std::string>()
                                                               : "";
  };
  reply.exception = text("exception");
  reply.message = text("message");
  reply.message.resize(std::min(reply.message.find('\n'), reply.message.size()));
  return reply;
}

/// Whether another name node, or the same one a little later, may do it.
bool IsNotActive(const Reply& reply) {
  return reply.exception == "StandbyException" || reply.exception == "RetriableException" ||
         reply.exception == "SafeModeException" ||
         reply.message.find("is not supported in state") != std::string::npos ||
         reply.message.find("in startup mode") != std::string::npos;
}

}  // namespace

Status Reply::Failure(std::string_view verb, const std::string& path) const {
  if (status == 401) {
    return StorageFailure(
        "cannot {} {}: the name node asks for Kerberos; check hadoop.security.authentication, and "
        "that it has the principal HTTP/ITS-HOST",
        verb, path);
  }
  return StorageFailure("cannot {} {}: {}", verb, path,
                        message.empty() ? fmt::format("{} {}", status, exception) : message);
}

Result<Reply> WebClient::Send(const Operation& operation) {
  std::map<std::string, std::string> query = operation.query;
  query["op"] = operation.name;
  if (!site_.user.empty()) query["user.name"] = site_.user;
  const std::string target = fmt::format(
      "/webhdfs/v1{}?{}", PercentEncode(PathInUrl(operation.path), "/"), EncodeQuery(query));
  const size_t nodes = site_.name_nodes.size();
  Backoff backoff(connection_.retries);
  for (size_t tries = 1, node = active_;; ++tries, node = (node + 1) % nodes) {
    const std::string& address = site_.name_nodes[node];
    Result<HttpResponse> outcome = http_->Send({operation.method, address + target});
    const bool is_redirected = outcome.ok() && outcome->status == 307;
    if (is_redirected) {
      const std::string location = outcome->headers["location"];
      if (address.starts_with("https:") && !location.starts_with("https:")) {
        return StorageFailure("{}: the name node points to a data node without TLS",
                              operation.path);
      }
      outcome = http_->Send({operation.method,
                             location,
                             {{"content-type", "application/octet-stream"}},
                             operation.body,
                             operation.repeatable});
    }
    const bool may_have_acted = IsTransient(outcome);
    Result<Reply> reply = outcome.ok() ? Result<Reply>(ReplyOf(*std::move(outcome)))
                                       : About(operation.path, outcome.status());
    if (!may_have_acted && !(reply.ok() && IsNotActive(*reply))) {
      active_ = node;
      return reply;
    }
    if (is_redirected && !operation.repeatable) return reply;
    if (tries % nodes == 0 && !backoff.Wait()) return reply;
  }
}

}  // namespace parka::hdfs
