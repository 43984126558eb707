#include "plan/plan.h"

// A worker's memory holds what earlier layers and runs left there, and a forged asset could read it through a value
// that the run has not wholly written. This pass finds such values, so that a run clears those and no others:
//
// - variables that are first written in a branch or a loop, or row by row;
// - results of a branch or a loop that are read outside it;
// - the room that NonZero and NonMaxSuppression leave unfilled, unless it is only ever cut to their count.
//
// An asset from the importer has only the first kind. Values whose sizes depend on data start each run empty instead.
namespace sennet::runtime {
namespace {

class ClearingPass {
 public:
  explicit ClearingPass(Plan& plan) : plan_(plan) {}

  void run() {
    for (uint32_t index = 0; index < plan_.layer_count(); ++index) {
      while (depth_ > 0 && block_ends_[depth_ - 1] <= index) --depth_;
      const Step::Mode mode = plan_.steps[index].mode;
      if (mode != Step::skip && mode != Step::fails) visit(index);
    }
    for (const PortRecord& output : plan_.asset.outputs()) read(output.value, plan_.layer_count());
  }

 private:
  void visit(uint32_t index) {
    const Step& step = plan_.steps[index];
    const Layer layer = plan_.asset.layer(index);
    if (depth_ == 0 && layer.type != LayerType::Else) outermost_block_ = index;
    for (size_t i = 0; i < layer.inputs.size(); ++i) {
      if (layer.has_input(i)) read(layer.inputs[i], index, i == 0 && cuts_to_count(layer));
    }
    for (const ValueId output : layer.outputs) {
      Slot& slot = plan_.slots[output];
      if (output == kAbsent || slot.block_end > 0) continue;
      slot.writer = index;
      slot.block_end = depth_ > 0 ? block_ends_[depth_ - 1] : plan_.layer_count() + 1;
      slot.outermost_block = outermost_block_;
      const bool is_variable = definition(layer.type).has(kAssigns) && !step.is_view;
      if (is_variable && (depth_ > 0 || layer.type == LayerType::Stack)) clear(output);
    }
    if (step.mode == Step::control && layer.type != LayerType::EndLoop) block_ends_[depth_++] = step.partner;
  }

  void read(ValueId value, uint32_t index, bool stays_within_count = false) {
    const Slot& slot = plan_.slots[value];
    if (slot.block_end == 0) return;
    if (index >= slot.block_end) clear(value);
    if (!stays_within_count && is_room(value)) plan_.steps[slot.writer].clears_its_room = true;
  }

  void clear(ValueId value) {
    Slot& slot = plan_.slots[value];
    if (slot.starts_cleared || slot.kind != Slot::planned) return;
    slot.starts_cleared = true;
    slot.next_cleared = std::exchange(plan_.steps[slot.outermost_block].first_cleared, value);
  }

  /// Whether only its first rows are filled, as many as its writer's second output says.
  bool is_room(ValueId value) const {
    if (plan_.slots[value].block_end == 0) return false;
    const Layer writer = plan_.asset.layer(plan_.slots[value].writer);
    return (writer.type == LayerType::NonZero || writer.type == LayerType::NonMaxSuppression) &&
           writer.outputs[0] == value;
  }

  /// Whether it is a forward Slice of the first axis that ends at the count of filled rows.
  bool cuts_to_count(const Layer& layer) const {
    constexpr size_t kEnds = 2, kAxes = 3, kSteps = 4;
    if (layer.type != LayerType::Slice || layer.has_input(kSteps) || !layer.has_input(kAxes)) return false;
    if (!is_room(layer.inputs[0])) return false;
    const Layer writer = plan_.asset.layer(plan_.slots[layer.inputs[0]].writer);
    const ValueId axes = layer.inputs[kAxes];
    if (!writer.has_output(1) || layer.inputs[kEnds] != writer.outputs[1] || plan_.slots[axes].kind != Slot::known)
      return false;
    constexpr int64_t kFirstAxis = 0;
    return plan_.bytes_of(axes) == sizeof kFirstAxis &&
           std::memcmp(plan_.frame.pointers[axes], &kFirstAxis, sizeof kFirstAxis) == 0;
  }

  Plan& plan_;
  /// Of the branches and loops around the current layer that only a run decides.
  uint32_t block_ends_[kMaxNesting] = {};
  int depth_ = 0;
  /// Outside any, the current layer itself. A run reaches it at most once.
  uint32_t outermost_block_ = 0;
};

}  // namespace

void Plan::find_values_to_clear() { ClearingPass(*this).run(); }

}  // namespace sennet::runtime
