#pragma once

#include "legalize/call.h"

// What the operators with a subgraph share: checking it against the node, and handing on its results.
namespace sennet::importer {

using Bindings = std::vector<Binding>;

/// Consumes the attribute, and checks the counts of the graph's inputs and of its outputs, which the node may leave
/// unused. Null after an error.
const OnnxGraph* read_body(Call& call, std::string_view name, int64_t inputs, int64_t least_outputs);
/// The element type that a subgraph states for a value, or the fallback.
DataType stated_type(const OnnxValue& value, DataType fallback);
/// The types that a body states for its outputs from `first` on.
std::vector<DataType> stated_types(const OnnxGraph& body, size_t first);

Bindings joined(Bindings first, const Bindings& second);
/// False if any is the result of an error.
bool all_valid(const Bindings& bindings);
/// Sets all outputs of the node. Those that `results` lacks count as lost to an error.
void bind_all(Call& call, const Bindings& results);

}  // namespace sennet::importer
