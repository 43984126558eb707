#include "barracuda/build_graph.h"

#include "barracuda/layers.h"
#include "boundary/free_batch.h"
#include "boundary/input_builder.h"
#include "boundary/port_options.h"

// The walk over a .nn model, and its edge. As with ONNX, a layer that fails is reported and the walk goes on.
namespace sennet::importer {
namespace {

/// The part of an import's progress that lies before the passes.
constexpr float kProgressOfNnLayers = 0.5f;

using NnNames = std::unordered_set<std::string_view>;

class NnGraphBuilder {
 public:
  NnGraphBuilder(Graph& graph, const NnModel& model)
      : graph_(graph), session_(graph.session), model_(model), input_builder_(graph, interface_) {}

  Interface build() {
    choose_nn_outputs();
    find_needed();
    // Carrying a memory may need further ones.
    while (session_.options.auto_state && want_next_of_needed_memories()) find_needed();
    add_inputs();
    if (session_.failed()) return {};

    add_layers();
    for (const std::string_view name : wanted_) {
      graph_.roots.push_back(session_.failed() ? graph_.absent() : values_.at(name));
      interface_.outputs.push_back({std::string(name)});
    }
    if (session_.options.auto_state) add_states();
    add_named_constants();
    if (const Status status = graph_.take_error(); !status) session_.report(status);
    if (input_builder_.freed_batch() && !session_.failed()) check_free_batch(graph_, *input_builder_.freed_batch());
    interface_.metadata = model_.metadata;
    return std::move(interface_);
  }

 private:
  void choose_nn_outputs() {
    std::vector<std::string_view> inputs;
    for (const auto* list : {&model_.inputs, &model_.memories}) {
      for (const NnInput& input : *list) inputs.push_back(input.name);
    }
    names_.insert(inputs.begin(), inputs.end());
    for (const NnLayer& layer : model_.layers) names_.insert(layer.name);

    wanted_ = choose_outputs(session_, declared_nn_outputs(model_), names_);
    // No input has a default, so this only refuses.
    choose_kept_inputs(session_, inputs, {});
    check_pinned_names(session_, inputs);
  }

  /// A layer may take a name again, which then means its result.
  void find_needed() {
    needed_names_ = {wanted_.begin(), wanted_.end()};
    is_needed_.assign(model_.layers.size(), false);
    for (size_t i = model_.layers.size(); i-- > 0;) {
      const NnLayer& layer = model_.layers[i];
      session_.spend(std::ssize(layer.inputs) * kScalarWork + kScalarWork);
      is_needed_[i] = needed_names_.erase(layer.name) > 0;
      if (is_needed_[i]) needed_names_.insert(layer.inputs.data(), layer.inputs.data() + inputs_read_by(layer));
    }
  }

  /// Returns whether it has added an output.
  bool want_next_of_needed_memories() {
    NnNames listed(wanted_.begin(), wanted_.end());
    const size_t before = wanted_.size();
    for (const NnInput& memory : model_.memories) {
      const bool can_be_carried = needed_names_.contains(memory.name) && names_.contains(memory.next);
      if (can_be_carried && listed.insert(memory.next).second) wanted_.push_back(memory.next);
    }
    return wanted_.size() > before && session_.spend(std::ssize(names_) * kScalarWork);
  }

  void add_input(const NnInput& input, bool is_memory) {
    // An input that nothing reads stays, unless the options have replaced the outputs.
    if (!session_.options.outputs.empty() && !needed_names_.contains(input.name)) return;
    if (values_.contains(input.name)) {
      // A memory may be listed among the inputs too.
      if (!is_memory) refuse_input(session_, ErrorCode::invalid_model, input.name, "it is declared twice");
      return;
    }
    DeclaredInput declared = {input.name, DataType::float32, nn_shape(graph_, input.shape, kDynamic), {"batch"}};
    // The file gives each memory one row, whatever the batch is.
    int64_t& rows = declared.sizes->front();
    if (is_memory) rows = batch_;
    if (values_.empty()) batch_ = rows;
    const NamedTensor* constant = option_for(session_.options.constants, input.name);
    values_.emplace(input.name, constant ? input_builder_.pinned_constant(declared, constant->tensor)
                                         : input_builder_.add_input(declared));
    const Status status = graph_.take_error();
    if (!status) refuse_input(session_, status.code(), input.name, status.message());
  }

