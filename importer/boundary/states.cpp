#include <unordered_map>

#include "asset/asset.h"
#include "boundary/boundary.h"
#include "boundary/free_batch.h"
#include "core/names.h"
#include "platform/assert.h"

// State is an output that the runtime copies to an input between runs, as a recurrent network's memory. Pairs come from
// the front end, from the options, and from the names that exporters usually give. An input has one pair at most.
//
// Each pair then gets its batch axis, along which it holds one state for each agent, and the ordinary input whose batch
// tells how many agents there are: its leader.
namespace sennet::importer {
namespace {

/// For one input. It keeps the work linear in the length of a name that repeats "_in".
constexpr size_t kMostUsualNames = 16;

/// The names that exporters give to the output that continues a state input.
std::vector<std::string> usual_outputs(const std::string& input) {
  constexpr std::string_view kMark = "_in";
  std::vector<std::string> names = {input + "_out", input + "N"};
  for (size_t at = input.find(kMark); at != std::string::npos; at = input.find(kMark, at + 1)) {
    if (names.size() == kMostUsualNames) break;
    // It must be a word of its own, as in "state_in:0" and unlike in "state_index".
    const std::string_view rest = std::string_view(input).substr(at + kMark.size());
    const bool ends_word = rest.empty() || rest == "s" || rest[0] == '_' || rest[0] == ':';
    if (ends_word) names.push_back(input.substr(0, at) + "_out" + std::string(rest));
  }
  return names;
}

/// State is carried element by element, so with a freed batch the output's rows must lie as the input's do.
bool would_mix_rows(const Expr& output, const Expr& input) {
  if (!input.graph().session.options.any_batch || input.rank() < 1 || input.size(0).known()) return false;
  const std::optional<RowPlace> place = guess_rows(output, input.size(0));
  return place && place->runs(output.shape()) != 1;
}

/// The shapes may differ, and sizes that are still unknown are left to the run.
bool can_feed(const Expr& output, const Expr& input) {
  if (would_mix_rows(output, input)) return false;
  const Dim given = output.count();
  const Dim wanted = input.count();
  if (!input.has_rank() || output.type() != input.type() || is_4_bit(input.type())) return false;
  return !given.known() || !wanted.known() || given == wanted;
}

/// How surely a free axis of an ordinary input is a state's batch, from the least.
enum class BatchEvidence : uint8_t { none, first_axis, same_name, same_size };

std::string_view name_of_size(const Port& port, int axis) {
  if (axis >= std::ssize(port.size_names)) return {};
  return port.size_names[axis];
}

class StatePairing {
 public:
  StatePairing(Graph& graph, Interface& interface)
      : graph_(graph), interface_(interface), is_state_(interface.inputs.size()) {
    SENNET_ASSERT(interface.inputs.size() == graph.inputs.size());
    for (const StateRecord& state : interface.states) is_state_[state.input] = true;
    for (const Cache& cache : interface.caches) is_state_[cache.input] = true;
  }

  void add_requested(const StatePair& pair) {
    const int input = find_port(interface_.inputs, pair.input);
    const int output = find_port(interface_.outputs, pair.output);
    if (output < 0 && std::ranges::count(interface_.caches, input, &Cache::input) > 0) return;
    if (const char* problem = obstacle(input, output)) {
      graph_.session.report(error(ErrorCode::invalid_argument, "cannot carry output '{}' to input '{}': {}",
                                  pair.output, pair.input, problem));
      return;
    }
    add(input, output);
  }

  /// A pair that does not fit is passed over, since nobody asked for it.
  void add_by_usual_names() {
    // As find_port finds them, but in constant time.
    std::unordered_map<std::string_view, int> outputs;
    for (int output = 0; output < std::ssize(interface_.outputs); ++output) {
      outputs.emplace(interface_.outputs[output].name, output);
    }
    for (int input = 0; input < std::ssize(interface_.inputs); ++input) {
      for (const std::string& name : usual_outputs(interface_.inputs[input].name)) {
        const auto found = find_named_in(outputs, name);
        if (found != outputs.end() && !obstacle(input, found->second)) add(input, found->second);
      }
    }
  }

