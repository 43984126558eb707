#include "plan/shapes.h"

#include "asset/nesting.h"

// One walk over the layers decides each from its inputs. Only variables can upset that order: a loop's body is planned
// for the shape that a variable has at first, and a later layer may assign it another. The variable is then marked as
// dynamic, and the walk starts over.
namespace sennet::runtime {
namespace {

/// After this many walks all variables are taken to change their shape, so that planning stays linear in the layers.
constexpr int kMostRepeats = 32;

/// What holds for a layer's inputs together.
struct InputFacts {
  bool are_defined = true;
  /// The shapes of the outputs depend on data.
  bool are_dynamic = false;
  bool are_known = true;
  bool follow_from_shapes = true;
};

bool assigns_as(const Layer& layer, AssignParams::Role role) {
  return layer.type == LayerType::Assign && layer.as<AssignParams>().role == role;
}

class ShapeWalk {
 public:
  ShapeWalk(const Asset& asset, const Blocks& blocks, PlanResources resources, Frame& frame, Shapes& result)
      : asset_(asset), blocks_(blocks), resources_(resources), frame_(frame), result_(result) {}

  Status run();
  /// Whether a variable turned out to change its shape. What was derived from it is then wrong, errors included.
  bool must_repeat() const { return must_repeat_; }

 private:
  struct Block {
    /// The marker that closes it.
    uint32_t end = 0;
    /// Whether prepare knows that it runs, once.
    bool is_decided = false;
  };

  void start_over();
  InputFacts look_at_inputs(const Layer& layer) const;
  Status visit(uint32_t index);
  Status visit_marker(uint32_t index, const Layer& marker, bool is_dynamic);
  Status visit_assignment(uint32_t index, const Layer& layer, bool is_dynamic);
  Status visit_computation(uint32_t index, const Layer& layer, const InputFacts& inputs);
  Status evaluate(uint32_t index, const Layer& layer);
  Status defer(uint32_t index, const Status& error);
  Status never_computed() const;
  void define_planned(ValueId value, const Shape& shape);
  void define_dynamic(ValueId value);

  const Asset& asset_;
  const Blocks& blocks_;
  PlanResources resources_;
  Frame& frame_;
  Shapes& result_;

