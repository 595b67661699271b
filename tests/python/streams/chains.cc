// Prints the job graph of each topology on standard input. A line has four words for each step
// after the source: its input's number, the exchange, its parallelism, and how it chains.
#include <iostream>
#include <sstream>

#include <parka/dataflow.h>

int main() {
  using parka::DataStream;
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream words(line);
    std::vector<DataStream> steps = {DataStream::From("-").Name("n0")};
    std::string exchange;
    std::string chaining;
    for (int input = 0, parallelism = 0; words >> input >> exchange >> parallelism >> chaining;) {
      DataStream step = steps.at(input);
      if (exchange == "key") step = step.KeyBy({"id"});
      if (exchange == "custom") step = step.PartitionCustom(nullptr);
      if (exchange == "rebalance") step = step.Rebalance();
      step = step.Map(nullptr).Name("n" + std::to_string(steps.size())).Parallelism(parallelism);
      if (chaining == "head") step.StartNewChain();
      if (chaining == "never") step.DisableChaining();
      if (chaining == "apart" || chaining == "default") step.SlotSharingGroup(chaining);
      steps.push_back(step);
    }
    std::cout << steps.front().Explain(parka::ExplainFormat::kJson).ValueOrDie() << "---\n";
  }
}
