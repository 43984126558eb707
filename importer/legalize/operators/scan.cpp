#include "legalize/formulas/loop.h"
#include "legalize/formulas/subgraph.h"
#include "legalize/operators.h"

// Scan: a loop that takes one slice of each scan input in each iteration, carries its states, and stacks the rest of
// its results.
namespace sennet::importer {
namespace {

/// A tensor that is sliced along an axis.
struct ScanInput {
  Binding tensor;
  int64_t axis;
  bool backwards;
};

/// The loop over the slices. Its stacks run forwards, along their first axis.
LoopResults add_scan(Call& call, const OnnxGraph& body, const Bindings& states, const std::vector<ScanInput>& inputs) {
  // Going by the longest makes a run fail at the end of a shorter one.
  Expr trips = size_of(inputs[0].tensor.value, inputs[0].axis);
  for (const ScanInput& input : std::span(inputs).subspan(1)) {
    const Expr length = size_of(input.tensor.value, input.axis);
    call.require(!trips.scalar() || !length.scalar() || trips.scalar() == length.scalar(),
                 "the scan inputs differ in length");
    trips = maximum(trips, length);
  }
  LoopSpec spec = {.trips = trips,
                   .condition = call.graph.absent(),
                   .initial = states,
                   .stacked_types = stated_types(body, states.size())};
  spec.body = [&](Expr iteration, Bindings arguments, bool may_not_run) -> std::optional<LoopResults> {
    for (const auto& [tensor, axis, backwards] : inputs) {
      arguments.push_back({gather(tensor.value, backwards ? -1 - iteration : iteration, axis), tensor.declared});
    }
    const Bindings results = call.failed() ? Bindings() : call.run_subgraph(body, arguments, may_not_run);
    if (results.empty()) return std::nullopt;
    const auto first_stacked = results.begin() + std::ssize(states);
    return LoopResults{.carried = {results.begin(), first_stacked}, .stacked = {first_stacked, results.end()}};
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
  for (const int64_t direction : directions) {
    call.require(in_range(direction, 0, 1), "{} holds {}, expected 0 or 1", name, direction);
  }
  return directions;
}

/// From opset 9 on, each input and output has an axis and a direction.
void scan_along_axes(Call& call, const OnnxGraph& body, const Bindings& states, const Bindings& scanned) {
  const int64_t stacks = std::ssize(body.outputs) - std::ssize(states);
  const std::vector<int64_t> input_axes = read_per_tensor(call, "scan_input_axes", std::ssize(scanned));
  const std::vector<int64_t> input_directions = read_directions(call, "scan_input_directions", std::ssize(scanned));
  const std::vector<int64_t> output_axes = read_per_tensor(call, "scan_output_axes", stacks);
  const std::vector<int64_t> output_directions = read_directions(call, "scan_output_directions", stacks);
  std::vector<ScanInput> inputs;
  for (size_t i = 0; i < scanned.size(); ++i) {
    inputs.push_back({.tensor = scanned[i], .axis = input_axes[i], .backwards = input_directions[i] == 1});
  }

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

/// The inputs of a Scan at opset 8, each with the batch on its first axis.
struct ScanBatch {
  const Bindings& states;
  const Bindings& scanned;
  std::vector<int64_t> directions;
  /// Of each sample. Absent if all have the longest.
  Expr lengths;
  Expr longest;
};

/// The last states and the padded stacks of one sample.
Bindings scan_sample(Call& call, const OnnxGraph& body, const ScanBatch& batch, Expr sample) {
  Graph& graph = call.graph;
  const auto own = [&](const Binding& all) { return Binding{gather(all.value, sample, 0), all.declared}; };
  Bindings states;
  for (const Binding& state : batch.states) states.push_back(own(state));
  const Expr steps = batch.lengths ? iota(to_int64(gather(batch.lengths, sample, 0))) : graph.absent();
  std::vector<ScanInput> inputs;
  for (size_t i = 0; i < batch.scanned.size(); ++i) {
    inputs.push_back({.tensor = own(batch.scanned[i]), .axis = 0, .backwards = batch.directions[i] == 1});
    if (steps) inputs.back().tensor.value = gather(inputs.back().tensor.value, steps, 0);
  }

  LoopResults results = add_scan(call, body, states, inputs);
  for (Binding& stack : results.stacked) {
    if (!steps || !stack) continue;
    const Expr missing = list(graph, {batch.longest - size_of(stack.value, 0)});
    stack.value = pad(stack.value, graph.ints({0}), missing, graph.ints({0}), PadMode::constant, graph.absent());
  }
  return joined(results.carried, results.stacked);
}

/// Opset 8 scans each sample of a batch on its own, up to a length of its own, and pads the outputs.
void scan_batch(Call& call, const OnnxGraph& body, const Bindings& states, const Bindings& scanned) {
  Graph& graph = call.graph;
  constexpr int kLengths = 0;
  const ScanBatch batch = {
      .states = states,
      .scanned = scanned,
      .directions = read_directions(call, "directions", std::ssize(scanned)),
      .lengths = call.optional(kLengths),
      .longest = size_of(scanned[0].value, 1),
  };
  LoopSpec spec = {
      .trips = size_of(scanned[0].value, 0), .condition = graph.absent(), .stacked_types = stated_types(body, 0)};
  spec.body = [&](Expr sample, const Bindings&, bool) -> std::optional<LoopResults> {
    return LoopResults{.stacked = scan_sample(call, body, batch, sample)};
  };
  bind_all(call, add_loop(call, spec).stacked);
}

void scan(Call& call) {
  const bool has_batch = call.opset < 9;
  // The states and then the scan inputs, which at opset 8 follow the lengths.
  Bindings tensors;
  for (int i = has_batch ? 1 : 0; i < call.input_count(); ++i) tensors.push_back({call.in(i), call.declared(i)});
  const int64_t scanned = call.integer("num_scan_inputs");
  if (!call.require(in_range(scanned, 1, std::ssize(tensors)), "num_scan_inputs is {}, with {} inputs", scanned,
                    std::ssize(tensors))) {
    return;
  }
  const int64_t states = std::ssize(tensors) - scanned;
  const OnnxGraph* body = read_body(call, "body", std::ssize(tensors), std::max<int64_t>(states, call.output_count()));
  if (!body) return;
  const auto first_scanned = tensors.begin() + states;
  const Bindings state_tensors(tensors.begin(), first_scanned);
  const Bindings scanned_tensors(first_scanned, tensors.end());
  if (has_batch) {
    scan_batch(call, *body, state_tensors, scanned_tensors);
  } else {
    scan_along_axes(call, *body, state_tensors, scanned_tensors);
  }
}

constexpr OperatorDef kOperators[] = {
    {"Scan", 8, scan},
};

}  // namespace

std::span<const OperatorDef> scan_operators() { return kOperators; }

}  // namespace sennet::importer
