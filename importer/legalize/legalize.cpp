#include "legalize/legalize.h"

#include "boundary/free_batch.h"
#include "boundary/growing_inputs.h"
#include "boundary/input_builder.h"
#include "boundary/port_options.h"
#include "legalize/legalizer.h"
#include "onnx/node_order.h"

// The edge of an ONNX model: which of its names are inputs and outputs, and which stored tensors a host can ask for.
// boundary/ applies the options, and the Legalizer does all that lies between the inputs and the outputs.
namespace sennet::importer {
namespace {

/// In bytes, of a constant that is kept only for its name. Exporters store settings that way, such as a version or a
/// memory's size. A larger tensor that nothing reads is taken for leftover weights.
constexpr size_t kLargestNamedConstant = 1024;

std::vector<std::string_view> names_of(const std::vector<OnnxValue>& values) {
  std::vector<std::string_view> names;
  for (const OnnxValue& value : values) names.push_back(value.name);
  return names;
}

std::optional<std::vector<int64_t>> declared_sizes(const OnnxType& type) {
  if (!type.has_shape) return std::nullopt;
  std::vector<int64_t> sizes = type.sizes;
  // Some exporters write 0 for a size that they do not know.
  std::replace(sizes.begin(), sizes.end(), int64_t{0}, int64_t{kDynamic});
  return sizes;
}

DeclaredInput as_declared(const OnnxValue& input) {
  return {.name = input.name, .sizes = declared_sizes(input.type), .size_names = input.type.size_names};
}

/// Whether a node writes the pair's output as its input with more behind it, which no state of a fixed size can be.
bool extends(const OnnxNode& node, const StatePair& pair) {
  if (node.op_type != "Concat" || node.inputs.size() != 2 || node.outputs.size() != 1) return false;
  return is_named(node.inputs.front(), pair.input) && is_named(node.outputs.front(), pair.output);
}

class MainGraph {
 public:
  MainGraph(Graph& graph, const OnnxModel& model)
      : graph_(graph),
        session_(graph.session),
        options_(session_.options),
        model_(model),
        legalizer_(graph, model),
        input_builder_(graph, interface_),
        growing_(graph, interface_) {
    for (const OnnxTensor& tensor : model.graph.initializers) initializers_.emplace(tensor.name, &tensor);
  }

  Interface build() {
    choose_ports();
    declare_inputs();
    if (session_.failed()) return {};

    legalizer_.freed_batch = input_builder_.freed_batch();
    // The interface relies on this order of the roots: outputs, hidden states, named constants.
    add_outputs(legalizer_.run_main(bindings_, wanted_));
    add_hidden_states();
    add_named_constants();
    if (const Status status = graph_.take_error(); !status) session_.report(status);
    if (legalizer_.freed_batch && !session_.failed()) check_free_batch(graph_, *legalizer_.freed_batch);
    return std::move(interface_);
  }

 private:
  void choose_ports() {
    const std::vector<std::string_view> inputs = names_of(model_.graph.inputs);
    NameSet initialized;
    for (const OnnxTensor& tensor : model_.graph.initializers) initialized.insert(tensor.name);
    NameSet values = initialized;
    values.insert(inputs.begin(), inputs.end());
    for (const OnnxNode& node : model_.graph.nodes) values.insert(node.outputs.begin(), node.outputs.end());

    wanted_ = choose_outputs(session_, names_of(model_.graph.outputs), values);
    kept_ = choose_kept_inputs(session_, inputs, initialized);
    check_pinned_names(session_, inputs);
    choose_caches(values);

    // An inner value that was chosen as an output has no names for its sizes.
    std::unordered_map<std::string_view, const OnnxType*> types;
    for (const OnnxValue& output : model_.graph.outputs) types[output.name] = &output.type;
    for (const std::string_view name : wanted_) {
      interface_.outputs.push_back({.name = std::string(name)});
      if (types.contains(name)) interface_.outputs.back().size_names = types[name]->size_names;
    }
  }

  void choose_caches(const NameSet& values) {
    if (!options_.auto_state && options_.states.empty()) return;
    std::vector<DeclaredInput> inputs;
    for (const OnnxValue& input : model_.graph.inputs) {
      if (!initializers_.contains(input.name)) inputs.push_back(as_declared(input));
    }
    const auto is_extension = [&](const StatePair& pair) {
      return session_.spend(std::ssize(model_.graph.nodes) * kScalarWork) &&
             std::ranges::any_of(model_.graph.nodes, [&](const OnnxNode& node) { return extends(node, pair); });
    };
    growing_.choose(inputs, values, is_extension, wanted_);
  }

  /// All that the wanted outputs depend on.
  NameSet needed_names() const {
    std::vector<std::string_view> names = wanted_;
    const Result<std::vector<const OnnxNode*>> nodes = needed_nodes(model_.graph, wanted_);
    for (const OnnxNode* node : *nodes) collect_reads(*node, names);
    return {names.begin(), names.end()};
  }