  void add_inputs() {
    for (const NnInput& input : model_.inputs) add_input(input, false);
    for (const NnInput& memory : model_.memories) add_input(memory, true);
  }

  /// Absent after an error in it, or in a layer that it reads.
  Expr result_of(size_t index) {
    const NnLayer& layer = model_.layers[index];
    graph_.origin = layer.name;
    std::vector<Expr> inputs;
    bool follows_an_error = false;
    for (const std::string_view name : std::span(layer.inputs).first(inputs_read_by(layer))) {
      const auto found = values_.find(name);
      if (found == values_.end()) {
        graph_.fail(error(ErrorCode::invalid_model, "nothing before it produces the value '{}'", name));
        break;
      }
      inputs.push_back(found->second);
      follows_an_error |= !found->second;
    }
    const Expr result = build_nn_layer(graph_, model_, layer, inputs, static_cast<int64_t>(index) + 1);
    const Status status = graph_.take_error();
    if (status) return result;

    const std::string text = format("node '{}': {}", layer.name, status.message());
    const bool is_in_model = status.code() == ErrorCode::invalid_model || status.code() == ErrorCode::invalid_input;
    if (session_.options.allow_unsupported && (is_in_model || status.code() == ErrorCode::unsupported)) {
      session_.warn(text + "; its first input is passed through, so results are wrong");
      return inputs.empty() ? zeros(graph_.ints({1, 1, 1, 1})) : inputs.front();
    }
    if (!follows_an_error || !is_in_model) session_.report({status.code(), text});
    return graph_.absent();
  }

  void add_layers() {
    const size_t count = model_.layers.size();
    for (size_t i = 0; i < count; ++i) {
      if (!session_.progress(kProgressOfNnLayers * static_cast<float>(i) / static_cast<float>(count))) return;
      if (is_needed_[i]) values_.insert_or_assign(model_.layers[i].name, result_of(i));
    }
  }

  void add_states() {
    std::unordered_map<std::string_view, int32_t> inputs;
    std::unordered_map<std::string_view, int32_t> outputs;
    for (int32_t i = 0; i < std::ssize(interface_.inputs); ++i) inputs[interface_.inputs[i].name] = i;
    for (int32_t i = 0; i < std::ssize(wanted_); ++i) outputs[wanted_[i]] = i;
    for (const NnInput& memory : model_.memories) {
      if (!inputs.contains(memory.name) || !outputs.contains(memory.next)) continue;
      interface_.states.push_back({.input = inputs[memory.name], .output = outputs[memory.next], .batch_axis = 0});
      inputs.erase(memory.name);
    }
  }

  void add_named_constants() {
    NnNames taken(wanted_.begin(), wanted_.end());
    for (const NnLayer& layer : model_.layers) taken.insert(layer.inputs.begin(), layer.inputs.end());
    for (const NnLayer& layer : model_.layers) {
      if (!is_small_nn_constant(layer) || !taken.insert(layer.name).second) continue;
      graph_.origin = layer.name;
      graph_.roots.push_back(build_nn_layer(graph_, model_, layer, {}, 0));
      graph_.bake(graph_.roots.back());
      interface_.constant_names.emplace_back(layer.name);
    }
  }

  Graph& graph_;
  Session& session_;
  const NnModel& model_;
  /// Of all inputs and layers.
  NnNames names_;
  /// The names of the outputs.
  std::vector<std::string_view> wanted_;
  /// For each layer.
  std::vector<bool> is_needed_;
  /// What those layers and the outputs read, and no layer gives.
  NnNames needed_names_;
  std::unordered_map<std::string_view, Expr> values_;
  /// The first size of the first input.
  int64_t batch_ = kDynamic;
  Interface interface_;
  InputBuilder input_builder_;
};

}  // namespace

std::vector<std::string_view> declared_nn_outputs(const NnModel& model) {
  std::vector<std::string_view> declared = model.outputs;
  NnNames listed(declared.begin(), declared.end());
  for (const NnInput& memory : model.memories) {
    if (listed.insert(memory.next).second) declared.push_back(memory.next);
  }
  return declared;
}

bool is_small_nn_constant(const NnLayer& layer) {
  // In weights.
  constexpr int64_t kLongest = 256;
  return layer.type == NnLayer::kConstant && layer.tensors.size() == 1 && layer.tensors[0].length <= kLongest;
}

Interface build_nn_graph(Graph& graph, const NnModel& model) { return NnGraphBuilder(graph, model).build(); }

}  // namespace sennet::importer
