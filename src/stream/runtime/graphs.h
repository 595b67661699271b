#pragma once

#include <string>
#include <vector>

#include "stream/runtime/transformation.h"

// A job is planned as in Flink: transformations, then the stream graph, the job graph and the
// execution graph. Every step has one input, so each graph is a tree.
namespace parka::flow {

struct StreamNode {
  const Transformation* step = nullptr;
  std::string id;
  int parallelism = 1;
  std::string slot_group;
  // The edge that leads here.
  int input = -1;
  Exchange exchange = Exchange::kForward;
  const Transformation* exchange_step = nullptr;  ///< Null for the default one.
  std::vector<int> outputs;
};

/// Nodes that share each subtask's thread. The first is the head.
struct JobVertex {
  std::vector<int> nodes;
};

struct ExecutionVertex {
  int vertex = 0;
  int subtask = 0;
  std::vector<int> inputs;  ///< The execution vertices that have a queue to this one.
};

struct Graphs {
  const std::vector<Transformation>* steps = nullptr;
  std::vector<StreamNode> nodes;
  std::vector<JobVertex> vertices;
  std::vector<int> vertex_of_node;
  std::vector<ExecutionVertex> subtasks;  ///< The source's is first.

  /// `steps` must outlive the result.
  static Result<Graphs> Plan(const std::vector<Transformation>& steps, int parallelism);

  const StreamNode& HeadOf(int vertex) const { return nodes[vertices[vertex].nodes.front()]; }
  std::string NameOf(int vertex) const;
};

std::string Explain(const Graphs& graphs, ExplainFormat format);

}  // namespace parka::flow
