#include "barracuda/build_graph.h"
#include "barracuda/layers.h"
#include "boundary/port_options.h"
#include "builder/part.h"
#include "legalize/legalizer.h"

// A .nn file beside ONNX nodes. Each layer becomes a node that says only what it reads and gives, and that hands the
// rest to Barracuda's own front end.
namespace sennet::importer {
namespace {

class NnNodes {
 public:
  NnNodes(const NnModel& nn, Session& session) : nn_(nn), session_(session), scratch_(session) {}

  OnnxModel convert(std::vector<FilePart::Memory>& memories) {
    for (const NnInput& input : nn_.inputs) add_input(input, false);
    for (const NnInput& memory : nn_.memories) add_input(memory, true);
    for (size_t i = 0; i < nn_.layers.size(); ++i) {
      last_of_name_[nn_.layers[i].name] = i;
      listed_inputs_.insert(nn_.layers[i].inputs.begin(), nn_.layers[i].inputs.end());
    }
    for (size_t i = 0; i < nn_.layers.size() && session_.hold(kNodeBytes); ++i) add_layer(i);

    for (const std::string_view name : declared_nn_outputs(nn_)) model_.graph.outputs.push_back({value_named(name)});
    for (const NnInput& memory : nn_.memories) {
      if (current_.contains(memory.next)) memories.push_back({std::string(memory.name), value_named(memory.next)});
    }
    model_.metadata = nn_.metadata;
    return std::move(model_);
  }

 private:
  /// Roughly what a node and its names take.
  static constexpr uint64_t kNodeBytes = sizeof(OnnxNode) + sizeof(NodeSource) + 256;

  /// What a name means at this point of the file. A layer may take one again.
  std::string value_named(std::string_view name) const {
    const auto found = current_.find(name);
    return found == current_.end() ? std::string(name) : found->second;
  }

  void add_input(const NnInput& input, bool is_memory) {
    if (!current_.emplace(input.name, input.name).second) {
      if (!is_memory) refuse_input(session_, ErrorCode::invalid_model, input.name, "it is declared twice");
      return;
    }
    input_names_.insert(input.name);
    std::vector<OnnxValue>& inputs = model_.graph.inputs;
    OnnxType type = {.kind = OnnxType::tensor,
                     .element = static_cast<int>(DataType::float32),
                     .has_shape = true,
                     .sizes = nn_shape(scratch_, input.shape, kDynamic),
                     .size_names = {"batch"}};
    // The file gives each memory one row, whatever the batch is.
    if (is_memory) type.sizes.front() = inputs.empty() ? kDynamic : inputs.front().type.sizes.front();
    inputs.push_back({std::string(input.name), std::move(type)});
    const Status status = scratch_.take_error();
    if (!status) refuse_input(session_, status.code(), input.name, status.message());
  }

  /// Only a stored tensor stays in the asset when nothing reads it.
  bool add_as_initializer(const NnLayer& layer, const std::string& name) {
    if (!is_small_nn_constant(layer) || listed_inputs_.contains(layer.name)) return false;
    const Expr value = build_nn_layer(scratch_, nn_, layer, {}, 0);
    const TensorView elements = value.constant();
    if (!scratch_.take_error() || !elements) return false;
    model_.graph.initializers.push_back(
        {.name = name, .type = elements.type, .shape = elements.shape, .data = value.value().data});
    return true;
  }

  void add_layer(size_t index) {
    const NnLayer& layer = nn_.layers[index];
    std::string result(layer.name);
    // The last layer of a name keeps it. A line break is in no name that a user could give.
    if (last_of_name_.at(layer.name) != index || input_names_.contains(layer.name)) result += format("\n{}", index);

    if (!add_as_initializer(layer, result)) {
      const auto add = [nn = &nn_, &layer](Call& call) {
        std::vector<Expr> inputs;
        for (int i = 0; i < call.input_count(); ++i) inputs.push_back(call.in(i));
        if (!call.failed()) call.out(build_nn_layer(call.graph, *nn, layer, inputs, call.legalizer.next_random_salt()));
      };
      OnnxNode node = {.op_type = "Barracuda", .name = std::string(layer.name), .outputs = {result}};
      for (size_t i = 0; i < inputs_read_by(layer); ++i) node.inputs.push_back(value_named(layer.inputs[i]));
      node.source = std::make_shared<NodeSource>(NodeSource{.file = session_.source, .legalize = add});
      model_.graph.nodes.push_back(std::move(node));
    }
    current_.insert_or_assign(layer.name, std::move(result));
  }

  const NnModel& nn_;
  Session& session_;
  /// For shapes and constants, which the front end gives only to a graph.
  Graph scratch_;
  OnnxModel model_;
  std::unordered_set<std::string_view> input_names_;
  /// Of all layers, with those that they do not read.
  std::unordered_set<std::string_view> listed_inputs_;
  std::unordered_map<std::string_view, size_t> last_of_name_;
  std::unordered_map<std::string_view, std::string> current_;
};

}  // namespace

OnnxModel nodes_of_nn(const NnModel& nn, Session& session, std::vector<FilePart::Memory>& memories) {
  return NnNodes(nn, session).convert(memories);
}

}  // namespace sennet::importer
