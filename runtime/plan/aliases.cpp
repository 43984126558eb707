#include "plan/aliases.h"

#include "core/tuning.h"
#include "layers/slice.h"

namespace sennet::runtime {
namespace {

/// Where a value is to lie in its host.
struct Position {
  /// In elements.
  int64_t offset = 0;
  int64_t pitch = 0;
};

/// Moves elements of a dense tensor to where they lie once its rows are `pitch` apart.
void spread_rows(Strided& elements, const Shape& tensor, int64_t pitch) {
  const int last_axis = tensor.rank() - 1;
  const int64_t row = tensor[last_axis];
  elements.offset = elements.offset / row * pitch + elements.offset % row;
  for (int axis = 0; axis < last_axis; ++axis) elements.strides[axis] = elements.strides[axis] / row * pitch;
}

/// Whether a tensor of that shape and pitch steps through its elements with these strides.
bool has_strides(const Shape& shape, int64_t pitch, const Shape& strides) {
  const Shape own = strides_of({.shape = shape, .pitch = pitch});
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] > 1 && own[axis] != strides[axis]) return false;
  }
  return true;
}

class AliasSearch {
 public:
  AliasSearch(const Asset& asset, const Frame& frame, const Shapes& shapes, const Clearing& clearing,
              const Lifetimes& lifetimes, Aliases& result)
      : asset_(asset), frame_(frame), shapes_(shapes), clearing_(clearing), lifetimes_(lifetimes), result_(result) {}

  void run() {
    make_every_value_a_root();
    // Backwards, so that the output of a Concat has its place in a later one before its own parts get theirs.
    for (uint32_t index = scope().end_layer; index-- > scope().first_layer;) {
      if (is_planned(index) && type_of_layer(asset_, index) == LayerType::Concat) join_parts(asset_.layer(index));
    }
    // Forwards, so that a layer's inputs have their places before its output.
    for (uint32_t index = scope().first_layer; index < scope().end_layer; ++index) {
      if (is_planned(index)) place_output_in_input(index);
    }
  }

 private:
  const Scope& scope() const { return shapes_.scope; }
  bool is_planned(uint32_t index) const { return shapes_.layers[index].mode == Mode::planned; }
  ValueId root_of(ValueId value) const { return result_.values[value].root; }
  const Shape& shape_of(ValueId value) const { return frame_.operands[value].shape; }
  /// As layers will see it.
  Operand laid_out(ValueId value) const { return {.shape = shape_of(value), .pitch = result_.values[value].pitch}; }

  void make_every_value_a_root() {
    std::fill(result_.is_needless.begin() + scope().first_layer, result_.is_needless.begin() + scope().end_layer,
              false);
    for (ValueId value = scope().first_value; value < scope().end_value; ++value) {
      const Lifetimes::OfValue& needs = lifetimes_.values[value];
      result_.values[value] = {.root = value,
                               .lifetime = needs.lifetime,
                               .holds_output = needs.needs_memory ? needs.output : Lifetimes::kNoOutput,
                               .is_in_arena = needs.needs_memory};
    }
  }

  /// Puts `value` into `host`, unless something speaks against it.
  bool try_alias(ValueId value, ValueId host, Position position) {
    const ValueId root_id = root_of(host);
    const Lifetimes::OfValue& needs = lifetimes_.values[value];
    Aliases::OfValue& alias = result_.values[value];
    Aliases::OfValue& root = result_.values[root_id];
    // Its parts would stay behind, and clearing it would clear the host.
    if (alias.has_parts || clearing_.values[value].is_cleared) return false;
    // What a stage has not placed itself may not last as long as the alias would need it.
    if (scope().is_stage && !root.is_in_arena) return false;
    if (position.pitch != 0 && needs.must_be_dense) return false;
    // An output must fill a root in the arena, and be the only one there, so that it can be bound.
    if (needs.output != Lifetimes::kNoOutput) {
      if (!root.is_in_arena || root.holds_output != Lifetimes::kNoOutput) return false;
      if (frame_.bytes_of(root_id) != frame_.bytes_of(value)) return false;
      root.holds_output = needs.output;
    }

    SENNET_ASSERT(alias.root == value && alias.next_alias == kAbsent);
    const auto offset = static_cast<size_t>(position.offset * element_size(frame_.operands[value].type));
    alias.root = root_id;
    alias.offset = result_.values[host].offset + offset;
    alias.pitch = position.pitch;
    alias.is_in_arena = false;
    alias.next_alias = std::exchange(root.next_alias, value);
    root.lifetime.first = std::min(root.lifetime.first, alias.lifetime.first);
    root.lifetime.last = std::max(root.lifetime.last, alias.lifetime.last);
    return true;
  }

