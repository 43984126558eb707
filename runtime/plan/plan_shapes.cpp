#include "plan/plan.h"

namespace sennet::runtime {

/// Walks the layers once, and decides for each value whether prepare knows its elements, its shape, or neither.
class ShapePass {
 public:
  explicit ShapePass(Plan& plan) : p_(plan) {}

  /// Set if a variable turned out to change its shape. What was derived from it is then wrong.
  bool must_repeat = false;

  Status run() {
    reset();
    for (uint32_t i = 0; i < p_.layer_count();) {
      next_ = i + 1;
      if (Status status = visit(i); !status) {
        if (status.code() == ErrorCode::invalid_input) status = defer(i, status);
        if (!status) return status;
      }
      i = next_;
    }
    for (const PortRecord& output : p_.asset.outputs()) {
      if (p_.slots[output.value].kind == Slot::undefined) return never_computed();
    }
    return {};
  }

 private:
  struct Block {
    /// Where this branch or loop ends.
    uint32_t end;
    /// Whether prepare knows that it runs, once.
    bool decided;
  };

  void reset() {
    p_.pool_.reset();
    p_.nearly_known_ = 0;
    p_.has_dynamic_values = false;
    for (Step& step : p_.steps) step = {.partner = step.partner};
    for (ValueId value = 1; value < p_.slots.size(); ++value) {
      Slot& slot = p_.slots[value];
      const bool is_constant = p_.asset.values()[value].kind == ValueRecord::constant;
      slot = {.kind = is_constant ? Slot::known : Slot::undefined,
              .from_shapes = is_constant,
              .changes_shape = slot.changes_shape,
              .root = value,
              .buffer = slot.buffer};
      p_.frame.operands[value].pitch = 0;
      p_.frame.operands[value].part_of = kAbsent;
    }
    for (const PortRecord& input : p_.asset.inputs()) p_.slots[input.value].kind = Slot::planned;
  }

  Status never_computed() const {
    return {ErrorCode::invalid_input, last_failure_ ? last_failure_ : "the model uses a value that it never computes"};
  }

  /// An error counts only if a run gets to it, so inside a branch or a loop it waits there.
  Status defer(uint32_t index, const Status& status) {
    while (depth_ > 0 && open_[depth_ - 1].decided) --depth_;
    if (depth_ == 0) return status;
    const size_t length = std::strlen(status.message()) + 1;
    void* text = p_.pool_.take(length);
    if (!text) return p_.heap.failure();
    last_failure_ = p_.steps[index].failure = static_cast<const char*>(std::memcpy(text, status.message(), length));
    p_.steps[index].mode = Step::fails;
    next_ = open_[depth_ - 1].end;
    return {};
  }

  Status visit(uint32_t index) {
    const Layer layer = p_.asset.layer(index);
    const LayerDef& def = definition(layer.type);
    bool dynamic = false, known = true, from_shapes = true;
    for (size_t i = 0; i < layer.inputs.size(); ++i) {
      if (!layer.has_input(i)) continue;
      const Slot& input = p_.slots[layer.inputs[i]];
      if (input.kind == Slot::undefined) return never_computed();
      dynamic |= input.kind == Slot::dynamic || (def.reads_value(i) && input.kind != Slot::known);
      known &= input.kind == Slot::known || layer.type == LayerType::Shape;
      from_shapes &= input.from_shapes || layer.type == LayerType::Shape;
    }
    Step& step = p_.steps[index];
    step.is_view = def.has(kView);
    if (def.has(kControl)) return enter_or_leave(index, layer, dynamic);
    if (def.has(kAssigns)) {
      step.is_view = layer.type == LayerType::Assign && layer.as<AssignParams>().role == AssignParams::branch_result &&
                     depth_ > 0 && open_[depth_ - 1].decided && p_.slots[layer.outputs[0]].kind == Slot::undefined;
      if (!step.is_view) return assign(index, layer, dynamic);
      p_.slots[layer.outputs[0]].writer = index;
    }
    if (dynamic) {
      step.mode = Step::dynamic;
      for (const ValueId output : layer.outputs) define_dynamic(output);
      return {};
    }

    const ShapeRule rule(layer, p_.frame);
    if (rule.failed()) return p_.asset.blame(index, rule.status());
    for (size_t i = 0; i < layer.outputs.size(); ++i) {
      define(layer.outputs[i], rule.results[i]).from_shapes = from_shapes;
      known &= step.is_view || rule.results[i].count() <= kMostKnownElements;
    }
    if (known && !def.has(kImpure)) return evaluate(index, layer);
    p_.nearly_known_ += from_shapes;
    step.mode = Step::planned;
    return {};
  }

