#include "emit/emitter.h"

#include <set>

#include "emit/asset_contents.h"
#include "graph/verify.h"

// Lists a graph as an asset's records. Values, texts and weights get their places in the order in which this walk first
// meets them, never by the graph's ids, so a model gives the same bytes whichever compiler built the importer.
namespace sennet::importer {
namespace {

/// Each output that is not constant needs a layer of its own, so that it can be bound.
void separate_outputs(Graph& graph, size_t output_count) {
  // Simplifying would drop the copies again.
  graph.simplifies = false;
  std::set<ValueId> seen;
  for (Expr& root : std::span(graph.roots).first(output_count)) {
    graph.bake(root);
    const Value::Kind kind = root.value().kind;
    if (kind == Value::constant) continue;
    if (kind != Value::input && seen.insert(root.id()).second) continue;
    graph.origin = "output";
    root = graph.add({LayerType::Reshape, {root}, {ReshapeParams::same}});
  }
}

template <class Record>
Range append_to(std::vector<Record>& table, std::span<const Record> entries) {
  const Range range = {.first = static_cast<uint32_t>(table.size()), .count = static_cast<uint32_t>(entries.size())};
  table.insert(table.end(), entries.begin(), entries.end());
  return range;
}

/// Missing parameters read as 0, so zeros at the end are left out, except where their number says something.
std::span<const int64_t> stored_params(const Node& node) {
  std::span<const int64_t> params = node.params;
  if (node.type == LayerType::Transpose || node.type == LayerType::Custom) return params;
  while (!params.empty() && params.back() == 0) params = params.first(params.size() - 1);
  return params;
}

bool shape_follows_from_inputs(const Expr& value) {
  const auto follows = [](Dim size) { return size.known() || formula_of(size).from_inputs; };
  return value.has_rank() && std::all_of(value.shape().begin(), value.shape().end(), follows);
}

class RecordLister {
 public:
  explicit RecordLister(Graph& graph)
      : graph_(graph), asset_ids_(graph.value_count(), kAbsent), is_known_from_shapes_(graph.value_count()) {}

  AssetContents list_all(std::span<Node* const> nodes, const Interface& interface) && {
    for (size_t i = 0; i < interface.inputs.size(); ++i) {
      contents_.inputs.push_back(port_record(interface.inputs[i], graph_.inputs[i]));
    }
    for (const Node* node : nodes) {
      if (!node->is_stored_pack()) add_layer(*node);
    }
    add_roots(interface);
    contents_.states = interface.states;
    for (const Cache& cache : interface.caches) {
      contents_.values[contents_.inputs[cache.input].value].kind = ValueRecord::cache;
    }
    if (!interface.caches.empty()) contents_.growth = {interface.growth};
    for (const auto& [key, value] : interface.metadata) {
      contents_.metadata.push_back({.key = add_text(key), .value = add_text(value)});
    }
    for (const std::string& warning : graph_.session.warnings) contents_.warnings.push_back(add_text(warning));
    for (size_t i = 0; i < interface.inputs.size(); ++i) add_default(i, interface.inputs[i]);
    return std::move(contents_);
  }

 private:
  Range add_text(std::string_view words) {
    if (words.empty()) return {};
    const Range range = append_to<char>(contents_.text, words);
    contents_.text.push_back('\0');
    return range;
  }

  Range add_sizes(const Dims& sizes) {
    const Shape shape = sizes.to_shape();
    return append_to<int64_t>(contents_.numbers, {shape.begin(), shape.end()});
  }

  ValueId add_value(const ValueRecord& record) {
    contents_.values.push_back(record);
    return static_cast<ValueId>(contents_.values.size() - 1);
  }

  /// Takes the next room among the weights.
  ValueRecord place_constant(DataType type, const Dims& shape, uint64_t bytes) {
    // Models have many tiny constants, which would be mostly padding at the alignment that kernels like.
    const uint64_t alignment = bytes >= kAlignment ? kAlignment : kRecordAlignment;
    const uint64_t offset = round_up(contents_.weight_bytes, alignment);
    contents_.weight_bytes = offset + bytes;
    return {.kind = ValueRecord::constant,
            .type = static_cast<uint16_t>(type),
            .shape = add_sizes(shape),
            .offset = offset};
  }

