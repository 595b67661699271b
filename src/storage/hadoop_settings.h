#pragma once

#include <initializer_list>
#include <memory>
#include <string>

#include "net/kerberos.h"
#include "storage/storage_options.h"

namespace parka {

/// Hadoop's or Hive's site files, under the storage options.
class HadoopSettings {
 public:
  /// core-site.xml and hdfs-site.xml.
  static Result<HadoopSettings> OfHdfs(const StorageOptions& options);
  /// core-site.xml, hive-site.xml and metastore-site.xml.
  static Result<HadoopSettings> OfHive(const StorageOptions& options);

  /// With each `${key}` and `${env.NAME}` in it filled in. Empty if it is not set.
  std::string operator[](const std::string& key) const;

 private:
  Status Read(const std::string& folder, std::initializer_list<const char*> names);

  StorageOptions values_;
};

/// The login that the options `keytab` and `principal` ask for.
Result<std::shared_ptr<KerberosLogin>> OpenKerberosLogin(const StorageOptions& options);

/// The user to name to a Hadoop server that does not check it.
std::string HadoopUser(const StorageOptions& options);

}  // namespace parka
