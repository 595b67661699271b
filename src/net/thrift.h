#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "net/socket.h"

// Thrift's binary protocol, on values with no generated code. A struct keeps the fields that its
// reader does not know, which the metastore needs: altering a table sends all of it back.
namespace parka::thrift {

enum class Type : uint8_t {
  kAbsent,
  kBool = 2,
  kByte,
  kDouble,
  kI16 = 6,
  kI32 = 8,
  kI64 = 10,
  kString,
  kStruct,
  kMap,
  kSet,
  kList,
};

using TextMap = std::map<std::string, std::string>;

struct Value {
  Type type = Type::kAbsent;
  Type item_type = Type::kAbsent;  ///< Of a list or set, or of a map's values.
  Type key_type = Type::kAbsent;
  int16_t id = 0;      ///< If it is a field of a struct.
  int64_t number = 0;  ///< A double's bits, too.
  std::string text;
  std::vector<Value> items;  ///< Fields, elements, or keys and values in turn.

  bool present() const { return type != Type::kAbsent; }
  /// A struct's field; an absent one reads as zero or empty.
  const Value& operator[](int field) const;
  Value& Set(int field, Value value);

  std::vector<std::string> AsTexts() const;
  TextMap AsTextMap() const;
  bool operator==(const Value&) const = default;
};

inline Value Bool(bool value) { return {.type = Type::kBool, .number = value ? 1 : 0}; }
inline Value I16(int16_t value) { return {.type = Type::kI16, .number = value}; }
inline Value I32(int32_t value) { return {.type = Type::kI32, .number = value}; }
inline Value I64(int64_t value) { return {.type = Type::kI64, .number = value}; }
inline Value Text(std::string text) { return {.type = Type::kString, .text = std::move(text)}; }
Value Struct(std::initializer_list<std::pair<int, Value>> fields);
Value Structs(std::vector<Value> items);
Value Texts(const std::vector<std::string>& texts);
Value Map(const TextMap& entries);

class Client {
 public:
  explicit Client(std::unique_ptr<Transport> transport) : transport_(std::move(transport)) {}

  /// Returns the reply's struct: field 0 is the result, and any other a declared exception.
  /// ErrorKind::kUnsupported if the server has no such method.
  Result<Value> Call(std::string_view method, const Value& arguments);
  void Interrupt() { transport_->Interrupt(); }

 private:
  Result<int64_t> ReadNumber(size_t bytes);
  Status ReadValue(Value& value, int depth);
  Status ReadItems(Value& value, int depth);

  std::unique_ptr<Transport> transport_;
  TransportReader reader_{*transport_};
};

}  // namespace parka::thrift