  /// Only once all pairs are known, since no state can lead another.
  void find_batch(StateRecord& state) const {
    find_leader(state);
    // The front end may know the axis already.
    if (state.batch_axis < 0) state.batch_axis = fixed_batch_axis(graph_.inputs[state.input].shape());
  }

 private:
  /// Why they cannot be a pair, or null. -1 stands for a name that was not found.
  const char* obstacle(int input, int output) const {
    if (input < 0) return "the model has no such input";
    if (output < 0) return "the model has no such output";
    if (is_state_[input]) return "that input is paired already";
    if (can_feed(graph_.roots[output], graph_.inputs[input])) return nullptr;
    return "their types, sizes or rows differ, or the input has no declared shape";
  }

  void add(int input, int output) {
    interface_.states.push_back({.input = input, .output = output, .batch_axis = -1});
    is_state_[input] = true;
  }

  BatchEvidence evidence_for(int state_input, int state_axis, int input, int axis) const {
    const Dim size = graph_.inputs[input].shape()[axis];
    if (size.known()) return BatchEvidence::none;
    if (size == graph_.inputs[state_input].shape()[state_axis]) return BatchEvidence::same_size;
    const std::string_view name = name_of_size(interface_.inputs[input], axis);
    if (!name.empty() && name == name_of_size(interface_.inputs[state_input], state_axis))
      return BatchEvidence::same_name;
    return axis == 0 ? BatchEvidence::first_axis : BatchEvidence::none;
  }

  /// Tries each free axis of the state against each axis of each ordinary input. The first of the best wins.
  void find_leader(StateRecord& state) const {
    state.leader = -1;
    state.leader_axis = -1;
    BatchEvidence best = BatchEvidence::none;
    const Dims& shape = graph_.inputs[state.input].shape();
    for (int state_axis = 0; state_axis < shape.rank(); ++state_axis) {
      if (shape[state_axis].known()) continue;
      for (int input = 0; input < std::ssize(graph_.inputs); ++input) {
        if (is_state_[input]) continue;
        for (int axis = 0; axis < graph_.inputs[input].rank(); ++axis) {
          const BatchEvidence evidence = evidence_for(state.input, state_axis, input, axis);
          if (evidence <= best) continue;
          best = evidence;
          state.batch_axis = state_axis;
          state.leader = input;
          state.leader_axis = axis;
        }
      }
    }
  }

  /// A fixed batch is the one axis, if there is just one, that is as long as the first ordinary input's first. Else -1.
  int32_t fixed_batch_axis(const Dims& shape) const {
    for (size_t input = 0; input < graph_.inputs.size(); ++input) {
      if (is_state_[input] || graph_.inputs[input].rank() < 1) continue;
      const Dim batch = graph_.inputs[input].shape()[0];
      if (std::count(shape.begin(), shape.end(), batch) != 1) return -1;
      return static_cast<int32_t>(std::find(shape.begin(), shape.end(), batch) - shape.begin());
    }
    return -1;
  }

  Graph& graph_;
  Interface& interface_;
  /// For each input.
  std::vector<bool> is_state_;
};

}  // namespace

void pair_states(Graph& graph, Interface& interface) {
  Session& session = graph.session;
  StatePairing pairing(graph, interface);
  for (const StatePair& pair : session.options.states) pairing.add_requested(pair);
  if (session.options.auto_state) pairing.add_by_usual_names();

  if (interface.states.size() > kMaxStates) {
    session.report(error(ErrorCode::unsupported, "at most {} tensors can be carried as state", kMaxStates));
    return;
  }
  const int64_t work_per_state = std::ssize(graph.inputs) * kMaxRank * kMaxRank * kScalarWork;
  for (StateRecord& state : interface.states) {
    if (session.spend(work_per_state)) pairing.find_batch(state);
  }
}

}  // namespace sennet::importer