  OpenBlocks<Block> open_;
  /// The layer to visit next. Markers and errors make it jump.
  uint32_t next_ = 0;
  const char* last_failure_ = nullptr;
  bool must_repeat_ = false;
};

Status ShapeWalk::run() {
  start_over();
  while (next_ < layer_count(asset_)) {
    const uint32_t index = next_++;
    const Status status = visit(index);
    if (status) continue;
    if (status.code() != ErrorCode::invalid_input) return status;
    if (Status deferred = defer(index, status); !deferred) return deferred;
  }
  for (const PortRecord& output : asset_.outputs()) {
    if (result_.values[output.value].kind == ValueKind::undefined) return never_computed();
  }
  return {};
}

/// Forgets all but which variables change their shape.
void ShapeWalk::start_over() {
  resources_.pool.reset();
  result_.layers.reset();
  result_.has_dynamic_values = false;
  result_.nearly_known_layers = 0;
  const std::span<const ValueRecord> records = asset_.values();
  for (ValueId value = 1; value < records.size(); ++value) {
    const bool is_constant = records[value].kind == ValueRecord::constant;
    result_.values[value] = {.kind = is_constant ? ValueKind::known : ValueKind::undefined,
                             .follows_from_shapes = is_constant,
                             .changes_shape = result_.values[value].changes_shape};
    frame_.operands[value].pitch = 0;
    frame_.operands[value].part_of = kAbsent;
  }
  for (const PortRecord& input : asset_.inputs()) result_.values[input.value].kind = ValueKind::planned;
}

InputFacts ShapeWalk::look_at_inputs(const Layer& layer) const {
  const LayerDef& def = definition(layer.type);
  InputFacts facts;
  for (size_t i = 0; i < layer.inputs.size(); ++i) {
    if (!layer.has_input(i)) continue;
    const Shapes::OfValue& input = result_.values[layer.inputs[i]];
    const bool is_known = input.kind == ValueKind::known;
    facts.are_defined &= input.kind != ValueKind::undefined;
    facts.are_dynamic |= input.kind == ValueKind::dynamic || (!is_known && def.reads_value(i));
    // A Shape layer needs no elements.
    if (layer.type == LayerType::Shape) continue;
    facts.are_known &= is_known;
    facts.follow_from_shapes &= input.follows_from_shapes;
  }
  return facts;
}

Status ShapeWalk::visit(uint32_t index) {
  const Layer layer = asset_.layer(index);
  const LayerDef& def = definition(layer.type);
  const InputFacts inputs = look_at_inputs(layer);
  if (!inputs.are_defined) return never_computed();
  if (def.has(kControl)) return visit_marker(index, layer, inputs.are_dynamic);

  if (def.has(kAssigns)) {
    // The result of a branch that is sure to run needs no copy, and is planned like a view.
    Shapes::OfValue& variable = result_.values[layer.outputs.front()];
    const bool is_sure_result = assigns_as(layer, AssignParams::branch_result) && !open_.empty() &&
                                open_.innermost().is_decided && variable.kind == ValueKind::undefined;
    if (!is_sure_result) return visit_assignment(index, layer, inputs.are_dynamic);
    variable.names_branch_result = true;
  }
  result_.layers[index].is_view = def.has(kView | kAssigns);
  return visit_computation(index, layer, inputs);
}

Status ShapeWalk::visit_marker(uint32_t index, const Layer& marker, bool is_dynamic) {
  if (!is_dynamic) {
    const ShapeRule rule(marker, frame_);
    if (rule.failed()) return asset_.blame(index, rule.status());
  }
  const uint32_t partner = blocks_.layers[index].partner;
  bool is_left_to_the_run = true;
  switch (marker.type) {
    case LayerType::If: {
      const ValueId condition = marker.inputs[kOnlyInput];
      const bool is_decided = result_.values[condition].kind == ValueKind::known;
      open_.open({.end = partner, .is_decided = is_decided});
      if (is_decided && *static_cast<const uint8_t*>(frame_.pointers[condition]) == 0) next_ = partner + 1;
      is_left_to_the_run = !is_decided;
      break;
    }
    case LayerType::Else:
      // The walk comes to the Else of a decided If only from its first branch.
      open_.innermost().end = partner;
      is_left_to_the_run = !open_.innermost().is_decided;
      if (!is_left_to_the_run) next_ = partner;
      break;
    case LayerType::Loop:
      open_.open({.end = partner});
      define_planned(marker.outputs.front(), {});
      break;
    default:
      SENNET_ASSERT(closes_block(marker.type));
      open_.close();
      is_left_to_the_run = marker.type == LayerType::EndLoop;
  }
  result_.layers[index].mode = is_left_to_the_run ? Mode::control : Mode::skip;
  return {};
}

Status ShapeWalk::visit_assignment(uint32_t index, const Layer& layer, bool is_dynamic) {
  const ValueId output = layer.outputs.front();
  Shapes::OfValue& variable = result_.values[output];
  const bool is_first = variable.kind == ValueKind::undefined;
  if (variable.kind == ValueKind::known || (!is_first && variable.names_branch_result)) {
    return asset_.blame(index, {ErrorCode::invalid_model, "it writes to the result of another branch"});
  }
  // A stack of planned size has no use for the layer that empties it.
  if (assigns_as(layer, AssignParams::empty_stack) && !variable.changes_shape) return {};
  variable.names_branch_result = false;

  if (!is_dynamic && !variable.changes_shape) {
    const ShapeRule rule(layer, frame_);
    if (rule.failed()) return asset_.blame(index, rule.status());
    const Shape& shape = rule.results[0];
    if (is_first) define_planned(output, shape);
    if (frame_.operands[output].shape == shape) {
      result_.layers[index].mode = Mode::planned;
      return {};
    }
  }

  // Earlier layers have relied on its shape, or have been left out because it seemed to be a stack of planned size.
  if (!variable.changes_shape && (!is_first || layer.type == LayerType::Stack)) must_repeat_ = true;
  variable.changes_shape = true;
  define_dynamic(output);
  result_.layers[index].mode = Mode::dynamic;
  return {};
}

Status ShapeWalk::visit_computation(uint32_t index, const Layer& layer, const InputFacts& inputs) {
  Shapes::OfLayer& facts = result_.layers[index];
  if (inputs.are_dynamic) {
    for (const ValueId output : layer.outputs) define_dynamic(output);
    facts.mode = blocks_.layers[index].outer_loop == Blocks::kNoLoop ? Mode::delegated : Mode::dynamic;
    return {};
  }

  const ShapeRule rule(layer, frame_);
  if (rule.failed()) return asset_.blame(index, rule.status());
  bool is_cheap = true;
  for (size_t i = 0; i < layer.outputs.size(); ++i) {
    define_planned(layer.outputs[i], rule.results[i]);
    result_.values[layer.outputs[i]].follows_from_shapes = inputs.follow_from_shapes;
    is_cheap &= facts.is_view || rule.results[i].count() <= kMostKnownElements;
  }
  if (inputs.are_known && is_cheap && !definition(layer.type).has(kImpure)) return evaluate(index, layer);
  if (inputs.follow_from_shapes) ++result_.nearly_known_layers;
  facts.mode = Mode::planned;
  return {};
}

Status ShapeWalk::evaluate(uint32_t index, const Layer& layer) {
  for (const ValueId output : layer.outputs) {
    if (output != kAbsent) result_.values[output].kind = ValueKind::known;
  }
  if (result_.layers[index].is_view) {
    if (layer.has_output(0)) frame_.pointers[layer.outputs.front()] = frame_.pointers[layer.inputs.front()];
    return {};
  }
  const Status status = evaluate_ahead(layer, resources_, frame_);
  return status ? status : asset_.blame(index, status);
}

/// An error counts only if a run gets to it. So inside a block that a run may not enter, it waits at its layer, and the
/// walk goes on after the block. Otherwise this returns it.
Status ShapeWalk::defer(uint32_t index, const Status& error) {
  while (!open_.empty() && open_.innermost().is_decided) open_.close();
  if (open_.empty()) return error;
  const size_t bytes = std::strlen(error.message()) + 1;
  auto* message = static_cast<char*>(resources_.pool.take(bytes));
  if (!message) return resources_.heap.failure();
  std::memcpy(message, error.message(), bytes);
  result_.layers[index].mode = Mode::fails;
  result_.layers[index].failure = message;
  last_failure_ = message;
  next_ = open_.innermost().end;
  return {};
}

/// A value is mostly missing because the branches that write it fail, and their error says more.
Status ShapeWalk::never_computed() const {
  return {ErrorCode::invalid_input, last_failure_ ? last_failure_ : "the model uses a value that it never computes"};
}

void ShapeWalk::define_planned(ValueId value, const Shape& shape) {
  if (value == kAbsent) return;
  result_.values[value].kind = ValueKind::planned;
  frame_.operands[value].shape = shape;
}

/// It is empty until a run writes it.
void ShapeWalk::define_dynamic(ValueId value) {
  result_.has_dynamic_values = true;
  if (value == kAbsent) return;
  result_.values[value].kind = ValueKind::dynamic;
  frame_.operands[value].shape = {0};
  frame_.pointers[value] = nullptr;
}

}  // namespace

Status evaluate_ahead(const Layer& layer, PlanResources resources, Frame& frame) {
  for (const ValueId output : layer.outputs) {
    if (output == kAbsent) continue;
    frame.pointers[output] = resources.pool.take(frame.bytes_of(output));
    if (!frame.pointers[output]) return resources.heap.failure();
    // A layer may leave part of its room unfilled.
    std::memset(frame.pointers[output], 0, frame.bytes_of(output));
  }
  if (Status status = resources.evaluator.prepare(layer, frame); !status) return status;
  return resources.evaluator.run(frame);
}

Status infer_shapes(const Asset& asset, const Blocks& blocks, PlanResources resources, Frame& frame, Shapes& result) {
  result.scope = {
      .end_layer = layer_count(asset), .first_value = 1, .end_value = static_cast<ValueId>(asset.values().size())};
  result.values.reset();
  for (int repeat = 0;; ++repeat) {
    SENNET_ASSERT(repeat <= kMostRepeats);
    if (repeat == kMostRepeats) {
      for (Shapes::OfValue& value : result.values) value.changes_shape = true;
    }
    ShapeWalk walk(asset, blocks, resources, frame, result);
    Status status = walk.run();
    if (!walk.must_repeat()) return status;
  }
}

}  // namespace sennet::runtime
