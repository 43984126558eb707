#include "emit/emitter.h"

#include <set>

#include "asset/asset.h"
#include "evaluate/evaluator.h"

namespace sennet::importer {
namespace {

bool is_packed_constant(const Expr& value) { return value.made_by(LayerType::Pack) && value.is_constant(); }

class Emitter {
 public:
  explicit Emitter(Graph& graph) : graph_(graph), values_(1), text_(1, '\0') {}

  Model emit(const Interface& interface) {
    separate_outputs(interface.outputs.size());
    const std::vector<Node*>& nodes = graph_.sweep();
    ids_.resize(graph_.value_count());
    from_shapes_.resize(graph_.value_count());
    std::vector<PortRecord> inputs, outputs;
    for (size_t i = 0; i < interface.inputs.size(); ++i) inputs.push_back(port(interface.inputs[i], graph_.inputs[i]));
    for (const Node* node : nodes) {
      if (node->outputs.empty() || !is_packed_constant(node->out())) add_layer(*node);
    }
    std::vector<NamedConstantRecord> constants;
    for (size_t i = 0; i < graph_.roots.size(); ++i) {
      const bool is_output = i < interface.outputs.size();
      if (is_output) outputs.push_back(port(interface.outputs[i], graph_.roots[i]));
      if (graph_.roots[i].value().kind != Value::constant) continue;
      constants.push_back(
          {is_output ? outputs.back().name : text(interface.constant_names[i - outputs.size()]), id(graph_.roots[i])});
    }
    std::vector<MetadataRecord> metadata;
    for (const auto& [key, value] : interface.metadata) metadata.push_back({text(key), text(value)});
    std::vector<Range> warnings;
    for (const std::string& warning : graph_.session.warnings) warnings.push_back(text(warning));
    for (size_t i = 0; i < inputs.size(); ++i) add_default(i, interface.inputs[i]);

    const auto bytes = [](const auto& table) { return std::as_bytes(std::span(table)); };
    return write({bytes(values_), bytes(layers_), bytes(layer_ids_), bytes(numbers_), bytes(instructions_),
                  bytes(text_), bytes(inputs), bytes(outputs), bytes(interface.states), bytes(constants),
                  bytes(metadata), bytes(warnings)});
  }

 private:
  /// The oldest that has all this asset needs, so that older releases open whatever they can run.
  uint32_t format_version() const {
    if (!defaults_.empty()) return 2;
    return 1;
  }

  /// Each output that is not constant needs a layer of its own, so that it can be bound.
  void separate_outputs(size_t count) {
    graph_.simplifies = false;
    std::set<ValueId> seen;
    for (Expr& root : std::span(graph_.roots).first(count)) {
      graph_.bake(root);
      const Value::Kind kind = root.value().kind;
      if (kind == Value::constant || (kind != Value::input && seen.insert(root.id()).second)) continue;
      graph_.origin = "output";
      root = graph_.add({LayerType::Reshape, {root}, {ReshapeParams::same}});
    }
  }

  template <class T>
  static Range append(std::vector<T>& table, std::span<const T> entries) {
    table.insert(table.end(), entries.begin(), entries.end());
    return {static_cast<uint32_t>(table.size() - entries.size()), static_cast<uint32_t>(entries.size())};
  }

  Range text(std::string_view words) {
    if (words.empty()) return {};
    const Range range = append<char>(text_, words);
    text_.push_back('\0');
    return range;
  }

  Range sizes(const Dims& dims) {
    const Shape shape = dims.to_shape();
    return append<int64_t>(numbers_, {shape.begin(), shape.end()});
  }

  /// Takes the next room among the weights.
  ValueRecord place_constant(DataType type, const Dims& shape, uint64_t size) {
    const uint64_t offset = round_up<uint64_t>(weight_bytes_, size >= kAlignment ? kAlignment : 8);
    weight_bytes_ = offset + size;
    return {ValueRecord::constant, static_cast<uint16_t>(type), 0, sizes(shape), offset};
  }

  /// Defaults lie behind all other weights.
  void add_default(size_t input, const Port& named) {
    if (!named.default_elements) return;
    const TensorView tensor(named.default_elements.get(), graph_.inputs[input].type(), named.default_shape);
    defaults_.push_back({static_cast<uint32_t>(input), static_cast<ValueId>(values_.size())});
    values_.push_back(place_constant(tensor.type, Dims(tensor.shape), tensor.bytes()));
    default_weights_.emplace_back(tensor, values_.back().offset);
  }

  ValueId id(const Expr& value) {
    ValueId& known = ids_[value.id()];
    if (known != kAbsent || !value) return known;
    ValueRecord record = {static_cast<ValueRecord::Kind>(value.value().kind), static_cast<uint16_t>(value.type())};
    if (record.kind == ValueRecord::constant || is_packed_constant(value)) {
      record = place_constant(value.type(), value.shape(), byte_size(value.type(), value.count().factor));
      weights_.emplace_back(value, record.offset);
    }
    values_.push_back(record);
    return known = static_cast<ValueId>(values_.size() - 1);
  }

  PortRecord port(const Port& named, const Expr& value) {
    PortRecord record = {text(named.name), id(value), value.has_rank(), static_cast<uint16_t>(named.layout),
                         sizes(value.shape())};
    for (int axis = 0; axis < std::min(value.rank(), static_cast<int>(named.size_names.size())); ++axis) {
      if (!value.shape()[axis].known()) record.size_names[axis] = text(named.size_names[axis]);
    }
    return record;
  }