  Slot& define(ValueId value, const Shape& shape) {
    if (value != kAbsent) p_.frame.operands[value].shape = shape;
    p_.slots[value].kind = Slot::planned;
    return p_.slots[value];
  }

  void define_dynamic(ValueId value) {
    p_.has_dynamic_values = true;
    define(value, {0}).kind = Slot::dynamic;
    if (value != kAbsent) p_.frame.pointers[value] = p_.slots[value].buffer.data();
  }

  Status evaluate(uint32_t index, const Layer& layer) {
    for (const ValueId output : layer.outputs) {
      if (output == kAbsent) continue;
      p_.slots[output].kind = Slot::known;
      p_.frame.pointers[output] =
          p_.steps[index].is_view ? p_.frame.pointers[layer.inputs[0]] : p_.pool_.take(p_.bytes_of(output));
      if (!p_.frame.pointers[output]) return p_.heap.failure();
      // A layer may leave part of its room unfilled.
      if (!p_.steps[index].is_view) std::memset(p_.frame.pointers[output], 0, p_.bytes_of(output));
    }
    if (p_.steps[index].is_view) return {};
    Status status = p_.evaluator.prepare(layer, p_.frame);
    if (status) status = p_.evaluator.run(p_.frame);
    return status ? status : p_.asset.blame(index, status);
  }

  Status assign(uint32_t index, const Layer& layer, bool dynamic) {
    const ValueId variable = layer.outputs[0];
    Slot& slot = p_.slots[variable];
    if (slot.kind == Slot::known || (slot.kind != Slot::undefined && p_.steps[slot.writer].is_view)) {
      return p_.asset.blame(index, {ErrorCode::invalid_model, "it writes to the result of another branch"});
    }
    const bool is_placeholder =
        layer.type == LayerType::Assign && layer.as<AssignParams>().role == AssignParams::empty_stack;
    if (is_placeholder && !slot.changes_shape) return {};
    slot.writer = index;
    if (!dynamic && !slot.changes_shape) {
      const ShapeRule rule(layer, p_.frame);
      if (rule.failed()) return p_.asset.blame(index, rule.status());
      if (slot.kind == Slot::undefined) define(variable, rule.results[0]);
      p_.steps[index].mode = Step::planned;
      if (p_.frame.operands[variable].shape == rule.results[0]) return {};
    }
    must_repeat |= !slot.changes_shape && (slot.kind != Slot::undefined || layer.type == LayerType::Stack);
    slot.changes_shape = true;
    define_dynamic(variable);
    p_.steps[index].mode = Step::dynamic;
    return {};
  }

  Status enter_or_leave(uint32_t index, const Layer& layer, bool dynamic) {
    if (!dynamic) {
      if (const ShapeRule rule(layer, p_.frame); rule.failed()) return p_.asset.blame(index, rule.status());
    }
    Step& step = p_.steps[index];
    step.mode = Step::control;
    if (layer.type == LayerType::If) {
      const bool decided = p_.slots[layer.inputs[0]].kind == Slot::known;
      open_[depth_++] = {step.partner, decided};
      if (decided) step.mode = Step::skip;
      if (decided && !*static_cast<const uint8_t*>(p_.frame.pointers[layer.inputs[0]])) next_ = step.partner + 1;
    } else if (layer.type == LayerType::Loop) {
      open_[depth_++] = {step.partner, false};
      define(layer.outputs[0], {});
    } else if (layer.type == LayerType::Else) {
      open_[depth_ - 1].end = step.partner;
      if (open_[depth_ - 1].decided) {
        step.mode = Step::skip;
        next_ = step.partner;
      }
    } else {
      --depth_;
      if (layer.type == LayerType::EndIf) step.mode = Step::skip;
    }
    return {};
  }

  Plan& p_;
  uint32_t next_ = 0;
  Block open_[kMaxNesting] = {};
  int depth_ = 0;
  const char* last_failure_ = nullptr;
};

Status Plan::infer_shapes() {
  for (Slot& slot : slots) slot.changes_shape = false;
  // Each repeat finds more variables that change their shape. In the end all are taken to, so that this stays linear.
  constexpr int kMostRepeats = 32;
  for (int repeat = 0;; ++repeat) {
    for (Slot& slot : slots) slot.changes_shape |= repeat == kMostRepeats;
    ShapePass pass(*this);
    Status status = pass.run();
    if (!pass.must_repeat) return status;
  }
}

}  // namespace sennet::runtime
