#include "layers/slice.h"
#include "plan/plan.h"

namespace sennet::runtime {

/// Finds when each value is needed, and which can lie inside another: the inputs of a Concat, views and slices, and
/// results that overwrite an input.
class AliasPass {
 public:
  explicit AliasPass(Plan& plan) : p_(plan), slots_(plan.slots), operands_(plan.frame.operands) {}

  void run() {
    find_lifetimes();
    for (uint32_t i = p_.layer_count(); i-- > 0;) {
      if (p_.steps[i].mode == Step::planned && type_at(i) == LayerType::Concat) join_parts(p_.asset.layer(i));
    }
    for (uint32_t i = 0; i < p_.layer_count(); ++i) {
      if (p_.steps[i].mode != Step::planned) continue;
      const Layer layer = p_.asset.layer(i);
      if (slots_[layer.outputs[0]].root != layer.outputs[0]) continue;
      if (p_.steps[i].is_view ? alias(layer.outputs[0], layer.inputs[0], 0, 0)
                              : layer.type == LayerType::Slice && alias_slice(layer)) {
        p_.steps[i].mode = Step::skip;
      } else if (definition(layer.type).has(kInPlace)) {
        overwrite_an_input(i, layer);
      }
    }
  }

 private:
  /// Shorter rows would waste most of each cache line.
  static constexpr int64_t kShortestPitchedRow = 8;

  LayerType type_at(uint32_t index) const { return static_cast<LayerType>(p_.asset.layers()[index].type); }

  void find_lifetimes() {
    uint32_t loops[kMaxNesting];
    int depth = 0;
    const auto need = [&](ValueId value, uint32_t index) {
      Slot& slot = slots_[value];
      // What was made before a loop must survive all its iterations.
      const uint32_t* loop = std::find_if(loops, loops + depth, [&](uint32_t start) { return start >= slot.first; });
      slot.last = std::max(slot.last, loop == loops + depth ? index : p_.steps[*loop].partner);
    };
    for (uint32_t i = 0; i < p_.layer_count(); ++i) {
      const Step& step = p_.steps[i];
      const Layer layer = p_.asset.layer(i);
      const LayerDef& def = definition(layer.type);
      const bool runs = step.mode != Step::skip && step.mode != Step::fails;
      if (runs && layer.type == LayerType::Loop) loops[depth++] = i;
      if (runs && layer.type == LayerType::EndLoop) --depth;
      for (size_t k = 0; runs && k < layer.inputs.size(); ++k) {
        need(layer.inputs[k], i);
        const bool is_data = k == 0 || layer.type == LayerType::Concat ||
                             (def.takes_program() && static_cast<int>(k) >= def.first_operand());
        slots_[layer.inputs[k]].must_be_dense |= !is_data || !def.has(kReadsPitched);
      }
      for (const ValueId output : layer.outputs) {
        Slot& slot = slots_[output];
        if (output == kAbsent || slot.kind != Slot::planned || (!runs && !def.has(kAssigns))) continue;
        if (!slot.in_arena) slot.first = slot.starts_cleared ? std::min(i, slot.outermost_block) : i;
        slot.in_arena = true;
        if (!runs) continue;
        slot.writer = i;
        need(output, i);
      }
    }
    for (size_t i = 0; i < p_.asset.outputs().size(); ++i) {
      Slot& slot = slots_[p_.asset.outputs()[i].value];
      slot.last = p_.layer_count();
      slot.must_be_dense = slot.is_output = true;
      if (slot.in_arena) slot.holds_output = static_cast<int32_t>(i);
    }
  }

