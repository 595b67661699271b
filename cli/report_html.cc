#include <algorithm>
#include <span>

#include <fmt/format.h>

#include "report.h"
#include "results_text.h"

namespace parka::cli {
namespace {

constexpr size_t kMostListed = 200;
constexpr size_t kMostCharted = 30;

constexpr std::string_view kPageHead = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
body { max-width: 64rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h2 { margin: 2rem 0 .3rem; font-size: 1.15rem }
section { overflow-x: auto }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .6rem; border-bottom: 1px solid #8884; text-align: right; white-space: nowrap }
th:first-child, td:first-child { text-align: left; white-space: pre-wrap; min-width: 11em; unicode-bidi: isolate }
td:has(.bar) { width: 35%; min-width: 8em }
.bar { display: flex; height: .8rem }
.key { display: inline-block; width: .8rem; height: .8rem; margin: 0 .3rem 0 .8rem }
.c0 { background: #0072b2 } .c1 { background: #e69f00 } .c2 { background: #009e73 } .c3 { background: #cc79a7 }
</style>
)";

using Cells = std::vector<std::string>;

std::string Escaped(std::string_view text) {
  std::string html;
  for (const char letter : text) {
    const bool is_markup = std::string_view("&<>\"'").find(letter) != std::string_view::npos;
    html += is_markup ? fmt::format("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
  return html;
}

/// Parts side by side, of which `whole` would fill the cell.
std::string Bar(const std::vector<double>& parts, double whole) {
  std::string html = R"(<div class="bar" aria-hidden="true">)";
  for (size_t i = 0; i < parts.size() && whole > 0; ++i) {
    html += fmt::format(R"(<span class="c{}" style="width:{:.2f}%"></span>)", i,
                        100 * parts[i] / whole);
  }
  return html + "</div>";
}

std::string Legend(const Cells& names) {
  std::string html;
  for (size_t i = 0; i < names.size(); ++i) {
    html += fmt::format(R"(<span class="key c{}"></span>{})", i, names[i]);
  }
  return html;
}

/// `note` and the cells are HTML.
std::string Section(std::string_view id, std::string_view title, std::string_view note,
                    const Cells& header, const std::vector<Cells>& rows) {
  std::string html = fmt::format("<section id=\"{}\"><h2>{}</h2>\n", id, title);
  if (rows.empty()) return html + "<p>Nothing to show yet.</p></section>\n";
  if (!note.empty()) html += fmt::format("<p>{}</p>\n", note);
  html += fmt::format("<table><thead><tr><th>{}<tbody>\n", fmt::join(header, "<th>"));
  for (const Cells& row : rows) html += fmt::format("<tr><td>{}\n", fmt::join(row, "<td>"));
  return html + "</table></section>\n";
}

std::string Summary(const TableInfo& info) {
  const auto names = [](const Cells& list) {
    return list.empty() ? "none" : Escaped(fmt::to_string(fmt::join(list, ", ")));
  };
  return fmt::format(
      "<title>{0}: Parka report</title>\n<h1>{0}</h1>\n"
      "<p>{1}, version {2}. {3} in {4} and {5}.<br>Key: {6}. Partitioned by: {7}. Index: "
      "{8}.</p>\n",
      Escaped(info.name), info.type == TableType::kCopyOnWrite ? "Copy-on-write" : "Merge-on-read",
      info.table_version, ByteSize(info.bytes), Counted(info.base_files, "base file"),
      Counted(info.log_files, "log file"), names(info.key), names(info.partition_by),
      Escaped(info.index));
}

std::string AdviceSection(const Cells& advice) {
  std::string items;
  for (const std::string& each : advice) {
    items += "<li>";
    bool in_code = false;
    for (const char letter : Escaped(each)) {
      if (letter == '`') in_code = !in_code;
      items += letter != '`' ? std::string(1, letter) : in_code ? "<code>" : "</code>";
    }
  }
  return fmt::format("<section id=\"advice\"><h2>Advice</h2>{}</section>\n",
                     items.empty() ? "<p>Nothing needs attention.</p>" : "<ul>" + items + "</ul>");
}

std::string PartitionSection(const std::vector<Report::Partition>& all) {
  std::vector<Cells> rows;
  for (const Report::Partition& each : std::span(all).first(std::min(all.size(), kMostListed))) {
    rows.push_back(
        {each.path.empty() ? "(the whole table)" : Escaped(each.path),
         fmt::to_string(each.base_files), fmt::to_string(each.log_files),
         ByteSize(each.bytes / (each.base_files + each.log_files)), ByteSize(each.bytes),
         Bar({static_cast<double>(each.bytes)}, static_cast<double>(all.front().bytes))});
  }
  return Section(
      "partitions", "File sizes by partition",
      rows.size() < all.size() ? fmt::format("The largest {} of {}.", rows.size(), all.size()) : "",
      {"Partition", "Base files", "Log files", "Mean file", "Total", ""}, rows);
}

std::string BytesSection(std::vector<TimelineEntry> commits) {
  std::erase_if(commits, [](const TimelineEntry& each) { return each.bytes_written == 0; });
  commits.resize(std::min(commits.size(), kMostCharted));
  std::vector<Cells> rows;
  for (const TimelineEntry& each : commits) {
    const int64_t most = std::ranges::max(commits, {}, &TimelineEntry::bytes_written).bytes_written;
    const int64_t changed = BytesChanged(each);
    rows.push_back(
        {Escaped(each.instant), Escaped(each.operation), ByteSize(changed),
         ByteSize(each.bytes_written),
         Bar({static_cast<double>(changed), static_cast<double>(each.bytes_written - changed)},
             static_cast<double>(most))});
  }
  return Section(
      "bytes", "Bytes written against bytes changed",
      "Changed bytes are estimated from row counts." + Legend({"changed", "carried over"}),
      {"Commit", "Operation", "Changed", "Written", ""}, rows);
}

std::string TimeSection(std::vector<TimelineEntry> commits) {
  const Cells phases = {"input", "begin", "index", "write"};
  const auto total = [](const TimelineEntry& each) {
    double seconds = 0;
    for (const PhaseTime& phase : each.phases) seconds += phase.seconds;
    return seconds;
  };
  std::erase_if(commits, [](const TimelineEntry& each) { return each.phases.empty(); });
  commits.resize(std::min(commits.size(), kMostCharted));
  std::vector<Cells> rows;
  for (const TimelineEntry& each : commits) {
    Cells& row = rows.emplace_back(Cells{Escaped(each.instant)});
    std::vector<double> parts;
    for (const std::string& name : phases) {
      const auto found = std::ranges::find(each.phases, name, &PhaseTime::phase);
      parts.push_back(found == each.phases.end() ? 0 : found->seconds);
      row.push_back(fmt::format("{:.3f}", parts.back()));
    }
    row.push_back(Bar(parts, total(std::ranges::max(commits, {}, total))));
  }
  return Section("time", "Where commit time goes",
                 "Seconds of Parka's own writes, up to the commit's last step." + Legend(phases),
                 {"Commit", "Input", "Begin", "Index", "Write", ""}, rows);
}

std::string TimelineSection(const std::vector<TimelineEntry>& all) {
  std::vector<Cells> rows;
  for (const TimelineEntry& each : std::span(all).first(std::min(all.size(), kMostListed))) {
    rows.push_back({Escaped(each.instant), Escaped(each.action), Escaped(each.state),
                    Escaped(each.operation), fmt::to_string(each.rows_inserted),
                    fmt::to_string(each.rows_updated), fmt::to_string(each.rows_deleted)});
  }
  return Section(
      "timeline", "Timeline",
      rows.size() < all.size() ? fmt::format("The newest {} of {}.", rows.size(), all.size()) : "",
      {"Instant", "Action", "State", "Operation", "Inserted", "Updated", "Deleted"}, rows);
}

}  // namespace

std::string ToHtml(const Report& report) {
  return std::string(kPageHead) + Summary(report.info) + AdviceSection(report.advice) +
         PartitionSection(report.partitions) + BytesSection(report.timeline) +
         TimeSection(report.timeline) + TimelineSection(report.timeline);
}

}  // namespace parka::cli
