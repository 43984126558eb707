#include <unordered_set>

#include "boundary/at_capacity.h"
#include "boundary/boundary.h"

// Turns each present = Concat(past, new) into an Append to a cache that has the size of the capacity, and the rest of
// the graph into its form at that capacity (at_capacity.h). The length becomes an ordinary state.
namespace sennet::importer {
namespace {

constexpr const char* kLengthInput = "past_length";
constexpr const char* kLengthOutput = "present_length";

/// What a present was before it was rounded for the model's output.
Expr before_rounding(Expr x) {
  while (const Node* cast = x.made_by(LayerType::Cast)) {
    if (!is_float(x.type()) || !is_float(cast->in(kOnlyInput).type())) break;
    x = cast->in(kOnlyInput);
  }
  return x;
}

class InPlaceGrowth {
 public:
  InPlaceGrowth(Graph& graph, Interface& interface)
      : graph_(graph),
        interface_(interface),
        length_(graph.input(DataType::int64, Dims())),
        capacity_(
            graph.symbols.input_size(static_cast<int>(graph.declared_inputs.size()), interface.caches.front().axis)),
        at_capacity_(length_, capacity_) {}

  void run() {
    const std::vector<Node*> old_nodes = graph_.sweep();
    for (const Cache& cache : interface_.caches) find_append(cache);
    if (has_refused_) return;
    graph_.declared_inputs.push_back(at_capacity_.now(graph_.inputs[interface_.caches.front().input]));

    // The rule replaces nothing: it adds the new graph beside the old one, which ends when the roots change.
    graph_.rewrite([&](const Node& node) {
      if (!has_refused_ && at_capacity_.has_new_inputs(node)) convert(node);
      return graph_.absent();
    });
    for (const Node* node : old_nodes) {
      if (!node->is_plain() && at_capacity_.has_new_inputs(*node)) {
        refuse(format("node '{}' is a branch, a loop or a random or custom operator that depends on it", node->name));
      }
    }
    if (!has_refused_) replace_ports();
    if (!has_refused_) warn_of_copies();
  }

 private:
  void refuse(const std::string& reason) {
    if (std::exchange(has_refused_, true)) return;
    graph_.session.report(error(ErrorCode::unsupported,
                                "the past cannot be kept as state that grows: {}. Without state, the model takes it as "
                                "inputs, which is slower",
                                reason));
  }

  void find_append(const Cache& cache) {
    const Expr past = graph_.inputs[cache.input];
    const Expr present = before_rounding(graph_.roots[cache.output]);
    const Node* join = present.made_by(LayerType::Concat);
    const bool appends = join && join->inputs.size() == 2 && join->inputs.front() == past &&
                         Prepare::wrapped(join->as<AxisParams>().axis, past.rank()) == cache.axis &&
                         join->inputs.back().size(cache.axis) == graph_.symbols.added() &&
                         !at_capacity_.grows(join->inputs.back());
    if (!appends) {
      const bool is_chosen = present.value().kind == Value::variable;
      refuse(format("output '{}' is not input '{}' with an entry for each new token behind it{}",
                    interface_.outputs[cache.output].name, interface_.inputs[cache.input].name,
                    is_chosen ? " (pin the input that chooses the branch, such as use_cache_branch, to 1)" : ""));
      return;
    }
    Dims shape = past.shape();
    shape[cache.axis] = capacity_;
    at_capacity_.set(past, graph_.input(past.type(), shape));
    pasts_.insert(past.id());
    appends_.insert(join);
  }

  void convert(const Node& node) {
    if (appends_.contains(&node)) {
      const Expr cache = at_capacity_.now(node.inputs.front());
      ends_.push_back(
          graph_.add({LayerType::Append, {cache, at_capacity_.now(node.inputs.back()), length_}, node.params}));
      at_capacity_.set(node.out(), cache);
    }
    // The past and the present are one tensor now, so what is computed from one could be taken for that of the other.
    const auto reads = std::ranges::count_if(node.inputs, [&](Expr input) { return pasts_.contains(input.id()); });
    if (node.type != LayerType::Shape && reads > (appends_.contains(&node) ? 1 : 0)) {
      refuse(format("node '{}' reads the past without the new tokens", node.name));
    } else if (!appends_.contains(&node) && !at_capacity_.convert(node)) {
      refuse(format("import cannot follow the length through node '{}' ({})", node.name, layer_name(node.type)));
    }
    if (const Status status = graph_.take_error(); !status)
      refuse(format("node '{}': {}", node.name, status.message()));
  }