  /// Puts `value` that many bytes into `host`. An output must fill a block of the arena, which can then be bound.
  bool alias(ValueId value, ValueId host, size_t offset, int64_t pitch) {
    const ValueId root_id = slots_[host].root;
    Slot &slot = slots_[value], &root = slots_[root_id];
    if (slot.has_parts || slot.starts_cleared || (pitch && slot.must_be_dense)) return false;
    if (slot.is_output) {
      if (!root.in_arena || root.holds_output >= 0 || p_.bytes_of(root_id) != p_.bytes_of(value)) return false;
      root.holds_output = slot.holds_output;
    }
    slot.root = root_id;
    slot.offset = slots_[host].offset + offset;
    slot.next_alias = std::exchange(root.next_alias, value);
    operands_[value].pitch = pitch;
    root.first = std::min(root.first, slot.first);
    root.last = std::max(root.last, slot.last);
    return true;
  }

  void join_parts(const Layer& layer) {
    const ValueId whole = layer.outputs[0];
    const Shape &shape = operands_[whole].shape, strides = strides_of(operands_[whole]);
    const int axis = Prepare::wrapped(layer.as<AxisParams>().axis, shape.rank());
    const bool contiguous = product(shape, 0, axis) == 1 && !operands_[whole].pitch;
    if (!contiguous && axis != shape.rank() - 1) return;
    int64_t at = 0;
    for (size_t k = 0; k < layer.inputs.size(); at += operands_[layer.inputs[k++]].shape[axis]) {
      const ValueId part = layer.inputs[k];
      const Slot& slot = slots_[part];
      const LayerDef& writer = definition(type_at(slot.writer));
      if (!slot.in_arena || slot.root != part || slot.is_output || writer.has(kView | kAssigns | kControl)) continue;
      const bool can_pitch = writer.has(kWritesPitched) && p_.asset.layer(slot.writer).outputs[0] == part &&
                             operands_[part].shape[axis] >= kShortestPitchedRow;
      const auto offset = static_cast<size_t>(at * strides[axis] * element_size(operands_[whole].type));
      if ((!contiguous && !can_pitch) || !alias(part, whole, offset, contiguous ? 0 : row_stride(operands_[whole])))
        continue;
      operands_[part].part_of = whole;
      operands_[part].part_index = static_cast<uint32_t>(k);
      slots_[slots_[whole].root].has_parts = true;
    }
  }

  bool alias_slice(const Layer& layer) {
    const ValueId value = layer.outputs[0];
    const Shape& shape = operands_[value].shape;
    if (shape.count() == 0) return false;
    const Strided from = sliced_elements(Prepare(layer, operands_, p_.frame.pointers, p_.pool_));
    const auto matches = [&](int64_t pitch) {
      const Shape strides = strides_of({.shape = shape, .pitch = pitch});
      for (int axis = 0; axis < shape.rank(); ++axis) {
        if (shape[axis] > 1 && strides[axis] != from.strides[axis]) return false;
      }
      return true;
    };
    const auto offset = static_cast<size_t>(from.offset * element_size(operands_[value].type));
    if (matches(0)) return alias(value, layer.inputs[0], offset, 0);
    const int64_t pitch = row_stride(operands_[layer.inputs[0]]);
    return shape[shape.rank() - 1] >= kShortestPitchedRow && matches(pitch) &&
           alias(value, layer.inputs[0], offset, pitch);
  }

  void overwrite_an_input(uint32_t index, const Layer& layer) {
    const ValueId value = layer.outputs[0];
    // Only a pure program has read all its operands before it writes.
    const size_t candidates = definition(layer.type).infer == infer_broadcast ? layer.inputs.size() : 1;
    for (const ValueId input : layer.inputs.first(candidates)) {
      const ValueId root = slots_[input].root;
      const auto shares_root = [&](ValueId other) { return slots_[other].root == root; };
      if (slots_[root].in_arena && slots_[root].last == index && !slots_[root].has_parts &&
          p_.bytes_of(root) == p_.bytes_of(value) && p_.bytes_of(input) == p_.bytes_of(value) &&
          std::count_if(layer.inputs.begin(), layer.inputs.end(), shares_root) == 1 && alias(value, input, 0, 0)) {
        return;
      }
    }
  }

  Plan& p_;
  std::span<Slot> slots_;
  Operand* operands_;
};

void Plan::share_memory() { AliasPass(*this).run(); }

}  // namespace sennet::runtime
