#include "net/thrift.h"

#include <algorithm>

namespace parka::thrift {
namespace {

constexpr int64_t kVersion = 0x8001;
constexpr int kCall = 1;
constexpr int kException = 3;
constexpr int kUnknownMethod = 1;
constexpr int kDeepest = 64;

/// 0 unless it is a number.
size_t WidthOf(Type type) {
  switch (type) {
    case Type::kBool:
    case Type::kByte:
      return 1;
    case Type::kI16:
      return 2;
    case Type::kI32:
      return 4;
    case Type::kI64:
    case Type::kDouble:
      return 8;
    default:
      return 0;
  }
}

void PutNumber(int64_t number, size_t bytes, std::string& out) {
  while (bytes-- > 0) out += static_cast<char>(number >> (8 * bytes));
}

void PutValue(const Value& value, std::string& out) {
  PutNumber(value.number, WidthOf(value.type), out);
  if (value.type == Type::kString) {
    PutNumber(std::ssize(value.text), 4, out);
    out += value.text;
  } else if (value.type > Type::kStruct) {
    if (value.type == Type::kMap) out += static_cast<char>(value.key_type);
    out += static_cast<char>(value.item_type);
    PutNumber(std::ssize(value.items) / (value.type == Type::kMap ? 2 : 1), 4, out);
  }
  for (const Value& item : value.items) {
    if (value.type == Type::kStruct) {
      out += static_cast<char>(item.type);
      PutNumber(item.id, 2, out);
    }
    PutValue(item, out);
  }
  if (value.type == Type::kStruct) out += '\0';
}

Status NotThrift() {
  return StorageFailure("the reply is not Thrift; the server may want SASL, TLS or HTTP");
}

}  // namespace

const Value& Value::operator[](int field) const {
  static const Value kAbsent;
  const auto found = std::ranges::find(items, field, &Value::id);
  return type == Type::kStruct && found != items.end() ? *found : kAbsent;
}

Value& Value::Set(int field, Value value) {
  type = Type::kStruct;
  value.id = static_cast<int16_t>(field);
  std::erase_if(items, [&](const Value& item) { return item.id == field; });
  items.push_back(std::move(value));
  return *this;
}

std::vector<std::string> Value::AsTexts() const {
  std::vector<std::string> texts(items.size());
  std::ranges::transform(items, texts.begin(), &Value::text);
  return texts;
}

TextMap Value::AsTextMap() const {
  TextMap entries;
  for (size_t i = 0; i + 1 < items.size(); i += 2) entries[items[i].text] = items[i + 1].text;
  return entries;
}

Value Struct(std::initializer_list<std::pair<int, Value>> fields) {
  Value value{.type = Type::kStruct};
  for (const auto& [id, field] : fields) value.Set(id, field);
  return value;
}

Value Structs(std::vector<Value> items) {
  return {.type = Type::kList, .item_type = Type::kStruct, .items = std::move(items)};
}

Value Texts(const std::vector<std::string>& texts) {
  Value list{.type = Type::kList, .item_type = Type::kString};
  for (const std::string& text : texts) list.items.push_back(Text(text));
  return list;
}

Value Map(const TextMap& entries) {
  Value map{.type = Type::kMap, .item_type = Type::kString, .key_type = Type::kString};
  for (const auto& [key, value] : entries)
    map.items.insert(map.items.end(), {Text(key), Text(value)});
  return map;
}

Result<int64_t> Client::ReadNumber(size_t bytes) {
  ARROW_ASSIGN_OR_RAISE(const std::string_view digits, reader_.Read(bytes));
  uint64_t number = (digits[0] & 0x80) != 0 ? UINT64_MAX : 0;
  for (const char digit : digits) number = number << 8 | static_cast<uint8_t>(digit);
  return static_cast<int64_t>(number);
}

Status Client::ReadItems(Value& value, int depth) {
  const bool is_map = value.type == Type::kMap;
  ARROW_ASSIGN_OR_RAISE(const std::string_view types, reader_.Read(is_map ? 2 : 1));
  if (is_map) value.key_type = static_cast<Type>(types.front());
  value.item_type = static_cast<Type>(types.back());
  ARROW_ASSIGN_OR_RAISE(const int64_t count, ReadNumber(4));
  for (int64_t i = 0; i < (is_map ? 2 * count : count); ++i) {
    value.items.push_back({.type = is_map && i % 2 == 0 ? value.key_type : value.item_type});
    ARROW_RETURN_NOT_OK(ReadValue(value.items.back(), depth + 1));
  }
  return Status::OK();
}

Status Client::ReadValue(Value& value, int depth) {
  if (const size_t width = WidthOf(value.type)) return ReadNumber(width).Value(&value.number);
  if (depth > kDeepest || value.type < Type::kString || value.type > Type::kList)
    return NotThrift();
  if (value.type == Type::kString) {
    ARROW_ASSIGN_OR_RAISE(const int64_t size, ReadNumber(4));
    if (size < 0) return NotThrift();
    ARROW_ASSIGN_OR_RAISE(value.text, reader_.Read(size));
    return Status::OK();
  }
  if (value.type != Type::kStruct) return ReadItems(value, depth);
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const int64_t type, ReadNumber(1));
    if (type == 0) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(const int64_t id, ReadNumber(2));
    value.items.push_back({.type = static_cast<Type>(type), .id = static_cast<int16_t>(id)});
    ARROW_RETURN_NOT_OK(ReadValue(value.items.back(), depth + 1));
  }
}

Result<Value> Client::Call(std::string_view method, const Value& arguments) {
  std::string request;
  PutNumber(kVersion << 16 | kCall, 4, request);
  PutValue(Text(std::string(method)), request);
  PutNumber(0, 4, request);  // One call at a time needs no sequence number.
  PutValue(arguments, request);
  ARROW_RETURN_NOT_OK(transport_->Send(request));

  ARROW_ASSIGN_OR_RAISE(const int64_t header, ReadNumber(4));
  if ((header >> 16 & 0xFFFF) != kVersion) return NotThrift();
  Value name{.type = Type::kString};
  ARROW_RETURN_NOT_OK(ReadValue(name, 0));
  ARROW_RETURN_NOT_OK(ReadNumber(4));
  Value reply{.type = Type::kStruct};
  ARROW_RETURN_NOT_OK(ReadValue(reply, 0));
  if ((header & 0xFF) != kException) return reply;
  return Failure(reply[2].number == kUnknownMethod ? ErrorKind::kUnsupported : ErrorKind::kStorage,
                 fmt::format("{}: {}", method, reply[1].text));
}

}  // namespace parka::thrift
