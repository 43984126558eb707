#include "legalize/formulas/subgraph.h"

namespace sennet::importer {

const OnnxGraph* read_body(Call& call, std::string_view name, int64_t inputs, int64_t least_outputs) {
  const OnnxGraph* body = call.subgraph(name);
  if (!body) return nullptr;
  // Old files list initializers among the inputs.
  call.require(in_range(std::ssize(body->inputs) - inputs, 0, std::ssize(body->initializers)),
               "{} has {} inputs, expected {}", name, std::ssize(body->inputs), inputs);
  least_outputs = std::max<int64_t>(least_outputs, 1);
  call.require(std::ssize(body->outputs) >= least_outputs, "{} has {} outputs, expected {}", name,
               std::ssize(body->outputs), least_outputs);
  return call.failed() ? nullptr : body;
}

std::vector<DataType> stated_types(const OnnxGraph& body, size_t first) {
  std::vector<DataType> types;
  for (size_t i = first; i < body.outputs.size(); ++i) types.push_back(stated_type(body.outputs[i], DataType::float32));
  return types;
}

Bindings joined(Bindings first, const Bindings& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

void bind_all(Call& call, const Bindings& results) {
  for (int i = 0; i < call.output_count(); ++i) {
    call.bind(i, i < std::ssize(results) ? results[i] : Binding{call.graph.absent()});
  }
}

bool all_valid(const std::vector<Binding>& bindings) {
  return std::all_of(bindings.begin(), bindings.end(),
                     [](const Binding& binding) { return static_cast<bool>(binding); });
}

DataType stated_type(const OnnxValue& value, DataType fallback) {
  const Result<DataType> type = supported_type(value.type.element);
  return type ? *type : fallback;
}

}  // namespace sennet::importer
