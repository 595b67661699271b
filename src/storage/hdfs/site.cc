#include "storage/hdfs/site.h"

#include "base/text.h"
#include "net/url.h"
#include "storage/hadoop_settings.h"

namespace parka::hdfs {
namespace {

/// What follows `dfs.namenode.rpc-address` in the keys of the name nodes that serve `authority`.
std::vector<std::string> NodeSuffixes(const HadoopSettings& settings,
                                      const std::string& authority) {
  for (const std::string& service : SplitList(settings["dfs.nameservices"])) {
    std::vector<std::string> suffixes = SplitList(settings["dfs.ha.namenodes." + service]);
    for (std::string& node : suffixes) node = fmt::format(".{}.{}", service, node);
    if (suffixes.empty()) suffixes = {"." + service};
    if (service == authority) return suffixes;
    for (const std::string& suffix : suffixes) {
      if (settings["dfs.namenode.rpc-address" + suffix] == authority) return {suffix};
    }
  }
  return {""};
}

std::string WithoutPort(const std::string& address) {
  return address.ends_with(']') ? address : address.substr(0, address.rfind(':'));
}

}  // namespace

Result<Site> ReadSite(const std::string& authority, const StorageOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const HadoopSettings settings, HadoopSettings::OfHdfs(options));
  Site site{.authority = authority, .replication = settings["dfs.replication"]};
  if (authority.empty()) {
    const std::optional<Url> usual = SplitUrl(settings["fs.defaultFS"]);
    if (!usual || usual->scheme != "hdfs") {
      return BadUsage("hdfs:/// needs fs.defaultFS; set HADOOP_CONF_DIR, or name the name node");
    }
    site.authority = usual->authority;
  }
  ARROW_ASSIGN_OR_RAISE(const bool tls,
                        FlagOption(options, "tls", settings["dfs.http.policy"] == "HTTPS_ONLY"));
  const char* scheme = tls ? "https" : "http";
  for (const std::string& suffix : NodeSuffixes(settings, site.authority)) {
    // Hadoop's paths name the node's host; only a name service needs the settings for that.
    const std::string rpc =
        suffix.empty() ? site.authority : settings["dfs.namenode.rpc-address" + suffix];
    const std::string web = settings[fmt::format("dfs.namenode.{}-address{}", scheme, suffix)];
    std::string host = WithoutPort(web);
    const std::string port = web.size() > host.size() ? web.substr(host.size() + 1)
                             : tls                    ? "9871"
                                                      : "9870";
    if (suffix.empty() || host.empty() || host == "0.0.0.0") host = WithoutPort(rpc);
    if (host.empty()) return BadUsage("hdfs-site.xml lacks dfs.namenode.rpc-address{}", suffix);
    site.name_nodes.push_back(fmt::format("{}://{}:{}", scheme, host, port));
  }
  if (Lower(settings["hadoop.security.authentication"]) != "kerberos")
    site.user = HadoopUser(options);
  return site;
}

}  // namespace parka::hdfs
