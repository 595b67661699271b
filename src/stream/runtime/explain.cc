#include <array>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "stream/runtime/graphs.h"

namespace parka::flow {
namespace {

using GraphJson = nlohmann::ordered_json;

std::string ExchangeName(const StreamNode& node) {
  constexpr std::array kNames = {"FORWARD", "REBALANCE", "HASH", "CUSTOM", "SIGNAL"};
  const std::string kind = kNames.at(static_cast<size_t>(node.exchange));
  const bool is_named =
      node.exchange_step != nullptr && node.exchange_step->name.starts_with("by ");
  return is_named ? kind + ' ' + node.exchange_step->name : kind;
}

/// Each graph is a list of members, which name their `inputs` by their places in it.
GraphJson GraphsAsJson(const Graphs& graphs) {
  const auto inputs = [](int input) {
    return input < 0 ? GraphJson::array() : GraphJson::array({input});
  };
  GraphJson json;
  for (const Transformation& step : *graphs.steps) {
    json["transformations"].push_back(
        {{"name", step.name}, {"kind", step.kind}, {"inputs", inputs(step.input)}});
  }
  for (const StreamNode& node : graphs.nodes) {
    json["stream_graph"].push_back({{"name", node.step->name},
                                    {"id", node.id},
                                    {"parallelism", node.parallelism},
                                    {"inputs", inputs(node.input)},
                                    {"exchange", node.input < 0 ? "" : ExchangeName(node)}});
  }
  for (int vertex = 0; vertex < std::ssize(graphs.vertices); ++vertex) {
    const StreamNode& head = graphs.HeadOf(vertex);
    json["job_graph"].push_back(
        {{"name", graphs.NameOf(vertex)},
         {"parallelism", head.parallelism},
         {"inputs", inputs(vertex == 0 ? -1 : graphs.vertex_of_node[head.input])},
         {"exchange", vertex == 0 ? "" : ExchangeName(head)}});
  }
  for (const ExecutionVertex& each : graphs.subtasks) {
    const std::string name = fmt::format("{} ({}/{})", graphs.NameOf(each.vertex), each.subtask + 1,
                                         graphs.HeadOf(each.vertex).parallelism);
    json["execution_graph"].push_back({{"name", name}, {"inputs", each.inputs}});
  }
  return json;
}

std::string LabelOf(const GraphJson& member) {
  std::string label = member["name"];
  if (member.contains("kind")) label += fmt::format(" [{}]", member["kind"].get<std::string>());
  if (member.contains("id")) label += fmt::format(" [{}]", member["id"].get<std::string>());
  if (member.contains("parallelism"))
    label += fmt::format(" x{}", member["parallelism"].get<int>());
  return label;
}

std::string GraphsAsText(const GraphJson& json) {
  std::string text;
  for (const auto& [title, members] : json.items()) {
    text += fmt::format("{}{}:\n", text.empty() ? "" : "\n", title);
    for (size_t i = 0; i < members.size(); ++i) {
      const std::vector<int> inputs = members[i]["inputs"];
      text += fmt::format("{:>4}  {}", i, LabelOf(members[i]));
      if (!inputs.empty())
        text += fmt::format("  <- {} {}", fmt::join(inputs, ","), members[i].value("exchange", ""));
      if (text.ends_with(' ')) text.pop_back();
      text += '\n';
    }
  }
  return text;
}

std::string GraphsAsDot(const GraphJson& json) {
  const auto quoted = [](const std::string& text) { return GraphJson(text).dump(); };
  std::string dot = "digraph parka {\n  node [shape=box];\n";
  for (const auto& [title, members] : json.items()) {
    dot += fmt::format("  subgraph cluster_{0} {{\n    label={0};\n", title);
    for (size_t i = 0; i < members.size(); ++i) {
      dot += fmt::format("    {}_{} [label={}];\n", title, i, quoted(LabelOf(members[i])));
      for (const int input : members[i]["inputs"]) {
        dot += fmt::format("    {0}_{1} -> {0}_{2} [label={3}];\n", title, input, i,
                           quoted(members[i].value("exchange", "")));
      }
    }
    dot += "  }\n";
  }
  return dot + "}\n";
}

}  // namespace

std::string Explain(const Graphs& graphs, ExplainFormat format) {
  const GraphJson json = GraphsAsJson(graphs);
  if (format == ExplainFormat::kJson) return json.dump(2) + '\n';
  return format == ExplainFormat::kDot ? GraphsAsDot(json) : GraphsAsText(json);
}

}  // namespace parka::flow
