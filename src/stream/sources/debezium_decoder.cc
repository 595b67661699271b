// Debezium's change events in JSON. Each is rewritten as a plain row, which JsonDecoder then reads.
#include "stream/sources/debezium_decoder.h"

#include <algorithm>

#include <arrow/type.h>

#include "base/text.h"
#include "format/unicode.h"
#include "stream/sources/debezium_values.h"
#include "stream/sources/json_decoder.h"

namespace parka {
namespace {

/// MySQL's file and offset, PostgreSQL's LSN, Oracle's SCN, or else the time of the change.
std::optional<int64_t> LogPositionOf(const JsonValue* source) {
  const auto number = [&](std::string_view key) {
    const JsonValue* member = MemberOf(source, key);
    return member == nullptr ? std::nullopt : ParseInteger(member->text);
  };
  if (const JsonValue* file = MemberOf(source, "file"); file != nullptr && number("pos")) {
    constexpr int kOffsetBits = 38;
    return (ParseInteger(file->text.substr(file->text.rfind('.') + 1)).value_or(0) << kOffsetBits) +
           *number("pos");
  }
  if (source == nullptr) return std::nullopt;
  for (const JsonValue& member : *source) {
    if (member.key == "lsn" || member.key == "scn") return ParseInteger(member.text).value_or(0);
  }
  return number("ts_ms");
}

class DebeziumEvents final : public Decoder {
 public:
  DebeziumEvents(SourceSite site, std::unique_ptr<JsonDecoder> rows)
      : site_(std::move(site)), rows_(std::move(rows)) {}

  Status Decode(const std::string& origin, std::span<const Message> messages,
                const Emit& emit) override {
    rows_->FollowTable();
    const SchemaPtr stored = site_.hints().table_schema;
    adds_position_ = stored == nullptr || stored->GetFieldIndex(kEventPositionColumn) >= 0;
    std::vector<std::string> texts(messages.size());
    std::vector<Message> rows;
    for (size_t i = 0; i < messages.size(); ++i) {
      const Status status = Rewrite(messages[i], texts[i]);
      if (!status.ok()) ARROW_RETURN_NOT_OK(RejectMessage(site_, origin, messages[i], status));
      if (status.ok() && !texts[i].empty()) rows.push_back({texts[i], {}, messages[i].number});
    }
    if (rows.empty()) return EmitNothing(emit);
    if (adds_position_) rows_->Declare(kEventPositionColumn, arrow::int64());
    rows_->Declare(kChangeColumn, arrow::int8());
    return rows_->Decode(origin, rows, emit);
  }

 private:
  /// Returns the payload, and takes the columns' encodings from the envelope if there is one.
  Result<const JsonValue*> Unwrap(std::string_view text, bool is_key) {
    if (!IsUtf8(text)) return BadInput("the record is not UTF-8");
    ARROW_ASSIGN_OR_RAISE(const JsonValue* whole, parser_.Parse(text));
    const JsonValue* fields = MemberOf(MemberOf(whole, "schema"), "fields");
    const JsonValue* payload = MemberOf(whole, "payload");
    described_.clear();
    if (fields == nullptr)
      return payload != nullptr && MemberOf(payload, "op") != nullptr ? payload : whole;
    const JsonValue* columns = is_key ? fields : nullptr;
    for (const JsonValue& field : *fields) {
      const JsonValue* name = MemberOf(&field, "field");
      if (!is_key && name != nullptr && name->text == "after") columns = MemberOf(&field, "fields");
    }
    if (columns == nullptr) return payload;
    for (const JsonValue& column : *columns) {
      const JsonValue* name = MemberOf(&column, "field");
      if (name != nullptr)
        rows_->Declare(name->text, (described_[name->text] = ConnectField::Described(column)).type);
    }
    return payload;
  }

  bool IsKeyField(std::string_view name) const {
    return std::ranges::any_of(site_.key_fields, [&](const std::string& key) {
      return Lower(key) == Lower(StorableName(name));
    });
  }

  /// A delete keeps only its key: the rest may be defaults that the row never had.
  Status AppendRow(const JsonValue* row, RowChange change, std::optional<int64_t> position,
                   std::string& out) {
    if (row == nullptr || row->kind != JsonValue::Kind::kObject)
      return BadInput("the event has no row");
    out = fmt::format(R"({{"{}":{})", kChangeColumn, static_cast<int>(change));
    if (position && adds_position_)
      out += fmt::format(R"(,"{}":{})", kEventPositionColumn, *position);
    for (const JsonValue& member : *row) {
      if (change != RowChange::kWrite && !IsKeyField(member.key)) continue;
      out += ',';
      AppendJsonString(member.key, out);
      out += ':';
      const auto known = described_.find(member.key);
      const ConnectField field = known != described_.end()
                                     ? known->second
                                     : ConnectField::Guessed(rows_->TypeOf(member.key));
      if (const Status status = field.AppendPlain(member, out); !status.ok())
        return About("column " + Quoted(member.key), status);
    }
    out += '}';
    return Status::OK();
  }

  /// Leaves `out` empty for an event that changes no row.
  Status Rewrite(const Message& message, std::string& out) {
    if (message.value.empty() || message.value == "null") {
      if (message.key.empty()) return Status::OK();
      ARROW_ASSIGN_OR_RAISE(const JsonValue* key, Unwrap(message.key, /*is_key=*/true));
      return AppendRow(key, RowChange::kDeleteAnywhere, std::nullopt, out);
    }
    ARROW_ASSIGN_OR_RAISE(const JsonValue* event, Unwrap(message.value, /*is_key=*/false));
    const JsonValue* operation = MemberOf(event, "op");
    const std::string_view letter = operation == nullptr ? "" : operation->text;
    const std::optional<int64_t> position = LogPositionOf(MemberOf(event, "source"));
    if (letter == "c" || letter == "r" || letter == "u")
      return AppendRow(MemberOf(event, "after"), RowChange::kWrite, position.value_or(0), out);
    if (letter == "d")
      return AppendRow(MemberOf(event, "before"), RowChange::kDeleteAnywhere, position, out);
    if (letter == "t")
      return BadInput("the source table was truncated, which a stream cannot follow");
    return letter == "m" ? Status::OK() : BadInput("the record is not a Debezium change event");
  }

  SourceSite site_;
  std::unique_ptr<JsonDecoder> rows_;
  JsonParser parser_;
  std::map<std::string_view, ConnectField> described_;  // Of the event at hand.
  bool adds_position_ = true;
};

}  // namespace

Result<std::unique_ptr<Decoder>> DebeziumDecoder(const SourceOptions& options,
                                                 const SourceSite& site) {
  ARROW_ASSIGN_OR_RAISE(auto rows, JsonDecoder::Make(options.files, site));
  return std::make_unique<DebeziumEvents>(site, std::move(rows));
}

}  // namespace parka