  /// Whether prepare will evaluate it, whatever the input shapes are.
  bool needs_only_shapes(const Node& node) {
    if (definition(node.type).has(kImpure | kControl | kAssigns)) return false;
    const auto is_known = [&](const Expr& e) {
      return !e || e.value().kind == Value::constant || from_shapes_[e.id()];
    };
    const auto is_small = [](const Expr& e) { return e.count().known_below(kMostKnownElements + 1); };
    const auto follows_inputs = [](Dim size) { return size.known() || formula_of(size).from_inputs; };
    const Expr first = node.in(0);
    const bool known = node.type == LayerType::Shape
                           ? first.has_rank() && std::all_of(first.shape().begin(), first.shape().end(), follows_inputs)
                           : std::all_of(node.inputs.begin(), node.inputs.end(), is_known);
    return from_shapes_[node.out().id()] = known && std::all_of(node.outputs.begin(), node.outputs.end(), is_small);
  }

  void add_layer(const Node& node) {
    std::vector<ValueId> inputs, outputs;
    for (const Expr& input : node.inputs) inputs.push_back(id(input));
    for (const Expr& output : node.outputs) outputs.push_back(id(output));
    // Missing parameters read as 0, except where their number says something.
    std::span<const int64_t> params = node.params;
    while (!params.empty() && params.back() == 0 && node.type != LayerType::Transpose && node.type != LayerType::Custom)
      params = params.first(params.size() - 1);
    layers_.push_back({static_cast<uint16_t>(node.type),
                       static_cast<uint16_t>(needs_only_shapes(node) ? LayerRecord::shapes_only : 0), text(node.name),
                       append<ValueId>(layer_ids_, inputs), append<ValueId>(layer_ids_, outputs),
                       append(numbers_, params), append<Instruction>(instructions_, node.program)});
  }

  void write_weights(std::byte* start) {
    uint64_t written = 0;
    for (const auto& [value, offset] : weights_) {
      if (graph_.failed() ||
          !graph_.session.progress(0.7f + 0.3f * static_cast<float>(offset) / static_cast<float>(weight_bytes_ + 1)))
        return;
      const size_t size = byte_size(value.type(), value.count().factor);
      std::memset(start + written, 0, offset - written);
      written = offset + size;
      const Node* pack = value.producer();
      pack ? graph_.evaluate_into(*pack, start + offset)
           : void(std::memcpy(start + offset, value.value().data.get(), size));
      const TensorView source = (pack ? pack->in(0) : value).constant();
      graph_.session.done_with({static_cast<const std::byte*>(source.data), source.bytes()});
    }
    for (const auto& [tensor, offset] : default_weights_) {
      std::memset(start + written, 0, offset - written);
      std::memcpy(start + offset, tensor.data, tensor.bytes());
      written = offset + tensor.bytes();
    }
  }

  Model write(std::initializer_list<std::span<const std::byte>> tables) {
    Header header = {.version = format_version()};
    std::memcpy(header.magic, kMagic, sizeof kMagic);
    uint64_t end = sizeof header;
    for (size_t i = 0; i < tables.size(); ++i) {
      header.tables[i] = {round_up<uint64_t>(end, 8), tables.begin()[i].size()};
      end = header.tables[i].offset + header.tables[i].bytes;
    }
    const std::span<const std::byte> defaults = std::as_bytes(std::span(defaults_));
    if (!defaults.empty()) {
      header.tables[kInputDefaults] = {round_up<uint64_t>(end, 8), defaults.size()};
      end = header.tables[kInputDefaults].offset + defaults.size();
    }
    const uint64_t weights_at = round_up(end, kAlignment);
    header.tables[kWeights] = {weights_at, weight_bytes_};
    header.size = weights_at + weight_bytes_;

    Session& session = graph_.session;
    std::byte* memory = session.heap.take(header.size);
    if (!memory) return session.report(session.heap.failure()), Model();
    const std::span<const std::byte> asset(memory, static_cast<size_t>(header.size));
    Model model = ModelAccess::adopt(asset, session.heap.allocator());
    std::memset(memory, 0, weights_at);
    std::memcpy(memory, &header, sizeof header);
    for (size_t i = 0; i < tables.size(); ++i)
      std::copy(tables.begin()[i].begin(), tables.begin()[i].end(), memory + header.tables[i].offset);
    std::copy(defaults.begin(), defaults.end(), memory + header.tables[kInputDefaults].offset);
    write_weights(memory + weights_at);
    Status status = graph_.take_error();
    if (status && !session.failed()) status = validate_asset(asset);
    if (!status) session.report(status);
    if (session.failed()) return {};
    header.hash = content_hash(asset);
    std::memcpy(memory, &header, sizeof header);
    return model;
  }

  Graph& graph_;
  /// By the graph's ids.
  std::vector<ValueId> ids_;
  std::vector<bool> from_shapes_;
  std::vector<ValueRecord> values_;
  std::vector<LayerRecord> layers_;
  std::vector<ValueId> layer_ids_;
  std::vector<int64_t> numbers_;
  std::vector<Instruction> instructions_;
  std::vector<char> text_;
  std::vector<std::pair<Expr, uint64_t>> weights_;
  std::vector<InputDefaultRecord> defaults_;
  std::vector<std::pair<TensorView, uint64_t>> default_weights_;
  uint64_t weight_bytes_ = 0;
};

}  // namespace

Model emit_asset(Graph& graph, const Interface& interface) { return Emitter(graph).emit(interface); }

}  // namespace sennet::importer
