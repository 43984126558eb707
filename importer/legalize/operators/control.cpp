#include "legalize/formulas/loop.h"
#include "legalize/formulas/subgraph.h"
#include "legalize/formulas/variables.h"
#include "legalize/operators.h"

// If and Loop. A branch whose condition import knows is legalized in place. Otherwise each subgraph becomes a block of
// layers, which hands its results out through variables.
namespace sennet::importer {
namespace {

/// The inputs of a Loop. Its body has the iteration in the place of the trips.
struct LoopNode {
  enum : uint8_t { kTrips, kCondition, kFirstCarried };
};

/// A tensor of one element as a scalar. Absent stays absent.
Expr as_single(Call& call, Expr x, DataType type, const char* what) {
  if (!x) return x;
  call.require(x.type() == type, "{} has type {}, expected {}", what, x.type(), type);
  return x.rank() == 0 ? x : reshape(x, call.graph.ints({}));
}

void if_else(Call& call) {
  Graph& graph = call.graph;
  const Expr condition = as_single(call, call.in(kFirstInput), DataType::boolean, "the condition");
  const OnnxGraph* then_branch = read_body(call, "then_branch", 0, call.output_count());
  const OnnxGraph* else_branch = read_body(call, "else_branch", 0, call.output_count());
  if (call.failed()) return;
  if (const std::optional<double> known = condition.scalar()) {
    bind_all(call, call.run_subgraph(*known != 0 ? *then_branch : *else_branch, {}, false));
    return;
  }

  // Both branches write the same variables.
  std::vector<Variable> variables(call.output_count(), Variable(graph));
  bool is_valid = true;
  bool gives_results = false;
  graph.mark(LayerType::If, {condition});
  for (const bool is_then : {true, false}) {
    const OnnxGraph& branch = is_then ? *then_branch : *else_branch;
    const Bindings results = call.failed() ? Bindings() : call.run_subgraph(branch, {}, true);
    is_valid &= all_valid(results);
    gives_results |= !results.empty();
    for (size_t i = 0; is_valid && i < std::min(variables.size(), results.size()); ++i) {
      variables[i].assign(results[i], AssignParams::branch_result);
    }
    graph.mark(is_then ? LayerType::Else : LayerType::EndIf);
  }
  if (call.failed()) return;
  // If both have a shape error, every run that gets here fails. This reports the first.
  if (!gives_results) {
    bind_all(call, call.run_subgraph(*then_branch, {}, false));
    return;
  }
  Bindings results;
  for (size_t i = 0; is_valid && i < variables.size(); ++i) results.push_back(variables[i].read(variables[i].form()));
  bind_all(call, results);
}

/// A body's outputs are its condition, the carried values, and then what is stacked.
constexpr int kFirstCarriedResult = 1;

/// For each of a Loop's carried values, whether the body hands it on as it came. TensorFlow passes weights in that way.
std::vector<bool> find_unchanged(const OnnxGraph& body, size_t carried) {
  std::unordered_map<std::string_view, std::string_view> originals;
  const auto original = [&](std::string_view name) {
    const auto found = originals.find(name);
    return found == originals.end() ? name : found->second;
  };
  for (const OnnxNode& node : body.nodes) {
    if (node.op_type != "Identity" || !node.domain.empty() || node.inputs.size() != 1 || node.outputs.size() != 1) {
      continue;
    }
    originals.emplace(node.outputs[0], original(node.inputs[0]));
  }
  std::vector<bool> unchanged;
  for (size_t i = 0; i < carried; ++i) {
    unchanged.push_back(original(body.outputs[kFirstCarriedResult + i].name) ==
                        body.inputs[LoopNode::kFirstCarried + i].name);
  }
  return unchanged;
}

/// The iteration or the condition. They are scalars, unless the body asks for a list of one.
Binding loop_argument(Expr scalar, const OnnxValue& parameter) {
  return Binding::of(parameter.type.sizes.size() == 1 ? unsqueeze(scalar, {0}) : scalar);
}

/// A Loop's carried values, of which only those that the body changes need to travel around the loop.
struct CarriedValues {
  Bindings initial;
  std::vector<bool> is_unchanged;

  /// Those that change, out of one for each.
  Bindings changing(std::span<const Binding> all) const {
    Bindings some;
    for (size_t i = 0; i < initial.size(); ++i) {
      if (!is_unchanged[i]) some.push_back(all[i]);
    }
    return some;
  }

  /// One for each, from those that change.
  Bindings with_unchanged(const Bindings& some) const {
    Bindings all;
    size_t next = 0;
    for (size_t i = 0; i < initial.size(); ++i) all.push_back(is_unchanged[i] ? initial[i] : some[next++]);
    return all;
  }
};

/// Sorts the outputs of a body. Nothing if it gave none.
std::optional<LoopResults> results_of_pass(Call& call, const CarriedValues& carried, const Bindings& outputs) {
  if (outputs.empty()) return std::nullopt;
  if (!all_valid(outputs)) return LoopResults{outputs};
  const Expr condition = outputs.front().value;
  call.require(static_cast<bool>(condition), "the body's condition must be a tensor");
  const auto first_stacked = outputs.begin() + kFirstCarriedResult + std::ssize(carried.initial);
  return LoopResults{
      .carried = carried.changing(std::span(outputs).subspan(kFirstCarriedResult)),
      .stacked = Bindings(first_stacked, outputs.end()),
      .condition = as_single(call, condition, DataType::boolean, "the body's condition"),
  };
}

void loop(Call& call) {
  CarriedValues carried;
  for (int i = LoopNode::kFirstCarried; i < call.input_count(); ++i) carried.initial.push_back(call.binding(i));
  const int64_t count = std::ssize(carried.initial);
  const OnnxGraph* body = read_body(call, "body", LoopNode::kFirstCarried + count,
                                    kFirstCarriedResult + std::max<int64_t>(count, call.output_count()));
  if (!body) return;
  carried.is_unchanged = find_unchanged(*body, count);

  const Expr yes = call.graph.scalar_int(1, DataType::boolean);
  LoopSpec spec = {
      .trips = as_single(call, call.optional(LoopNode::kTrips), DataType::int64, "the trip count"),
      .condition = as_single(call, call.optional(LoopNode::kCondition), DataType::boolean, "the condition"),
      .initial = carried.changing(carried.initial),
      .stacked_types = stated_types(*body, kFirstCarriedResult + count),
  };
  // With neither, only the body's condition could ever end the loop.
  if (!spec.trips && !spec.condition) spec.condition = yes;
  spec.body = [&](Expr iteration, const Bindings& changing, bool may_not_run) {
    const Bindings counters = {loop_argument(iteration, body->inputs[LoopNode::kTrips]),
                               loop_argument(yes, body->inputs[LoopNode::kCondition])};
    const Bindings arguments = joined(counters, carried.with_unchanged(changing));
    return results_of_pass(call, carried, call.run_subgraph(*body, arguments, may_not_run));
  };
  const LoopResults results = add_loop(call, spec);
  bind_all(call, joined(carried.with_unchanged(results.carried), results.stacked));
}

constexpr OperatorDef kOperators[] = {
    {"If", 1, if_else},
    {"Loop", 1, loop,
     "With a trip count and no condition input, the body's condition is ignored, as the specification says."},
};

}  // namespace

std::span<const OperatorDef> control_operators() { return kOperators; }

}  // namespace sennet::importer