  void declare_inputs() {
    // An input that nothing reads stays, unless the options have replaced the outputs.
    const bool drops_unread = !options_.outputs.empty();
    const NameSet needed = drops_unread ? needed_names() : NameSet();
    NameSet seen;
    std::vector<std::pair<std::string_view, DataType>> implied;
    for (const OnnxValue& input : model_.graph.inputs) {
      // Old files list their weights among the inputs.
      const bool is_weight = initializers_.contains(input.name) && !kept_.contains(input.name) &&
                             !option_for(options_.constants, input.name);
      if (is_weight || (drops_unread && !needed.contains(input.name))) continue;

      const Result<DataType> type = supported_type(input.type.element);
      if (!seen.insert(input.name).second) {
        refuse_input(session_, ErrorCode::invalid_model, input.name, "it is declared twice");
      } else if (input.type.kind != OnnxType::tensor) {
        refuse_input(session_, ErrorCode::unsupported, input.name,
                     "it is not a tensor; sequences and optionals are supported only inside a model");
      } else if (!type) {
        refuse_input(session_, type.status().code(), input.name, type.status().message());
      } else if (growing_.implies(input.name)) {
        implied.emplace_back(input.name, *type);
      } else if (growing_.is_cache(input.name)) {
        // It is kept in the type that layers compute in, so that no run converts it.
        bindings_.emplace_back(input.name, Binding{value_of_input(input, compute_type(*type)), *type});
      } else {
        bindings_.emplace_back(input.name, Binding::of(value_of_input(input, *type)));
      }
    }
    if (!growing_.finish()) return;
    for (const auto& [name, type] : implied) bindings_.emplace_back(name, Binding::of(growing_.implied(name, type)));
  }

  /// A new input of the graph, or the constant that the options put in its place.
  Expr value_of_input(const OnnxValue& input, DataType type) {
    DeclaredInput declared = as_declared(input);
    declared.type = type;
    declared.is_kept = kept_.contains(input.name);
    if (const NamedTensor* constant = option_for(options_.constants, input.name)) {
      return input_builder_.pinned_constant(declared, constant->tensor);
    }
    const Expr value = input_builder_.add_input(declared, [&](Dims& shape) { growing_.refine(declared, shape); });
    if (!declared.is_kept) return value;

    const OnnxTensor& initializer = *initializers_.at(input.name);
    if (initializer.data) {
      input_builder_.set_default(declared, initializer.type, initializer.shape, initializer.data);
    } else {
      refuse_input(session_, initializer.problem_code, input.name, initializer.problem);
    }
    return value;
  }

  void add_outputs(const std::vector<Binding>& results) {
    for (size_t i = 0; i < results.size() && !session_.failed(); ++i) {
      if (results[i].sequence || results[i].is_present) {
        refuse_output(session_, ErrorCode::unsupported, wanted_[i],
                      "sequences and optionals are supported only inside a model");
      }
      if (results[i].labels && session_.hold(results[i].labels->size())) {
        interface_.metadata.emplace_back("labels." + std::string(wanted_[i]), *results[i].labels);
      }
      graph_.origin = wanted_[i];
      graph_.roots.push_back(results[i].stored());
    }
  }

  void add_hidden_states() {
    for (const HiddenState& state : legalizer_.hidden_states) {
      interface_.states.push_back(
          {static_cast<int32_t>(graph_.inputs.size()), static_cast<int32_t>(graph_.roots.size()), 0});
      graph_.inputs.push_back(state.input);
      graph_.roots.push_back(state.output);
      interface_.inputs.push_back({state.name + "_in"});
      interface_.outputs.push_back({state.name + "_out"});
    }
  }

  /// Keeps the small initializers and Constant nodes that nothing reads.
  void add_named_constants() {
    std::vector<std::string_view> names = wanted_;
    for (const OnnxNode& node : model_.graph.nodes) collect_reads(node, names);
    const NameSet read(names.begin(), names.end());
    const auto keep = [&](const std::string& name, const OnnxTensor& tensor) {
      if (read.contains(name) || !tensor.data || byte_size(tensor.type, tensor.shape.count()) > kLargestNamedConstant) {
        return;
      }
      graph_.roots.push_back(graph_.constant(tensor.type, tensor.shape, tensor.data));
      interface_.constant_names.push_back(name);
    };
    for (const OnnxTensor& tensor : model_.graph.initializers) {
      if (!kept_.contains(tensor.name)) keep(tensor.name, tensor);
    }
    for (const OnnxNode& node : model_.graph.nodes) {
      if (node.op_type == "Constant" && node.outputs.size() == 1 && node.attributes.size() == 1 &&
          node.attributes[0].tensor) {
        keep(node.outputs[0], *node.attributes[0].tensor);
      }
    }
  }

  Graph& graph_;
  Session& session_;
  const ImportOptions& options_;
  const OnnxModel& model_;
  Legalizer legalizer_;
  std::unordered_map<std::string_view, const OnnxTensor*> initializers_;
  /// The inputs that stay inputs although they have an initializer.
  NameSet kept_;
  /// The names of the outputs.
  std::vector<std::string_view> wanted_;
  /// Of the inputs.
  std::vector<std::pair<std::string_view, Binding>> bindings_;
  Interface interface_;
  InputBuilder input_builder_;
  GrowingInputs growing_;
};

}  // namespace

Interface legalize_model(Graph& graph, const OnnxModel& model) { return MainGraph(graph, model).build(); }

void warn_of_newer_opset(const OnnxModel& model, Session& session) {
  if (model.opset <= kNewestOpset) return;
  session.warn(format("opset {} is newer than this Sennet, which reads it as opset {}", model.opset, kNewestOpset));
}

}  // namespace sennet::importer
