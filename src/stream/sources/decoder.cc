#include "stream/sources/decoder.h"

#include "base/text.h"
#include "format/base64.h"
#include "format/unicode.h"
#include "stream/sources/json_decoder.h"
#include "stream/sources/origin.h"

namespace parka {

Result<std::unique_ptr<Decoder>> Decoder::Make(const SourceOptions& options,
                                               const SourceSite& site) {
  const bool has_schema = !options.schema_file.empty() || !options.registry.empty();
  const std::string& format = options.files.format;
  if (format == "avro" || (format.empty() && has_schema)) return AvroDecoder(options, site);
  if (has_schema) return BadUsage("--schema-file and --registry are for --format avro");
  if (format == "debezium") return DebeziumDecoder(options, site);
  if (format.empty() || format == "json" || format == "jsonl")
    return JsonDecoder::Make(options.files, site);
  return BadUsage("a message's format must be json, avro or debezium, not {}", Quoted(format));
}

Status RejectMessage(const SourceSite& site, const std::string& origin, const Message& message,
                     const Status& problem) {
  const Status placed =
      About(fmt::format("{} {}", origin, message.number), problem, ErrorKind::kInput);
  if (site.rejects == nullptr)
    return BadInput("{}; --rejects sets such records aside", placed.message());
  return IsUtf8(message.value)
             ? site.rejects->AddText(message.value, placed)
             : site.rejects->AddText("base64:" + EncodeBase64(message.value), placed);
}

InputBatch RowsOfMessages(BatchPtr rows, const std::string& origin,
                          std::span<const Message> messages) {
  std::vector<int64_t> numbers(messages.size());
  std::ranges::transform(messages, numbers.begin(), &Message::number);
  return {std::move(rows), origin, 1,
          std::make_shared<const std::vector<int64_t>>(std::move(numbers))};
}

Status SiftMessages(const SourceSite& site, const std::string& origin,
                    std::span<const Message> messages,
                    const std::function<Result<BatchPtr>(std::span<const Message>)>& take,
                    const Emit& emit) {
  const Result<BatchPtr> rows = take(messages);
  if (rows.ok()) return EmitWithOrigin(RowsOfMessages(*rows, origin, messages), emit);
  if (KindOf(rows.status()) != ErrorKind::kInput) return rows.status();
  if (messages.size() == 1) {
    ARROW_RETURN_NOT_OK(RejectMessage(site, origin, messages.front(), rows.status()));
    return EmitNothing(emit);
  }
  ARROW_RETURN_NOT_OK(SiftMessages(site, origin, messages.first(messages.size() / 2), take, emit));
  return SiftMessages(site, origin, messages.subspan(messages.size() / 2), take, emit);
}

}  // namespace parka
