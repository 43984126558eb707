#include <unordered_map>

#include "asset/asset.h"
#include "boundary/boundary.h"
#include "boundary/free_batch.h"
#include "core/names.h"

namespace sennet::importer {
namespace {

/// The names that exporters give to the output that continues a state input.
std::vector<std::string> usual_outputs(const std::string& input) {
  std::vector<std::string> names = {input + "_out", input + "N"};
  constexpr size_t kMostNames = 16;
  for (size_t at = input.find("_in"); at != std::string::npos && names.size() < kMostNames;
       at = input.find("_in", at + 1)) {
    const std::string_view rest = std::string_view(input).substr(at + 3);
    if (rest.empty() || rest == "s" || rest[0] == '_' || rest[0] == ':')
      names.push_back(input.substr(0, at) + "_out" + std::string(rest));
  }
  return names;
}

/// State is carried element by element, so with a freed batch the output's rows must lie as the input's do.
bool would_mix_rows(const Expr& output, const Expr& input) {
  if (!input.graph().session.options.any_batch || input.rank() < 1 || input.size(0).known()) return false;
  const std::optional<RowPlace> place = guess_rows(output, input.size(0));
  return place && place->runs(output.shape()) != 1;
}

bool can_feed(const Expr& output, const Expr& input) {
  if (would_mix_rows(output, input)) return false;
  const Dim given = output.count(), wanted = input.count();
  return input.has_rank() && output.type() == input.type() && !is_4_bit(input.type()) &&
         (!given.known() || !wanted.known() || given == wanted);
}

/// Finds the axis that counts agents, and the ordinary input whose batch it follows.
void find_batch(const Graph& graph, const Interface& interface, const std::vector<bool>& is_state, StateRecord& state) {
  const Dims& shape = graph.inputs[state.input].shape();
  const std::vector<std::string>& names = interface.inputs[state.input].size_names;

  state.leader = state.leader_axis = -1;
  int best = 0;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    for (int input = 0; !shape[axis].known() && input < static_cast<int>(graph.inputs.size()); ++input) {
      const Dims& other = graph.inputs[input].shape();
      const std::vector<std::string>& other_names = interface.inputs[input].size_names;
      for (size_t i = 0; !is_state[input] && i < static_cast<size_t>(other.rank()); ++i) {
        const bool same_name = static_cast<size_t>(axis) < names.size() && i < other_names.size() &&
                               !names[axis].empty() && names[axis] == other_names[i];
        const int score = other[static_cast<int>(i)] == shape[axis] ? 3
                          : other[static_cast<int>(i)].known()      ? 0
                          : same_name                               ? 2
                                                                    : i == 0;
        if (score <= best) continue;
        best = score;
        state = {state.input, state.output, axis, input, static_cast<int32_t>(i)};
      }
    }
  }
  if (best > 0 || state.batch_axis >= 0) return;
  // A fixed batch is the one axis, if there is just one, that is as long as the first input's first.
  for (int input = 0; input < static_cast<int>(graph.inputs.size()); ++input) {
    if (is_state[input] || graph.inputs[input].rank() < 1) continue;
    const Dim batch = graph.inputs[input].shape()[0];
    if (std::count(shape.begin(), shape.end(), batch) == 1)
      state.batch_axis = static_cast<int32_t>(std::find(shape.begin(), shape.end(), batch) - shape.begin());
    return;
  }
}

}  // namespace

void pair_states(Graph& graph, Interface& interface) {
  Session& session = graph.session;
  std::vector<bool> is_state(interface.inputs.size());
  for (const StateRecord& state : interface.states) is_state[state.input] = true;
  const auto pair_up = [&](int input, int output) {
    interface.states.push_back({input, output, -1});
    is_state[input] = true;
  };
  for (const StatePair& pair : session.options.states) {
    const int input = find_port(interface.inputs, pair.input), output = find_port(interface.outputs, pair.output);
    const char* problem = input < 0         ? "the model has no such input"
                          : output < 0      ? "the model has no such output"
                          : is_state[input] ? "that input is paired already"
                          : !can_feed(graph.roots[output], graph.inputs[input])
                              ? "their types, sizes or rows differ, or the input has no declared shape"
                              : nullptr;
    problem ? session.report(error(ErrorCode::invalid_argument, "cannot carry output '{}' to input '{}': {}",
                                   pair.output, pair.input, problem))
            : pair_up(input, output);
  }
  // As find_port finds them, but in constant time.
  std::unordered_map<std::string_view, int> outputs;
  for (int output = 0; session.options.auto_state && output < std::ssize(interface.outputs); ++output)
    outputs.emplace(interface.outputs[output].name, output);
  for (int input = 0; session.options.auto_state && input < std::ssize(interface.inputs); ++input) {
    for (const std::string& name : usual_outputs(interface.inputs[input].name)) {
      const auto output = find_named_in(outputs, name);
      if (output != outputs.end() && !is_state[input] && can_feed(graph.roots[output->second], graph.inputs[input]))
        pair_up(input, output->second);
    }
  }

  if (interface.states.size() > kMaxStates)
    return session.report(error(ErrorCode::unsupported, "at most {} tensors can be carried as state", kMaxStates));
  for (StateRecord& state : interface.states) {
    if (session.spend(std::ssize(graph.inputs) * kMaxRank * kMaxRank * kScalarWork))
      find_batch(graph, interface, is_state, state);
  }
}

}  // namespace sennet::importer
