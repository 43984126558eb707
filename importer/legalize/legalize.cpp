#include "legalize/legalize.h"

#include "boundary/boundary.h"
#include "boundary/free_batch.h"
#include "core/names.h"
#include "legalize/legalizer.h"
#include "onnx/node_order.h"

namespace sennet::importer {
namespace {

/// The largest constant that is kept only for its name.
constexpr size_t kLargestNamedConstant = 1024;

template <class Option>
const Option* option_for(std::span<const Option> options, std::string_view name) {
  const auto found =
      std::find_if(options.begin(), options.end(), [&](const Option& option) { return is_named(name, option.name); });
  return found == options.end() ? nullptr : &*found;
}

class Boundary {
 public:
  Boundary(Graph& graph, const OnnxModel& model)
      : graph_(graph), session_(graph.session), options_(session_.options), model_(model), legalizer_(graph, model) {
    for (const OnnxTensor& tensor : model.graph.initializers) {
      initializers_.emplace(tensor.name, &tensor);
      produced_.insert(tensor.name);
    }
    for (const OnnxValue& input : model.graph.inputs) produced_.insert(input.name);
    for (const OnnxNode& node : model.graph.nodes) produced_.insert(node.outputs.begin(), node.outputs.end());
  }

  Interface build() {
    choose_outputs();
    choose_kept_inputs();
    declare_inputs();
    if (session_.failed()) return {};
    const std::vector<Binding> results = legalizer_.run_main(bindings_, wanted_);
    for (size_t i = 0; i < results.size() && !session_.failed(); ++i) {
      if (results[i].sequence || results[i].is_present)
        refuse(ErrorCode::unsupported, "output", wanted_[i],
               "sequences and optionals are supported only inside a model");
      graph_.origin = wanted_[i];
      graph_.roots.push_back(results[i].stored());
    }
    add_hidden_states();
    add_named_constants();
    if (const Status status = graph_.take_error(); !status) session_.report(status);
    if (legalizer_.freed_batch && !session_.failed()) check_free_batch(graph_, *legalizer_.freed_batch);
    return std::move(interface_);
  }

 private:
  void refuse(ErrorCode code, const char* kind, std::string_view name, std::string_view reason) {
    session_.report(error(code, "{} '{}': {}", kind, name, reason));
  }

  void choose_outputs() {
    const std::vector<OnnxValue>& declared = model_.graph.outputs;
    for (const std::string_view asked : options_.outputs) {
      const auto found = find_named_in(produced_, std::string(asked));
      found == produced_.end() || asked.empty()
          ? refuse(ErrorCode::invalid_argument, "output", asked, "the model has no value of that name")
          : wanted_.push_back(*found);
    }
    for (size_t i = 0; options_.outputs.empty() && i < declared.size(); ++i) {
      const std::string& name = declared[i].name;
      produced_.contains(name) && !name.empty()
          ? wanted_.push_back(name)
          : session_.warn(format("output '{}' is dropped, since nothing produces it", name));
    }
    if (wanted_.empty() && !session_.failed()) session_.report({ErrorCode::invalid_model, "the model has no outputs"});
    std::unordered_map<std::string_view, const OnnxType*> types;
    for (const OnnxValue& output : declared) types[output.name] = &output.type;
    for (const std::string_view name : wanted_) {
      interface_.outputs.push_back(
          {std::string(name), types.contains(name) ? types[name]->size_names : std::vector<std::string>()});
    }
  }

  void choose_kept_inputs() {
    const std::vector<OnnxValue>& inputs = model_.graph.inputs;
    for (const std::string_view asked : options_.keep_inputs) {
      const auto input =
          std::find_if(inputs.begin(), inputs.end(), [&](const OnnxValue& own) { return is_named(own.name, asked); });
      const char* problem = nullptr;
      if (input == inputs.end() && initializers_.contains(asked)) {
        problem = "it cannot be kept, since the file lists it only as an initializer, and not among the inputs";
      } else if (input == inputs.end()) {
        problem = "it cannot be kept, since the model has no input of that name";
      } else if (!initializers_.contains(input->name)) {
        problem = "it has no initializer, so it is an input without being kept";
      } else if (option_for(options_.constants, input->name)) {
        problem = "it cannot be both kept as an input and turned into a constant";
      } else {
        kept_.insert(input->name);
      }
      if (problem) refuse(ErrorCode::invalid_argument, "input", asked, problem);
    }
  }

