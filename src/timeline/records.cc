#include "timeline/records.h"

#include "format/hudi_schemas.h"

namespace parka {

const nlohmann::json& MemberOf(const nlohmann::json& record, std::string_view field) {
  static const nlohmann::json kAbsent;
  const auto found = record.find(field);
  return found == record.end() ? kAbsent : *found;
}

std::string TextOf(const nlohmann::json& record, std::string_view field) {
  const nlohmann::json& value = MemberOf(record, field);
  return value.is_string() ? value.get<std::string>() : std::string();
}

std::vector<std::string> TextsOf(const nlohmann::json& record, std::string_view field) {
  std::vector<std::string> texts;
  for (const nlohmann::json& value : MemberOf(record, field)) {
    if (value.is_string()) texts.push_back(value.get<std::string>());
  }
  return texts;
}

Status WriteRecord(const Timeline& timeline, const Instant& instant, std::string_view record_name,
                   const nlohmann::json& record) {
  ARROW_ASSIGN_OR_RAISE(const std::string bytes, EncodeHudiRecord(record_name, record));
  return timeline.WriteState(instant, bytes);
}

Status DropPending(const Timeline& timeline, const Instant& pending) {
  ARROW_RETURN_NOT_OK(timeline.RemoveState(pending, State::kInflight));
  ARROW_RETURN_NOT_OK(timeline.RemoveState(pending, State::kRequested));
  return timeline.context().storage->SyncFolder(timeline.location().folder);
}

std::vector<Instant> InstantsOf(const Timeline& timeline, Action action) {
  std::vector<Instant> found;
  for (const Instant& instant : timeline.instants()) {
    if (instant.action == action) found.push_back(instant);
  }
  return found;
}

std::vector<Instant> PendingInstantsOf(const Timeline& timeline, Action action) {
  std::vector<Instant> found = InstantsOf(timeline, action);
  std::erase_if(found, [](const Instant& instant) { return instant.completed(); });
  return found;
}

}  // namespace parka
