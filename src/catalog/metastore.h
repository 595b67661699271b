#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "net/thrift.h"
#include "storage/storage_options.h"

namespace parka::hive {

// The numbers of the fields in the metastore's structs.
struct TableField {
  enum {
    kName = 1,
    kDatabase,
    kOwner,
    kCreated,
    kStorage = 7,
    kPartitionKeys,
    kParameters,
    kType = 12
  };
};
struct StorageField {
  enum { kColumns = 1, kLocation, kInputFormat, kOutputFormat, kSerde = 7 };
};
struct SerdeField {
  enum { kLibrary = 2, kParameters };
};
struct ColumnField {
  enum { kName = 1, kType, kComment };
};
struct PartitionField {
  enum { kValues = 1, kDatabase, kTable, kStorage = 6 };
};

/// One database of a Hive metastore, of release 2.3 to 4. Creating what exists is no failure.
class Metastore {
 public:
  /// Takes the first of `addresses` that answers; by default they are those of hive-site.xml.
  static Result<Metastore> Connect(const std::string& addresses, std::string database,
                                   const StorageOptions& options);

  const std::string& database() const { return database_; }
  Result<bool> HasDatabase();
  Status CreateDatabase();

  Result<std::optional<thrift::Value>> GetTable(const std::string& name);
  /// False if another has just done so.
  Result<bool> CreateTable(const thrift::Value& table);
  /// With `cascade`, the partitions take the new columns too.
  Status AlterTable(const thrift::Value& table, bool cascade);

  Result<std::vector<std::string>> PartitionNames(const std::string& table);
  Result<std::vector<thrift::Value>> GetPartitions(const std::string& table,
                                                   const std::vector<std::string>& names);
  /// Returns how many were new.
  Result<int64_t> AddPartitions(const std::string& table, std::vector<thrift::Value> partitions);
  Status AlterPartitions(const std::string& table, std::vector<thrift::Value> partitions);
  /// Their files stay.
  Status DropPartitions(const std::string& table, const std::vector<std::string>& names);

 private:
  /// Nothing if the call throws the exception that has the number `tolerated`.
  Result<std::optional<thrift::Value>> Call(std::string_view method, const thrift::Value& arguments,
                                            int tolerated = -1);

  std::unique_ptr<thrift::Client> client_;
  std::string database_;
};

}  // namespace parka::hive