  /// A constant is the same for all rows, and so is a kept input, whose default would otherwise suit only one batch.
  bool is_shared_by_rows(const OnnxValue& input) const {
    if (option_for(options_.constants, input.name)) return true;
    return kept_.contains(input.name) &&
           std::none_of(options_.states.begin(), options_.states.end(),
                        [&](const StatePair& pair) { return is_named(input.name, pair.input); });
  }

  /// Empty if the rank is unknown.
  std::optional<Dims> input_shape(const OnnxValue& input) {
    const InputShape* pinned = option_for(options_.shapes, input.name);
    if (!input.type.has_shape && !pinned) return std::nullopt;
    Shape sizes = input.type.has_shape ? Shape(input.type.sizes) : pinned->shape;
    // Some exporters write 0 for a size that they do not know.
    for (int axis = 0; input.type.has_shape && axis < sizes.rank(); ++axis)
      sizes[axis] = sizes[axis] == 0 ? kDynamic : sizes[axis];
    const bool frees_batch = options_.any_batch && sizes.rank() > 0 && sizes[0] == 1 && !is_shared_by_rows(input);
    if (frees_batch) sizes[0] = kDynamic;
    const auto agree = [](int64_t own, int64_t wish) {
      return wish >= kDynamic && (own == wish || own == kDynamic || wish == kDynamic);
    };
    if (pinned && !std::equal(sizes.begin(), sizes.end(), pinned->shape.begin(), pinned->shape.end(), agree)) {
      refuse(ErrorCode::invalid_argument, "input", input.name,
             format("cannot pin shape {}, since the model has {}", pinned->shape, sizes));
      return std::nullopt;
    }
    Dims shape;
    for (int axis = 0; axis < sizes.rank(); ++axis) {
      shape.push_back(sizes[axis] != kDynamic
                          ? Dim(sizes[axis])
                          : graph_.symbols.input_size(static_cast<int>(graph_.inputs.size()), axis));
    }
    if (frees_batch) shape[0] = *(legalizer_.freed_batch = legalizer_.freed_batch.value_or(shape[0]));
    Shape least;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      // A batch that was freed is pinned only at run time, so that the graph is rewritten for it.
      if (pinned && pinned->shape[axis] != kDynamic && !(frees_batch && axis == 0)) shape[axis] = pinned->shape[axis];
      least.push_back(!shape[axis].known() ? 1 : shape[axis].factor > kMaxSize ? -1 : shape[axis].factor);
    }
    if (least.count() < 0)
      refuse(ErrorCode::invalid_model, "input", input.name,
             format("its shape must have at most {} axes, of sizes up to {}", kMaxRank, kMaxSize));
    return least.count() < 0 ? std::nullopt : std::optional(shape);
  }

  Expr pinned_value(const OnnxValue& input, const TensorView& given, DataType type, const std::optional<Dims>& shape) {
    Shape sizes = shape ? shape->to_shape() : given.shape;
    const bool is_alike = given.shape.rank() == sizes.rank();
    for (int axis = 0; axis < sizes.rank(); ++axis)
      sizes[axis] = sizes[axis] != kDynamic ? sizes[axis] : is_alike ? given.shape[axis] : 1;
    const bool fills = given.shape.count() == 1;
    if (!given || (!given.data && given.shape.count() > 0) || (!fills && given.shape.count() != sizes.count())) {
      refuse(ErrorCode::invalid_argument, "input", input.name,
             format("found a constant of shape {}, expected {} or a single number", given.shape, sizes));
      return graph_.absent();
    }
    const Expr value = graph_.constant({given.data, given.type, fills ? Shape() : sizes}, type);
    return fills ? expand(value, graph_.ints({sizes.begin(), sizes.end()})) : value;
  }

  void set_default(Port& port, const OnnxValue& input, DataType type) {
    const OnnxTensor& tensor = *initializers_.at(input.name);
    const auto fits = [&](const auto& sizes, int64_t largest_free_size) {
      return std::equal(sizes.begin(), sizes.end(), tensor.shape.begin(), tensor.shape.end(),
                        [&](int64_t size, int64_t own) { return size <= largest_free_size || size == own; });
    };
    const InputShape* pinned = option_for(options_.shapes, input.name);
    if (!tensor.data) {
      refuse(tensor.problem_code, "input", input.name, tensor.problem);
    } else if (tensor.type != type || (input.type.has_shape && !fits(input.type.sizes, 0))) {
      refuse(ErrorCode::invalid_model, "input", input.name,
             format("its initializer is {}{}, which is not the declared type and shape", tensor.type, tensor.shape));
    } else if (pinned && !fits(pinned->shape, kDynamic)) {
      session_.warn(format("input '{}' has no default, since its initializer of shape {} does not fit the pinned {}",
                           input.name, tensor.shape, pinned->shape));
    } else {
      port.default_elements = tensor.data;
      port.default_shape = tensor.shape;
    }
  }