  /// Each present goes, and so does one that only repeats the keys or values of an encoder.
  bool is_dropped(int output) const {
    const Expr root = before_rounding(graph_.roots[output]);
    if (root.producer() && appends_.contains(root.producer())) return true;
    return root.value().kind == Value::input && interface_.outputs[output].name.starts_with("present");
  }

  void replace_ports() {
    const auto old_count = static_cast<int>(interface_.outputs.size());
    std::vector<Expr> roots;
    std::vector<Port> outputs;
    std::vector<int32_t> new_places;
    for (int output = 0; output < old_count; ++output) {
      new_places.push_back(static_cast<int32_t>(outputs.size()));
      if (is_dropped(output)) continue;
      if (at_capacity_.grows(graph_.roots[output])) {
        refuse(format("the size of output '{}' grows too (choose the outputs without it)",
                      interface_.outputs[output].name));
      }
      roots.push_back(at_capacity_.now(graph_.roots[output]));
      outputs.push_back(interface_.outputs[output]);
    }
    if (find_port(interface_.inputs, kLengthInput) >= 0 || find_port(outputs, kLengthOutput) >= 0) {
      refuse(format("the model has an input '{}' or an output '{}' of its own", kLengthInput, kLengthOutput));
    }
    if (has_refused_) return;
    for (StateRecord& state : interface_.states) state.output = new_places[state.output];

    // All ends are equal. The new length reads each, which keeps every Append alive.
    graph_.origin = kLengthOutput;
    interface_.growth.length_state = static_cast<int32_t>(interface_.states.size());
    interface_.growth.most_length = static_cast<int32_t>(graph_.symbols.most_length());
    interface_.states.push_back({.input = static_cast<int32_t>(graph_.inputs.size()),
                                 .output = static_cast<int32_t>(outputs.size()),
                                 .batch_axis = -1});
    roots.push_back(reduce(ReduceParams::maximum, concat(ends_, 0), Axes{0}, false));
    outputs.push_back({.name = kLengthOutput});
    roots.insert(roots.end(), graph_.roots.begin() + old_count, graph_.roots.end());

    for (Expr& input : graph_.inputs) input = at_capacity_.now(input);
    graph_.inputs.push_back(length_);
    interface_.inputs.push_back({.name = kLengthInput});
    interface_.outputs = std::move(outputs);
    graph_.set_roots(std::move(roots));
  }

  void warn_of_copies() {
    std::unordered_set<ValueId> caches;
    for (const Cache& cache : interface_.caches) caches.insert(graph_.inputs[cache.input].id());
    for (const Node* node : graph_.sweep()) {
      if (std::ranges::none_of(node->inputs, [&](Expr input) { return caches.contains(input.id()); })) continue;
      const LayerType type = node->type;
      if (type == LayerType::Reshape || type == LayerType::Transpose) {
        caches.insert(node->out().id());
      } else if (type != LayerType::Append && type != LayerType::Attention && type != LayerType::Shape) {
        graph_.session.warn(
            format("node '{}' reads a cache outside a recognized attention, so each token costs as "
                   "much as the last that the capacity holds",
                   node->name));
        return;
      }
    }
  }

  Graph& graph_;
  Interface& interface_;
  Expr length_;
  Dim capacity_;
  AtCapacity at_capacity_;
  std::unordered_set<ValueId> pasts_;
  /// The Concat of each cache.
  std::unordered_set<const Node*> appends_;
  /// What each Append gives.
  std::vector<Expr> ends_;
  bool has_refused_ = false;
};

}  // namespace

void grow_in_place(Graph& graph, Interface& interface) { InPlaceGrowth(graph, interface).run(); }

}  // namespace sennet::importer
