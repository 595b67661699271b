// Avro records: bare ones of a given schema, or those that start with a zero byte and the id that a
// registry knows their schema by.
#include <arpa/inet.h>

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/uri.h>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "format/avro/arrow_types.h"
#include "format/avro/columns.h"
#include "format/base64.h"
#include "net/retry.h"
#include "net/url.h"
#include "storage/files.h"
#include "stream/sources/decoder.h"

namespace parka {
namespace {

constexpr size_t kSchemaIdBytes = 5;

struct RecordType {
  avro::Schema schema;
  std::vector<std::string> fields;

  static Result<RecordType> Parse(std::string_view json) {
    if (json.starts_with("\xEF\xBB\xBF")) json.remove_prefix(3);
    ARROW_ASSIGN_OR_RAISE(const avro::Schema schema, avro::Schema::Parse(json));
    ARROW_ASSIGN_OR_RAISE(const SchemaPtr columns, avro::ToArrow(schema));
    return RecordType{schema, columns->field_names()};
  }
};

class AvroMessages final : public Decoder {
 public:
  explicit AvroMessages(SourceSite site) : site_(std::move(site)) {}

  Status UseFile(const std::string& path) {
    const Result<std::string> json = ReadFile(*LocalStorage(), path);
    const Result<RecordType> type = json.ok() ? RecordType::Parse(*json) : json.status();
    if (!type.ok()) return BadUsage("--schema-file {}: {}", path, type.status().message());
    types_[0] = *type;
    return Status::OK();
  }

  Status UseRegistry(const std::string& address) {
    const std::optional<Url> url = SplitUrl(address);
    if (!url) return BadUsage("--registry needs an http:// or https:// URL");
    registry_ = fmt::format("{}://{}{}", url->scheme, url->Host(),
                            url->path.substr(0, url->path.find_last_not_of('/') + 1));
    const size_t at = url->authority.rfind('@');
    login_ = at == std::string::npos ? Variable("PARKA_REGISTRY_LOGIN")
                                     : arrow::util::UriUnescape(url->authority.substr(0, at));
    return MakeHttpClient({.ca_file = OptionOrVariable(site_.storage, "ca_file")}).Value(&http_);
  }

  Status Decode(const std::string& origin, std::span<const Message> messages,
                const Emit& emit) override {
    while (!messages.empty()) {
      const int64_t id = IdOf(messages.front());
      const size_t count =
          std::ranges::find_if(messages, [&](const Message& each) { return IdOf(each) != id; }) -
          messages.begin();
      ARROW_RETURN_NOT_OK(SiftMessages(
          site_, origin, messages.first(count),
          [&](std::span<const Message> some) { return DecodeRun(id, some); }, emit));
      messages = messages.subspan(count);
    }
    return Status::OK();
  }

 private:
  /// Negative if the message cannot be one of ours.
  int64_t IdOf(const Message& message) const {
    if (message.value.data() == nullptr) return -1;
    if (http_ == nullptr) return 0;
    if (message.value.size() < kSchemaIdBytes || message.value[0] != '\0') return -1;
    uint32_t id = 0;
    std::memcpy(&id, message.value.data() + 1, sizeof id);
    return ntohl(id);
  }

  Result<RecordType> Fetch(int64_t id) const {
    HttpRequest request{.url = fmt::format("{}/schemas/ids/{}", registry_, id)};
    if (!login_.empty()) request.headers["authorization"] = "Basic " + EncodeBase64(login_);
    ARROW_ASSIGN_OR_RAISE(const HttpResponse response, SendWithRetries(*http_, request));
    const auto json = nlohmann::json::parse(response.body, nullptr, /*allow_exceptions=*/false);
    constexpr int kSchemaNotFound = 40403;
    if (json.is_object() && json.value("error_code", 0) == kSchemaNotFound)
      return BadInput("the registry has no schema {}", id);
    if (response.status != 200 || !json.is_object() || !json.contains("schema")) {
      return StorageFailure("{} answers {}", request.url, response.status);
    }
    const Result<RecordType> type = RecordType::Parse(json["schema"].get<std::string>());
    return type.ok() ? type
                     : Unsupported("the registry's schema {}: {}", id, type.status().message());
  }

  Result<BatchPtr> DecodeRun(int64_t id, std::span<const Message> messages) {
    if (id < 0) return BadInput("the record has no value, or does not start with a schema's id");
    if (!types_.contains(id)) {
      ARROW_ASSIGN_OR_RAISE(RecordType type, Fetch(id));
      types_[id] = std::move(type);
    }
    std::string sized;
    for (const Message& message : messages) {
      const std::string_view record = message.value.substr(http_ == nullptr ? 0 : kSchemaIdBytes);
      const uint32_t size = htonl(record.size());
      sized.append(reinterpret_cast<const char*>(&size), sizeof size).append(record);
    }
    const RecordType& type = types_[id];
    const Result<BatchPtr> rows =
        avro::DecodeSizedRecords(type.schema, sized, std::ssize(messages), type.fields);
    if (rows.ok() && (*rows)->ValidateFull().ok()) return rows;
    return BadInput("the record does not match its Avro schema");
  }

  SourceSite site_;
  std::shared_ptr<HttpClient> http_;
  std::string registry_;
  std::string login_;
  std::map<int64_t, RecordType> types_;
};

}  // namespace

Result<std::unique_ptr<Decoder>> AvroDecoder(const SourceOptions& options, const SourceSite& site) {
  if (options.schema_file.empty() == options.registry.empty())
    return BadUsage("Avro needs either --schema-file or --registry");
  auto decoder = std::make_unique<AvroMessages>(site);
  ARROW_RETURN_NOT_OK(options.registry.empty() ? decoder->UseFile(options.schema_file)
                                               : decoder->UseRegistry(options.registry));
  return decoder;
}

}  // namespace parka