  /// Lists the value when it is first met.
  ValueId asset_id(const Expr& value) {
    ValueId& id = asset_ids_[value.id()];
    if (id != kAbsent || !value) return id;
    const Value::Kind kind = value.value().kind;
    if (kind == Value::constant || (value.producer() && value.producer()->is_stored_pack())) {
      const uint64_t bytes = byte_size(value.type(), value.count().factor);
      const ValueRecord record = place_constant(value.type(), value.shape(), bytes);
      contents_.weights.push_back({.value = value, .offset = record.offset});
      id = add_value(record);
    } else {
      id = add_value({.kind = static_cast<ValueRecord::Kind>(kind), .type = static_cast<uint16_t>(value.type())});
    }
    return id;
  }

  Range add_ids(std::span<const Expr> values) {
    std::vector<ValueId> ids;
    for (const Expr& value : values) ids.push_back(asset_id(value));
    return append_to<ValueId>(contents_.ids, ids);
  }

  PortRecord port_record(const Port& port, const Expr& value) {
    PortRecord record = {.name = add_text(port.name),
                         .value = asset_id(value),
                         .has_shape = value.has_rank(),
                         .layout = static_cast<uint16_t>(port.layout),
                         .shape = add_sizes(value.shape())};
    const int named_axes = std::min(value.rank(), static_cast<int>(port.size_names.size()));
    for (int axis = 0; axis < named_axes; ++axis) {
      if (!value.shape()[axis].known()) record.size_names[axis] = add_text(port.size_names[axis]);
    }
    return record;
  }

  /// The outputs, and then the named constants. An output that is constant is listed as both.
  void add_roots(const Interface& interface) {
    const size_t output_count = interface.outputs.size();
    for (size_t i = 0; i < graph_.roots.size(); ++i) {
      const Expr root = graph_.roots[i];
      const bool is_output = i < output_count;
      if (is_output) contents_.outputs.push_back(port_record(interface.outputs[i], root));
      if (root.value().kind != Value::constant) continue;
      const Range name =
          is_output ? contents_.outputs.back().name : add_text(interface.constant_names[i - output_count]);
      contents_.named_constants.push_back({.name = name, .value = asset_id(root)});
    }
  }

  void add_default(size_t input, const Port& port) {
    if (!port.default_elements) return;
    const TensorView tensor(port.default_elements.get(), graph_.inputs[input].type(), port.default_shape);
    const ValueRecord record = place_constant(tensor.type, Dims(tensor.shape), tensor.bytes());
    contents_.input_defaults.push_back({.input = static_cast<uint32_t>(input), .value = add_value(record)});
    contents_.default_weights.push_back({.tensor = tensor, .offset = record.offset});
  }

  /// Whether prepare will evaluate it, whatever the input shapes are.
  bool needs_only_shapes(const Node& node) const {
    if (!node.is_plain()) return false;
    const auto is_known = [&](const Expr& input) {
      return !input || input.value().kind == Value::constant || is_known_from_shapes_[input.id()];
    };
    const auto is_small = [](const Expr& output) { return output.count().known_below(kMostKnownElements + 1); };
    const bool knows_inputs = node.type == LayerType::Shape
                                  ? shape_follows_from_inputs(node.in(kOnlyInput))
                                  : std::all_of(node.inputs.begin(), node.inputs.end(), is_known);
    return knows_inputs && std::all_of(node.outputs.begin(), node.outputs.end(), is_small);
  }

  void add_layer(const Node& node) {
    LayerRecord record = {.type = static_cast<uint16_t>(node.type)};
    if (needs_only_shapes(node)) {
      record.flags = LayerRecord::shapes_only;
      is_known_from_shapes_[node.out().id()] = true;
    }
    record.name = add_text(node.name);
    record.inputs = add_ids(node.inputs);
    record.outputs = add_ids(node.outputs);
    record.params = append_to(contents_.numbers, stored_params(node));
    record.program = append_to<Instruction>(contents_.instructions, node.program);
    contents_.layers.push_back(record);
  }

  Graph& graph_;
  AssetContents contents_;
  // Both by the graph's ids.
  std::vector<ValueId> asset_ids_;
  std::vector<bool> is_known_from_shapes_;
};

}  // namespace

Model emit_asset(Graph& graph, const Interface& interface) {
  SENNET_ASSERT(interface.inputs.size() == graph.inputs.size());
  SENNET_ASSERT(interface.outputs.size() + interface.constant_names.size() == graph.roots.size());
  separate_outputs(graph, interface.outputs.size());
  const std::vector<Node*>& nodes = graph.sweep();
  assert_graph_is_sound(graph);
  return write_asset(graph, RecordLister(graph).list_all(nodes, interface));
}

}  // namespace sennet::importer
