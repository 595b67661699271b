#include "storage/hadoop_settings.h"

#include <pwd.h>
#include <unistd.h>

#include <array>

#include <pugixml.hpp>

#include "base/text.h"

namespace parka {
namespace {

std::string HadoopFolder(const StorageOptions& options) {
  std::string folder = OptionOrVariable(options, "hadoop_conf_dir", "HADOOP_CONF_DIR");
  if (!folder.empty()) return folder;
  const std::string home = Variable("HADOOP_HOME");
  return home.empty() ? "/etc/hadoop/conf" : home + "/etc/hadoop";
}

std::string HiveFolder(const StorageOptions& options) {
  std::string folder = OptionOrVariable(options, "hive_conf_dir", "HIVE_CONF_DIR");
  if (!folder.empty()) return folder;
  const std::string home = Variable("HIVE_HOME");
  return home.empty() ? "/etc/hive/conf" : home + "/conf";
}

}  // namespace

Status HadoopSettings::Read(const std::string& folder, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const std::string path = JoinPath(folder, name);
    pugi::xml_document xml;
    const pugi::xml_parse_result parsed = xml.load_file(path.c_str());
    if (parsed.status == pugi::status_file_not_found) continue;
    if (!parsed) return BadUsage("{}: {} at byte {}", path, parsed.description(), parsed.offset);
    for (const pugi::xml_node entry : xml.child("configuration").children("property")) {
      values_[std::string(Trim(entry.child_value("name")))] = Trim(entry.child_value("value"));
    }
  }
  return Status::OK();
}

Result<HadoopSettings> HadoopSettings::OfHdfs(const StorageOptions& options) {
  HadoopSettings settings;
  ARROW_RETURN_NOT_OK(settings.Read(HadoopFolder(options), {"core-site.xml", "hdfs-site.xml"}));
  for (const auto& [key, value] : options) settings.values_[key] = value;
  return settings;
}

Result<HadoopSettings> HadoopSettings::OfHive(const StorageOptions& options) {
  HadoopSettings settings;
  ARROW_RETURN_NOT_OK(settings.Read(HadoopFolder(options), {"core-site.xml", "hive-site.xml"}));
  ARROW_RETURN_NOT_OK(settings.Read(HiveFolder(options), {"hive-site.xml", "metastore-site.xml"}));
  for (const auto& [key, value] : options) settings.values_[key] = value;
  return settings;
}

std::string HadoopSettings::operator[](const std::string& key) const {
  constexpr int kMostSubstitutions = 20;
  std::string value = OptionOrVariable(values_, key);
  for (int i = 0; i < kMostSubstitutions; ++i) {
    const size_t open = value.find("${");
    const size_t close = value.find('}', open);
    if (close == std::string::npos) break;
    const std::string name = value.substr(open + 2, close - open - 2);
    value.replace(
        open, close - open + 1,
        name.starts_with("env.") ? Variable(name.c_str() + 4) : OptionOrVariable(values_, name));
  }
  return value;
}

Result<std::shared_ptr<KerberosLogin>> OpenKerberosLogin(const StorageOptions& options) {
  return KerberosLogin::Open(OptionOrVariable(options, "keytab", "KRB5_CLIENT_KTNAME"),
                             OptionOrVariable(options, "principal"));
}

std::string HadoopUser(const StorageOptions& options) {
  std::string user = OptionOrVariable(options, "user", "HADOOP_USER_NAME");
  if (!user.empty()) return user;
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> buffer{};
  getpwuid_r(geteuid(), &entry, buffer.data(), buffer.size(), &found);
  return found == nullptr ? std::to_string(geteuid()) : found->pw_name;
}

}  // namespace parka