  /// Whether the writer of a Concat's input could put it straight into the Concat's output.
  bool can_be_part(ValueId part, bool is_pitched) const {
    const Lifetimes::OfValue& needs = lifetimes_.values[part];
    if (!needs.needs_memory || root_of(part) != part || needs.output != Lifetimes::kNoOutput) return false;
    const Layer writer = asset_.layer(needs.writer);
    const LayerDef& def = definition(writer.type);
    if (def.has(kView | kAssigns | kControl)) return false;
    if (!is_pitched) return true;
    const Shape& shape = shape_of(part);
    return def.has(kWritesPitched) && writer.outputs.front() == part &&
           shape[shape.rank() - 1] >= tuning::kShortestPitchedRow;
  }

  void join_parts(const Layer& concat) {
    const ValueId whole = concat.outputs.front();
    const Operand layout = laid_out(whole);
    const int axis = Prepare::wrapped(concat.as<AxisParams>().axis, layout.shape.rank());
    // A part is one stretch of the whole, or some columns of each of its rows. No layer can write anything else.
    const bool is_pitched = product(layout.shape, 0, axis) != 1 || layout.pitch != 0;
    if (is_pitched && axis != layout.shape.rank() - 1) return;

    const int64_t stride = strides_of(layout)[axis];
    const int64_t pitch = is_pitched ? row_stride(layout) : 0;
    int64_t start = 0;
    for (uint32_t i = 0; i < concat.inputs.size(); ++i) {
      const ValueId part = concat.inputs[i];
      if (can_be_part(part, is_pitched) && try_alias(part, whole, {.offset = start * stride, .pitch = pitch})) {
        result_.values[part].part_of = whole;
        result_.values[part].part_index = i;
        result_.values[root_of(whole)].has_parts = true;
      }
      start += shape_of(part)[axis];
    }
  }

  void place_output_in_input(uint32_t index) {
    const Layer layer = asset_.layer(index);
    const ValueId output = layer.outputs.front();
    if (root_of(output) != output) return;
    if (shapes_.layers[index].is_view) {
      result_.is_needless[index] = try_alias(output, layer.inputs.front(), {});
    } else if (layer.type == LayerType::Slice) {
      result_.is_needless[index] = try_alias_slice(layer);
    } else if (definition(layer.type).has(kInPlace)) {
      overwrite_an_input(index, layer);
    }
  }

  /// A slice can stay where it is if it is one stretch of its input, or the same columns of a stretch of rows.
  bool try_alias_slice(const Layer& slice) {
    const ValueId input = slice.inputs[SliceInput::kValues];
    const ValueId output = slice.outputs.front();
    const Shape& shape = shape_of(output);
    if (shape.count() == 0) return false;
    Strided taken = sliced_elements({slice, frame_.operands, frame_.pointers});
    const Operand source = laid_out(input);
    if (source.pitch != 0) spread_rows(taken, source.shape, source.pitch);

    if (has_strides(shape, 0, taken.strides)) return try_alias(output, input, {.offset = taken.offset});
    const int64_t pitch = row_stride(source);
    if (shape[shape.rank() - 1] < tuning::kShortestPitchedRow || !has_strides(shape, pitch, taken.strides))
      return false;
    return try_alias(output, input, {.offset = taken.offset, .pitch = pitch});
  }

  /// Whether an input fills a root of the output's size, which dies at this layer and which no other input shares.
  bool can_overwrite(ValueId input, uint32_t index, const Layer& layer) const {
    const ValueId root_id = root_of(input);
    const Aliases::OfValue& root = result_.values[root_id];
    if (!root.is_in_arena || root.lifetime.last != index || root.has_parts) return false;
    const size_t bytes = frame_.bytes_of(layer.outputs.front());
    if (frame_.bytes_of(root_id) != bytes || frame_.bytes_of(input) != bytes) return false;
    const auto shares_root = [&](ValueId other) { return root_of(other) == root_id; };
    return std::count_if(layer.inputs.begin(), layer.inputs.end(), shares_root) == 1;
  }

  void overwrite_an_input(uint32_t index, const Layer& layer) {
    // Only a pure program has read all its operands before it writes.
    const size_t candidates = definition(layer.type).infer == infer_broadcast ? layer.inputs.size() : 1;
    for (const ValueId input : layer.inputs.first(candidates)) {
      if (can_overwrite(input, index, layer) && try_alias(layer.outputs.front(), input, {})) return;
    }
  }

  const Asset& asset_;
  const Frame& frame_;
  const Shapes& shapes_;
  const Clearing& clearing_;
  const Lifetimes& lifetimes_;
  Aliases& result_;
};

}  // namespace

void find_aliases(const Asset& asset, const Frame& frame, const Shapes& shapes, const Clearing& clearing,
                  const Lifetimes& lifetimes, Aliases& result) {
  AliasSearch(asset, frame, shapes, clearing, lifetimes, result).run();
}

}  // namespace sennet::runtime
