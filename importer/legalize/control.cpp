#include "legalize/loop.h"
#include "legalize/operators.h"
#include "legalize/variables.h"

namespace sennet::importer {
namespace {

using Bindings = std::vector<Binding>;

/// A tensor of one element as a scalar. Absent stays absent.
Expr single(Call& call, Expr x, DataType type, const char* what) {
  if (!x) return x;
  call.require(x.type() == type, "{} has type {}, expected {}", what, x.type(), type);
  return x.rank() == 0 ? x : reshape(x, call.graph.ints({}));
}

/// Outputs that `results` lacks count as lost to an error.
void bind_all(Call& call, const Bindings& results) {
  for (int i = 0; i < call.output_count(); ++i)
    call.bind(i, i < std::ssize(results) ? results[i] : Binding{call.graph.absent()});
}

Bindings joined(Bindings first, const Bindings& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// Consumes the attribute, and checks the counts of the graph's inputs and of its outputs, which the node may leave
/// unused.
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

void if_else(Call& call) {
  Graph& graph = call.graph;
  const Expr condition = single(call, call.in(0), DataType::boolean, "the condition");
  const OnnxGraph* branches[] = {read_body(call, "then_branch", 0, call.output_count()),
                                 read_body(call, "else_branch", 0, call.output_count())};
  if (call.failed()) return;
  if (const std::optional<double> known = condition.scalar())
    return bind_all(call, call.run_subgraph(*branches[*known == 0], {}, false));

  std::vector<Variable> variables(call.output_count(), Variable(graph));
  bool is_valid = true, gives_results = false;
  graph.mark(LayerType::If, {condition});
  for (const int side : {0, 1}) {
    const Bindings results = call.failed() ? Bindings() : call.run_subgraph(*branches[side], {}, true);
    is_valid &= all_valid(results);
    gives_results |= !results.empty();
    for (size_t i = 0; is_valid && i < std::min(variables.size(), results.size()); ++i)
      variables[i].assign(results[i], AssignParams::branch_result);
    graph.mark(side == 0 ? LayerType::Else : LayerType::EndIf);
  }
  if (call.failed()) return;
  // If both have a shape error, every run that gets here fails. This reports the first.
  if (!gives_results) return bind_all(call, call.run_subgraph(*branches[0], {}, false));
  Bindings results;
  for (size_t i = 0; is_valid && i < variables.size(); ++i) results.push_back(variables[i].read(variables[i].form()));
  bind_all(call, results);
}

/// The types that a body states for its outputs from `first` on.
std::vector<DataType> stated_types(const OnnxGraph& body, size_t first) {
  std::vector<DataType> types;
  for (size_t i = first; i < body.outputs.size(); ++i) types.push_back(stated_type(body.outputs[i], DataType::float32));
  return types;
}

/// For each of a Loop's carried values, whether the body hands it on as it came. TensorFlow passes weights in that way.
std::vector<bool> find_unchanged(const OnnxGraph& body, size_t carried) {
  std::unordered_map<std::string_view, std::string_view> originals;
  const auto original = [&](std::string_view name) {
    const auto found = originals.find(name);
    return found == originals.end() ? name : found->second;
  };
  for (const OnnxNode& node : body.nodes) {
    if (node.op_type != "Identity" || !node.domain.empty() || node.inputs.size() != 1 || node.outputs.size() != 1)
      continue;
    originals.emplace(node.outputs[0], original(node.inputs[0]));
  }
  std::vector<bool> unchanged;
  for (size_t i = 0; i < carried; ++i)
    unchanged.push_back(original(body.outputs[1 + i].name) == body.inputs[2 + i].name);
  return unchanged;
}

/// The iteration or the condition. They are scalars, unless the body asks for a list of one.
Binding loop_argument(Expr scalar, const OnnxValue& parameter) {
  return Binding::of(parameter.type.sizes.size() == 1 ? unsqueeze(scalar, {0}) : scalar);
}

void loop(Call& call) {
  Graph& graph = call.graph;
  Bindings given;
  for (int i = 2; i < call.input_count(); ++i) given.push_back(call.binding(i));
  const OnnxGraph* body =
      read_body(call, "body", 2 + std::ssize(given), 1 + std::max<int64_t>(std::ssize(given), call.output_count()));
  if (!body) return;
  const std::vector<bool> unchanged = find_unchanged(*body, given.size());
  const auto changing = [&](const Binding* all) {
    Bindings some;
    for (size_t i = 0; i < given.size(); ++i) {
      if (!unchanged[i]) some.push_back(all[i]);
    }
    return some;
  };
  const auto with_unchanged = [&](const Bindings& some) {
    Bindings all;
    for (size_t i = 0, next = 0; i < given.size(); ++i) all.push_back(unchanged[i] ? given[i] : some[next++]);
    return all;
  };

  const Expr yes = graph.scalar_int(1, DataType::boolean);
  LoopSpec spec = {single(call, call.optional(0), DataType::int64, "the trip count"),
                   single(call, call.optional(1), DataType::boolean, "the condition"), changing(given.data()),
                   stated_types(*body, 1 + given.size())};
  // With neither, only the body's condition could ever end the loop.
  if (!spec.trips && !spec.condition) spec.condition = yes;
  spec.body = [&](Expr iteration, const Bindings& carried, bool may_not_run) -> std::optional<LoopResults> {
    const Bindings counters = {loop_argument(iteration, body->inputs[0]), loop_argument(yes, body->inputs[1])};
    const Bindings results = call.run_subgraph(*body, joined(counters, with_unchanged(carried)), may_not_run);
    if (results.empty()) return std::nullopt;
    if (!all_valid(results)) return LoopResults{results};
    call.require(static_cast<bool>(results[0].value), "the body's condition must be a tensor");
    return LoopResults{changing(results.data() + 1), Bindings(results.begin() + 1 + std::ssize(given), results.end()),
                       single(call, results[0].value, DataType::boolean, "the body's condition")};
  };
  const LoopResults results = add_loop(call, spec);
  bind_all(call, joined(with_unchanged(results.carried), results.stacked));
}

struct ScanInput {
  Binding tensor;
  int64_t axis;
  bool backwards;
};

LoopResults add_scan(Call& call, const OnnxGraph& body, const Bindings& states, const std::vector<ScanInput>& inputs) {
  // Going by the longest makes a run fail at the end of a shorter one.
  Expr trips = size_of(inputs[0].tensor.value, inputs[0].axis);
  for (const ScanInput& input : std::span(inputs).subspan(1)) {
    const Expr length = size_of(input.tensor.value, input.axis);
    call.require(!trips.scalar() || !length.scalar() || trips.scalar() == length.scalar(),
                 "the scan inputs differ in length");
    trips = maximum(trips, length);
  }
  LoopSpec spec = {trips, call.graph.absent(), states, stated_types(body, states.size())};
  spec.body = [&](Expr iteration, Bindings arguments, bool may_not_run) -> std::optional<LoopResults> {
    for (const auto& [tensor, axis, backwards] : inputs) {
      arguments.push_back({gather(tensor.value, backwards ? -1 - iteration : iteration, axis), tensor.declared});
    }
    const Bindings results = call.failed() ? Bindings() : call.run_subgraph(body, arguments, may_not_run);
    if (results.empty()) return std::nullopt;
    const auto first_stacked = results.begin() + std::ssize(states);
    return LoopResults{{results.begin(), first_stacked}, {first_stacked, results.end()}};
  };
  return add_loop(call, spec);
}

/// An attribute with a number for each scan input or output, which is 0 by default.
std::vector<int64_t> read_per_tensor(Call& call, std::string_view name, int64_t count) {
  std::vector<int64_t> entries = call.ints(name, std::vector<int64_t>(count));
  call.require(std::ssize(entries) == count, "{} has {} entries, expected {}", name, std::ssize(entries), count);
  entries.resize(count);
  return entries;
}

std::vector<int64_t> read_directions(Call& call, std::string_view name, int64_t count) {
  std::vector<int64_t> directions = read_per_tensor(call, name, count);
  for (const int64_t direction : directions)
    call.require(in_range(direction, 0, 1), "{} holds {}, expected 0 or 1", name, direction);
  return directions;
}

void scan_along_axes(Call& call, const OnnxGraph& body, const Bindings& states, const Bindings& scanned) {
  const int64_t stacks = std::ssize(body.outputs) - std::ssize(states);
  const std::vector<int64_t> input_axes = read_per_tensor(call, "scan_input_axes", std::ssize(scanned));
  const std::vector<int64_t> input_directions = read_directions(call, "scan_input_directions", std::ssize(scanned));
  const std::vector<int64_t> output_axes = read_per_tensor(call, "scan_output_axes", stacks);
  const std::vector<int64_t> output_directions = read_directions(call, "scan_output_directions", stacks);
  std::vector<ScanInput> inputs;
  for (size_t i = 0; i < scanned.size(); ++i) inputs.push_back({scanned[i], input_axes[i], input_directions[i] == 1});

  LoopResults results = add_scan(call, body, states, inputs);
  for (int64_t i = 0; i < stacks; ++i) {
    Expr& stack = results.stacked[i].value;
    if (stack && output_directions[i] == 1) stack = slice(stack, 0, -1, INT64_MIN, -1);
    if (!stack || output_axes[i] == 0) continue;
    const int rank = call.rank(stack);
    stack = transpose(stack, moving_axis(rank, 0, call.axis(output_axes[i], rank)));
  }
  bind_all(call, joined(results.carried, results.stacked));
}

/// Opset 8 scans each sample of a batch on its own, up to a length of its own, and pads the outputs.
void scan_batch(Call& call, const OnnxGraph& body, const Bindings& states, const Bindings& scanned) {
  Graph& graph = call.graph;
  const std::vector<int64_t> directions = read_directions(call, "directions", std::ssize(scanned));
  const Expr lengths = call.optional(0), longest = size_of(scanned[0].value, 1);
  LoopSpec spec = {size_of(scanned[0].value, 0), graph.absent(), {}, stated_types(body, 0)};
  spec.body = [&](Expr sample, const Bindings&, bool) -> std::optional<LoopResults> {
    const auto own = [&](const Binding& batch) { return Binding{gather(batch.value, sample, 0), batch.declared}; };
    Bindings own_states;
    for (const Binding& state : states) own_states.push_back(own(state));
    const Expr steps = lengths ? iota(to_int64(gather(lengths, sample, 0))) : lengths;
    std::vector<ScanInput> inputs;
    for (size_t i = 0; i < scanned.size(); ++i) {
      inputs.push_back({own(scanned[i]), 0, directions[i] == 1});
      if (steps) inputs.back().tensor.value = gather(inputs.back().tensor.value, steps, 0);
    }
    LoopResults results = add_scan(call, body, own_states, inputs);
    for (Binding& stack : results.stacked) {
      if (!steps || !stack) continue;
      const Expr missing = list(graph, {longest - size_of(stack.value, 0)});
      stack.value = pad(stack.value, graph.ints({0}), missing, graph.ints({0}), PadMode::constant, graph.absent());
    }
    return LoopResults{{}, joined(results.carried, results.stacked)};
  };
  bind_all(call, add_loop(call, spec).stacked);
}

void scan(Call& call) {
  const bool has_batch = call.opset < 9;
  Bindings tensors;
  for (int i = has_batch ? 1 : 0; i < call.input_count(); ++i) tensors.push_back({call.in(i), call.declared(i)});
  const int64_t scanned = call.integer("num_scan_inputs");
  if (!call.require(in_range(scanned, 1, std::ssize(tensors)), "num_scan_inputs is {}, with {} inputs", scanned,
                    std::ssize(tensors)))
    return;
  const int64_t states = std::ssize(tensors) - scanned;
  const OnnxGraph* body = read_body(call, "body", std::ssize(tensors), std::max<int64_t>(states, call.output_count()));
  if (!body) return;
  const auto first_scanned = tensors.begin() + states;
  (has_batch ? scan_batch : scan_along_axes)(call, *body, {tensors.begin(), first_scanned},
                                             {first_scanned, tensors.end()});
}

constexpr OperatorDef kOperators[] = {
    {"If", 1, if_else},
    {"Loop", 1, loop,
     "With a trip count and no condition input, the body's condition is ignored, as the specification says."},
    {"Scan", 8, scan},
};

}  // namespace

std::span<const OperatorDef> control_operators() { return kOperators; }

}  // namespace sennet::importer
