#include "stream/runtime/graphs.h"

#include <set>

#include <xxhash.h>

#include "base/text.h"

namespace parka::flow {
namespace {

constexpr int kMostSubtasks = 256;

Status AddStreamNodes(Graphs& graphs, int parallelism) {
  const std::vector<Transformation>& steps = *graphs.steps;
  std::vector<int> node_of_step(steps.size());
  std::set<std::string> ids;
  for (size_t i = 0; i < steps.size(); ++i) {
    const Transformation& step = steps[i];
    if (step.is_exchange()) {
      node_of_step[i] = node_of_step[step.input];
      continue;
    }
    StreamNode node{&step, step.uid, step.parallelism == 0 ? parallelism : step.parallelism,
                    step.slot_group};
    if (node.parallelism < 1 || node.parallelism > (i == 0 ? 1 : kMostSubtasks)) {
      return BadUsage("{}: the parallelism must be from 1 to {}, and 1 for a source", step.name,
                      kMostSubtasks);
    }
    node_of_step[i] = static_cast<int>(graphs.nodes.size());
    std::string lineage = step.name;
    if (step.input >= 0) {
      node.input = node_of_step[step.input];
      StreamNode& input = graphs.nodes[node.input];
      if (steps[step.input].is_exchange()) node.exchange_step = &steps[step.input];
      node.exchange = node.exchange_step != nullptr           ? node.exchange_step->exchange
                      : input.parallelism == node.parallelism ? Exchange::kForward
                                                              : Exchange::kRebalance;
      if (node.slot_group.empty()) node.slot_group = input.slot_group;
      lineage += fmt::format("/{}/{}", input.id, input.outputs.size());
      input.outputs.push_back(node_of_step[i]);
    }
    if (node.slot_group.empty()) node.slot_group = "default";
    if (node.id.empty()) node.id = fmt::format("{:08x}", XXH32(lineage.data(), lineage.size(), 0));
    if (!ids.insert(node.id).second) return BadUsage("two steps have the id {}", Quoted(node.id));
    graphs.nodes.push_back(std::move(node));
  }
  return Status::OK();
}

bool IsChainable(const StreamNode& upstream, const StreamNode& node) {
  return node.exchange == Exchange::kForward && upstream.slot_group == node.slot_group &&
         upstream.step->chaining != Chaining::kNever && node.step->chaining == Chaining::kAlways;
}

void Chain(Graphs& graphs) {
  for (int i = 0; i < std::ssize(graphs.nodes); ++i) {
    const StreamNode& node = graphs.nodes[i];
    const bool is_chained = node.input >= 0 && IsChainable(graphs.nodes[node.input], node);
    if (!is_chained) graphs.vertices.emplace_back();
    graphs.vertex_of_node.push_back(is_chained ? graphs.vertex_of_node[node.input]
                                               : static_cast<int>(graphs.vertices.size() - 1));
    graphs.vertices[graphs.vertex_of_node.back()].nodes.push_back(i);
  }
}

void Expand(Graphs& graphs) {
  for (int vertex = 0; vertex < std::ssize(graphs.vertices); ++vertex) {
    const StreamNode& head = graphs.HeadOf(vertex);
    for (int subtask = 0; subtask < head.parallelism; ++subtask) {
      ExecutionVertex made{vertex, subtask};
      for (int i = 0; i < std::ssize(graphs.subtasks); ++i) {
        const ExecutionVertex& other = graphs.subtasks[i];
        if (other.vertex != graphs.vertex_of_node[head.input]) continue;
        if (head.exchange != Exchange::kForward || other.subtask == subtask)
          made.inputs.push_back(i);
      }
      graphs.subtasks.push_back(std::move(made));
    }
  }
}

}  // namespace

Result<Graphs> Graphs::Plan(const std::vector<Transformation>& steps, int parallelism) {
  Graphs graphs{&steps};
  ARROW_RETURN_NOT_OK(AddStreamNodes(graphs, parallelism));
  Chain(graphs);
  Expand(graphs);
  return graphs;
}

std::string Graphs::NameOf(int vertex) const {
  std::vector<std::string> names;
  for (const int node : vertices[vertex].nodes) names.push_back(nodes[node].step->name);
  return Join(names, " -> ");
}

}  // namespace parka::flow
