#include "catalog/metastore.h"

#include "base/text.h"
#include "net/sasl.h"
#include "storage/hadoop_settings.h"

namespace parka::hive {
namespace {

using thrift::Bool;
using thrift::Struct;
using thrift::Text;
using thrift::Value;

/// Hive 3 gave the metastore's keys a second spelling.
std::string MetastoreSetting(const HadoopSettings& site, const std::string& name) {
  const std::string value = site["metastore." + name];
  return value.empty() ? site["hive.metastore." + name] : value;
}

Result<std::unique_ptr<Transport>> OpenTransport(std::string_view address,
                                                 const HadoopSettings& site,
                                                 const StorageOptions& options) {
  constexpr std::string_view kScheme = "thrift://";
  constexpr int kUsualPort = 9083;
  if (!address.starts_with(kScheme)) {
    return BadUsage("a metastore's address must be thrift://HOST:PORT");
  }
  address.remove_prefix(kScheme.size());
  if (address.ends_with('/')) address.remove_suffix(1);
  ARROW_ASSIGN_OR_RAISE(const Endpoint server, Endpoint::Parse(address, kUsualPort));
  ARROW_ASSIGN_OR_RAISE(const int64_t seconds,
                        NumberOption(options, "timeout_seconds", 600, 1, 86'400));
  const SocketOptions socket_options{Lower(MetastoreSetting(site, "use.SSL")) == "true",
                                     OptionOrVariable(options, "ca_file"), seconds * 1000};
  ARROW_ASSIGN_OR_RAISE(auto socket, ConnectSocket(server, socket_options));
  const std::string principal = MetastoreSetting(site, "kerberos.principal");
  const std::string sasl = Lower(MetastoreSetting(site, "sasl.enabled"));
  if (sasl.empty() ? OptionOrVariable(options, "keytab").empty() : sasl != "true") return socket;
  ARROW_ASSIGN_OR_RAISE(const auto login, OpenKerberosLogin(options));
  return StartSaslKerberos(std::move(socket), *login,
                           {principal.empty() ? "hive/_HOST" : principal, server.BareHost(),
                            site["hadoop.rpc.protection"]});
}

}  // namespace

Result<Metastore> Metastore::Connect(const std::string& addresses, std::string database,
                                     const StorageOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const HadoopSettings site, HadoopSettings::OfHive(options));
  if (Lower(MetastoreSetting(site, "client.transport.mode")) == "http" ||
      !MetastoreSetting(site, "service.discovery.mode").empty()) {
    return Unsupported("the metastore's HTTP transport and ZooKeeper discovery are not supported");
  }
  std::string list = addresses.empty() ? site["metastore.thrift.uris"] : addresses;
  if (list.empty()) list = site["hive.metastore.uris"];
  Status failure = BadUsage(
      "name the metastore with --metastore thrift://HOST:PORT, or {}, or in "
      "$HIVE_CONF_DIR/hive-site.xml",
      "hoodie.datasource.hive_sync.metastore.uris");
  Metastore metastore;
  metastore.database_ = std::move(database);
  for (const std::string& address : SplitList(list)) {
    auto transport = OpenTransport(address, site, options);
    failure = transport.status();
    if (transport.ok()) {
      metastore.client_ = std::make_unique<thrift::Client>(*std::move(transport));
      // Without Kerberos, this is how the metastore learns whose folders it makes.
      const auto named = metastore.client_->Call(
          "set_ugi", Struct({{1, Text(HadoopUser(options))}, {2, thrift::Texts({})}}));
      if (named.ok()) return metastore;
      failure = StorageFailure("{}; if it wants Kerberos, set hive.metastore.sasl.enabled",
                               named.status().message());
    }
    failure = About("the metastore", failure);
    if (KindOf(failure) != ErrorKind::kStorage) break;
  }
  return failure;
}

Result<std::optional<Value>> Metastore::Call(std::string_view method, const Value& arguments,
                                             int tolerated) {
  ARROW_ASSIGN_OR_RAISE(Value reply, About("the metastore", client_->Call(method, arguments)));
  if (reply.items.empty()) return Value();
  Value& outcome = reply.items.front();
  if (outcome.id == 0) return std::move(outcome);
  if (outcome.id == tolerated) return std::nullopt;
  return StorageFailure("the metastore refuses {}: {}", method, outcome[1].text);
}

Result<bool> Metastore::HasDatabase() {
  ARROW_ASSIGN_OR_RAISE(const auto found, Call("get_database", Struct({{1, Text(database_)}}), 1));
  return found.has_value();
}

Status Metastore::CreateDatabase() {
  return Call("create_database", Struct({{1, Struct({{1, Text(database_)}})}}), 1).status();
}

Result<std::optional<Value>> Metastore::GetTable(const std::string& name) {
  const Value request = Struct({{1, Text(database_)}, {2, Text(name)}});
  ARROW_ASSIGN_OR_RAISE(const auto found, Call("get_table_req", Struct({{1, request}}), 2));
  return found ? std::optional((*found)[1]) : std::nullopt;
}

Result<bool> Metastore::CreateTable(const Value& table) {
  ARROW_ASSIGN_OR_RAISE(const auto created, Call("create_table", Struct({{1, table}}), 1));
  return created.has_value();
}

Status Metastore::AlterTable(const Value& table, bool cascade) {
  const Value context = Struct({{1, thrift::Map({{"CASCADE", cascade ? "true" : "false"},
                                                 {"DO_NOT_UPDATE_STATS", "true"}})}});
  return Call("alter_table_with_environment_context",
              Struct(
                  {{1, Text(database_)}, {2, table[TableField::kName]}, {3, table}, {4, context}}))
      .status();
}

Result<std::vector<std::string>> Metastore::PartitionNames(const std::string& table) {
  ARROW_ASSIGN_OR_RAISE(
      const auto names,
      Call("get_partition_names",
           Struct({{1, Text(database_)}, {2, Text(table)}, {3, thrift::I16(-1)}})));
  return names->AsTexts();
}

Result<std::vector<Value>> Metastore::GetPartitions(const std::string& table,
                                                    const std::vector<std::string>& names) {
  ARROW_ASSIGN_OR_RAISE(
      auto partitions,
      Call("get_partitions_by_names",
           Struct({{1, Text(database_)}, {2, Text(table)}, {3, thrift::Texts(names)}})));
  return std::move(partitions->items);
}

Result<int64_t> Metastore::AddPartitions(const std::string& table, std::vector<Value> partitions) {
  const Value request = Struct({{1, Text(database_)},
                                {2, Text(table)},
                                {3, thrift::Structs(std::move(partitions))},
                                {4, /*if absent*/ Bool(true)},
                                {5, /*and return those*/ Bool(true)}});
  ARROW_ASSIGN_OR_RAISE(const auto added, Call("add_partitions_req", Struct({{1, request}})));
  return std::ssize((*added)[1].items);
}

Status Metastore::AlterPartitions(const std::string& table, std::vector<Value> partitions) {
  return Call("alter_partitions", Struct({{1, Text(database_)},
                                          {2, Text(table)},
                                          {3, thrift::Structs(std::move(partitions))}}))
      .status();
}

Status Metastore::DropPartitions(const std::string& table, const std::vector<std::string>& names) {
  const Value request = Struct({{1, Text(database_)},
                                {2, Text(table)},
                                {3, Struct({{1, thrift::Texts(names)}})},
                                {4, /*delete files*/ Bool(false)},
                                {5, /*if present*/ Bool(true)},
                                {8, /*return them*/ Bool(false)}});
  return Call("drop_partitions_req", Struct({{1, request}})).status();
}

}  // namespace parka::hive