  NameSet needed_names() const {
    std::vector<std::string_view> names = wanted_;
    const Result<std::vector<const OnnxNode*>> nodes = needed_nodes(model_.graph, wanted_);
    for (const OnnxNode* node : *nodes) collect_reads(*node, names);
    return {names.begin(), names.end()};
  }

  void declare_inputs() {
    const std::vector<OnnxValue>& inputs = model_.graph.inputs;
    const auto check_names = [&](auto options) {
      for (const auto& option : options) {
        if (std::any_of(inputs.begin(), inputs.end(),
                        [&](const OnnxValue& input) { return is_named(input.name, option.name); }))
          continue;
        refuse(ErrorCode::invalid_argument, "input", option.name, "the model has no input of that name");
      }
    };
    check_names(options_.shapes);
    check_names(options_.constants);
    const NameSet needed = options_.outputs.empty() ? NameSet() : needed_names();
    NameSet seen;
    for (const OnnxValue& input : inputs) {
      const NamedTensor* constant = option_for(options_.constants, input.name);
      if ((initializers_.contains(input.name) && !constant && !kept_.contains(input.name)) ||
          (!options_.outputs.empty() && !needed.contains(input.name)))
        continue;
      const Result<DataType> type = supported_type(input.type.element);
      if (!seen.insert(input.name).second) {
        refuse(ErrorCode::invalid_model, "input", input.name, "it is declared twice");
      } else if (input.type.kind != OnnxType::tensor) {
        refuse(ErrorCode::unsupported, "input", input.name,
               "it is not a tensor; sequences and optionals are supported only inside a model");
      } else if (!type) {
        refuse(type.status().code(), "input", input.name, type.status().message());
      } else if (constant) {
        bindings_.emplace_back(input.name,
                               Binding::of(pinned_value(input, constant->tensor, *type, input_shape(input))));
      } else {
        graph_.origin = input.name;
        graph_.inputs.push_back(graph_.input(*type, input_shape(input)));
        graph_.declared_inputs.push_back(graph_.inputs.back());
        interface_.inputs.push_back({input.name, input.type.size_names});
        if (kept_.contains(input.name)) set_default(interface_.inputs.back(), input, *type);
        bindings_.emplace_back(input.name, Binding::of(graph_.inputs.back()));
      }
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

  void add_named_constants() {
    std::vector<std::string_view> names = wanted_;
    for (const OnnxNode& node : model_.graph.nodes) collect_reads(node, names);
    const NameSet read(names.begin(), names.end());
    const auto keep = [&](const std::string& name, const OnnxTensor& tensor) {
      if (read.contains(name) || !tensor.data || byte_size(tensor.type, tensor.shape.count()) > kLargestNamedConstant)
        return;
      graph_.roots.push_back(graph_.constant(tensor.type, tensor.shape, tensor.data));
      interface_.constant_names.push_back(name);
    };
    for (const OnnxTensor& tensor : model_.graph.initializers) {
      if (!kept_.contains(tensor.name)) keep(tensor.name, tensor);
    }
    for (const OnnxNode& node : model_.graph.nodes) {
      if (node.op_type == "Constant" && node.outputs.size() == 1 && node.attributes.size() == 1 &&
          node.attributes[0].tensor)
        keep(node.outputs[0], *node.attributes[0].tensor);
    }
  }

  Graph& graph_;
  Session& session_;
  const ImportOptions& options_;
  const OnnxModel& model_;
  Legalizer legalizer_;
  std::unordered_map<std::string_view, const OnnxTensor*> initializers_;
  NameSet produced_;
  /// The inputs that stay inputs although they have an initializer.
  NameSet kept_;
  std::vector<std::string_view> wanted_;
  std::vector<std::pair<std::string_view, Binding>> bindings_;
  Interface interface_;
};

}  // namespace

Interface legalize_model(Graph& graph, const OnnxModel& model) { return Boundary(graph, model).build(); }

}  // namespace sennet::importer
