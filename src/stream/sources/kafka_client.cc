#include "stream/sources/kafka_client.h"

#include <array>

#include "base/text.h"
#include "net/shared_library.h"

namespace parka {

struct KafkaLibrary : SharedLibrary {
  KafkaLibrary() : SharedLibrary("Kafka", {"librdkafka.so.1"}) {}

  PARKA_IMPORT(rd_kafka_clusterid);
  PARKA_IMPORT(rd_kafka_conf_destroy);
  PARKA_IMPORT(rd_kafka_conf_new);
  PARKA_IMPORT(rd_kafka_conf_set);
  PARKA_IMPORT(rd_kafka_conf_set_error_cb);
  PARKA_IMPORT(rd_kafka_conf_set_log_cb);
  PARKA_IMPORT(rd_kafka_conf_set_opaque);
  PARKA_IMPORT(rd_kafka_consume_batch_queue);
  PARKA_IMPORT(rd_kafka_consume_start_queue);
  PARKA_IMPORT(rd_kafka_consume_stop);
  PARKA_IMPORT(rd_kafka_destroy);
  PARKA_IMPORT(rd_kafka_err2str);
  PARKA_IMPORT(rd_kafka_get_watermark_offsets);
  PARKA_IMPORT(rd_kafka_last_error);
  PARKA_IMPORT(rd_kafka_mem_free);
  PARKA_IMPORT(rd_kafka_message_destroy);
  PARKA_IMPORT(rd_kafka_metadata);
  PARKA_IMPORT(rd_kafka_metadata_destroy);
  PARKA_IMPORT(rd_kafka_new);
  PARKA_IMPORT(rd_kafka_poll);
  PARKA_IMPORT(rd_kafka_query_watermark_offsets);
  PARKA_IMPORT(rd_kafka_queue_destroy);
  PARKA_IMPORT(rd_kafka_queue_new);
  PARKA_IMPORT(rd_kafka_topic_destroy);
  PARKA_IMPORT(rd_kafka_topic_new);
};

namespace {

constexpr int kKafkaWaitMillis = 10'000;

/// The user's settings over the usual ones. Those that exactly-once rests on cannot be changed.
Result<std::map<std::string, std::string>> ClientSettings(
    const std::string& brokers, std::map<std::string, std::string> settings) {
  for (const auto& [key, value] : {std::pair("isolation.level", "read_committed"),
                                   {"auto.offset.reset", "error"},
                                   {"enable.partition.eof", "true"},
                                   {"enable.auto.commit", "false"},
                                   {"allow.auto.create.topics", "false"}}) {
    if (settings.try_emplace(key, value).first->second != value)
      return BadUsage("Kafka's {} must be {}", key, value);
  }
  settings.insert({{"bootstrap.servers", brokers},
                   {"client.id", "parka"},
                   {"fetch.wait.max.ms", "50"},
                   {"reconnect.backoff.max.ms", "1000"}});
  return settings;
}

}  // namespace

Result<std::unique_ptr<KafkaClient>> KafkaClient::Connect(
    const std::string& brokers, const std::string& topic,
    const std::map<std::string, std::string>& given) {
  ARROW_ASSIGN_OR_RAISE(const KafkaLibrary* library, Load<KafkaLibrary>());
  ARROW_ASSIGN_OR_RAISE(const auto settings, ClientSettings(brokers, given));
  std::unique_ptr<KafkaClient> client(new KafkaClient(*library, topic));
  ARROW_RETURN_NOT_OK(client->Open(settings));
  Result<int> partitions;
  for (int waited = 0; !(partitions = client->CountPartitions(1000)).ok(); waited += 1000) {
    if (KindOf(partitions.status()) != ErrorKind::kStorage || waited >= kKafkaWaitMillis)
      return About("Kafka at " + brokers, partitions.status());
  }
  char* cluster = library->rd_kafka_clusterid(client->client_, kKafkaWaitMillis);
  if (cluster == nullptr)
    return StorageFailure("Kafka at {} does not tell its cluster's id", brokers);
  client->cluster_ = cluster;
  library->rd_kafka_mem_free(client->client_, cluster);
  return client;
}

Status KafkaClient::Open(const std::map<std::string, std::string>& settings) {
  std::array<char, 512> reason{};
  rd_kafka_conf_t* conf = kafka_.rd_kafka_conf_new();
  for (const auto& [key, value] : settings) {
    const auto outcome =
        kafka_.rd_kafka_conf_set(conf, key.c_str(), value.c_str(), reason.data(), reason.size());
    if (outcome == RD_KAFKA_CONF_OK) continue;
    kafka_.rd_kafka_conf_destroy(conf);
    // The library's own words would quote the value.
    return BadUsage("librdkafka {} {}",
                    outcome == RD_KAFKA_CONF_UNKNOWN ? "has no setting" : "refuses the value of",
                    Quoted(key));
  }
  kafka_.rd_kafka_conf_set_opaque(conf, this);
  kafka_.rd_kafka_conf_set_log_cb(conf, [](const rd_kafka_t*, int, const char*, const char*) {});
  kafka_.rd_kafka_conf_set_error_cb(conf, [](rd_kafka_t*, int error, const char* text, void* self) {
    if (error != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN)
      static_cast<KafkaClient*>(self)->trouble_ = text;
  });
  client_ = kafka_.rd_kafka_new(RD_KAFKA_CONSUMER, conf, reason.data(), reason.size());
  if (client_ == nullptr) {
    kafka_.rd_kafka_conf_destroy(conf);
    return BadUsage("Kafka's settings: {}", reason.data());
  }
  queue_ = kafka_.rd_kafka_queue_new(client_);
  topic_ = kafka_.rd_kafka_topic_new(client_, topic_name_.c_str(), nullptr);
  return topic_ != nullptr ? Status::OK() : BadUsage("{} cannot be a topic", Quoted(topic_name_));
}

KafkaClient::~KafkaClient() {
  for (const int partition : started_) kafka_.rd_kafka_consume_stop(topic_, partition);
  if (queue_ != nullptr) kafka_.rd_kafka_queue_destroy(queue_);
  if (topic_ != nullptr) kafka_.rd_kafka_topic_destroy(topic_);
  if (client_ != nullptr) kafka_.rd_kafka_destroy(client_);
}

std::string KafkaClient::Describe(rd_kafka_resp_err_t error) const {
  return kafka_.rd_kafka_err2str(error);
}

std::string KafkaClient::TakeTrouble() {
  kafka_.rd_kafka_poll(client_, 0);
  return std::exchange(trouble_, {});
}

Result<int> KafkaClient::CountPartitions(int wait_millis) {
  const struct rd_kafka_metadata* metadata = nullptr;
  if (const auto error = kafka_.rd_kafka_metadata(client_, 0, topic_, &metadata, wait_millis);
      error != 0) {
    const std::string trouble = TakeTrouble();
    const bool is_refusal = trouble.find("SASL authentication") != std::string::npos ||
                            trouble.find("certificate") != std::string::npos;
    return Failure(is_refusal ? ErrorKind::kUsage : ErrorKind::kStorage,
                   trouble.empty() ? Describe(error) : trouble);
  }
  const rd_kafka_metadata_topic_t topic =
      metadata->topic_cnt > 0 ? metadata->topics[0] : rd_kafka_metadata_topic_t{};
  kafka_.rd_kafka_metadata_destroy(metadata);
  if (topic.err == 0 && topic.partition_cnt > 0) return topic.partition_cnt;
  return BadUsage("the topic {}: {}", Quoted(topic_name_), Describe(topic.err));
}

Result<std::pair<int64_t, int64_t>> KafkaClient::AskOffsets(int partition) {
  int64_t first = 0;
  int64_t end = 0;
  const auto error = kafka_.rd_kafka_query_watermark_offsets(
      client_, topic_name_.c_str(), partition, &first, &end, kKafkaWaitMillis);
  if (error == 0) return std::pair(first, end);
  return StorageFailure("the offsets of partition {}: {}", partition, Describe(error));
}

int64_t KafkaClient::KnownEnd(int partition) {
  int64_t first = -1;
  int64_t end = -1;
  kafka_.rd_kafka_get_watermark_offsets(client_, topic_name_.c_str(), partition, &first, &end);
  return end;
}

Status KafkaClient::Start(int partition, int64_t offset) {
  if (kafka_.rd_kafka_consume_start_queue(topic_, partition, offset, queue_) != 0) {
    return StorageFailure("cannot read partition {}: {}", partition,
                          Describe(kafka_.rd_kafka_last_error()));
  }
  started_.push_back(partition);
  return Status::OK();
}

std::vector<KafkaClient::Record> KafkaClient::Take(size_t most, int wait_millis) {
  std::vector<rd_kafka_message_t*> taken(most);
  taken.resize(std::max<ssize_t>(
      kafka_.rd_kafka_consume_batch_queue(queue_, wait_millis, taken.data(), most), 0));
  std::vector<Record> records;
  records.reserve(taken.size());
  for (rd_kafka_message_t* message : taken)
    records.emplace_back(message, kafka_.rd_kafka_message_destroy);
  return records;
}

}  // namespace parka
