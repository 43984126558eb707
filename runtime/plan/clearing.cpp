#include "plan/clearing.h"

#include "asset/nesting.h"

namespace sennet::runtime {
namespace {

/// The outputs of NonZero and NonMaxSuppression: room for every possible row, and how many of them are filled.
enum RoomOutput : uint8_t { kRoom, kFilledRows };

class ClearingWalk {
 public:
  ClearingWalk(const Asset& asset, const Blocks& blocks, const Frame& frame, const Shapes& shapes, Clearing& result)
      : asset_(asset), blocks_(blocks), frame_(frame), shapes_(shapes), result_(result) {}

  void run() {
    for (uint32_t index = 0; index < layer_count(asset_); ++index) {
      while (!block_ends_.empty() && block_ends_.innermost() <= index) block_ends_.close();
      if (shapes_.layers[index].may_run()) visit(index);
    }
    for (const PortRecord& output : asset_.outputs()) read(output.value, layer_count(asset_), false);
  }

 private:
  void visit(uint32_t index) {
    const Layer layer = asset_.layer(index);
    // A run that takes the second branch jumps over the Else, so the If still stands for both.
    if (block_ends_.empty() && layer.type != LayerType::Else) outermost_block_ = index;
    for (size_t i = 0; i < layer.inputs.size(); ++i) {
      if (layer.has_input(i)) read(layer.inputs[i], index, i == SliceInput::kValues && cuts_to_filled_rows(layer));
    }
    for (const ValueId output : layer.outputs) {
      if (output != kAbsent && !is_written(output)) write_first(output, index, layer);
    }
    if (opens_block(layer.type)) block_ends_.open(blocks_.layers[index].partner);
  }

  void write_first(ValueId value, uint32_t index, const Layer& layer) {
    const bool is_in_block = !block_ends_.empty();
    Clearing::OfValue& facts = result_.values[value];
    facts.first_writer = index;
    facts.cleared_at = outermost_block_;
    // The model's outputs are read one past the last layer.
    facts.written_until = is_in_block ? block_ends_.innermost() : layer_count(asset_) + 1;
    const bool is_variable = definition(layer.type).has(kAssigns) && !shapes_.layers[index].is_view;
    if (is_variable && (is_in_block || layer.type == LayerType::Stack)) clear(value);
  }

  void read(ValueId value, uint32_t index, bool reads_only_filled_rows) {
    if (!is_written(value)) return;
    const Clearing::OfValue& facts = result_.values[value];
    if (index >= facts.written_until) clear(value);
    if (!reads_only_filled_rows && is_room(value)) result_.layers[facts.first_writer].clears_its_room = true;
  }

  void clear(ValueId value) {
    Clearing::OfValue& facts = result_.values[value];
    if (facts.is_cleared || shapes_.values[value].kind != ValueKind::planned) return;
    facts.is_cleared = true;
    facts.next_cleared = std::exchange(result_.layers[facts.cleared_at].first_cleared, value);
  }

  bool is_written(ValueId value) const { return result_.values[value].written_until > 0; }

  bool is_room(ValueId value) const {
    if (!is_written(value)) return false;
    const uint32_t writer = result_.values[value].first_writer;
    const LayerType type = type_of_layer(asset_, writer);
    if (type != LayerType::NonZero && type != LayerType::NonMaxSuppression) return false;
    return asset_.layer(writer).outputs[kRoom] == value;
  }

  /// Whether it is a forward Slice of a room's first axis that ends at the count of filled rows.
  bool cuts_to_filled_rows(const Layer& layer) const {
    if (layer.type != LayerType::Slice) return false;
    if (layer.has_input(SliceInput::kSteps) || !layer.has_input(SliceInput::kAxes)) return false;
    const ValueId room = layer.inputs[SliceInput::kValues];
    if (!is_room(room)) return false;
    const Layer writer = asset_.layer(result_.values[room].first_writer);
    if (!writer.has_output(kFilledRows) || layer.inputs[SliceInput::kEnds] != writer.outputs[kFilledRows]) return false;

    constexpr int64_t kFirstAxis = 0;
    const ValueId axes = layer.inputs[SliceInput::kAxes];
    return shapes_.values[axes].kind == ValueKind::known && frame_.bytes_of(axes) == sizeof kFirstAxis &&
           std::memcmp(frame_.pointers[axes], &kFirstAxis, sizeof kFirstAxis) == 0;
  }

  const Asset& asset_;
  const Blocks& blocks_;
  const Frame& frame_;
  const Shapes& shapes_;
  Clearing& result_;

  /// Of the branches and loops around the current layer that only a run decides.
  OpenBlocks<uint32_t> block_ends_;
  /// Where the outermost of those begins. Outside any, the current layer itself.
  uint32_t outermost_block_ = 0;
};

}  // namespace

void find_values_to_clear(const Asset& asset, const Blocks& blocks, const Frame& frame, const Shapes& shapes,
                          Clearing& result) {
  result.values.reset();
  result.layers.reset();
  ClearingWalk(asset, blocks, frame, shapes, result).run();
}

}  // namespace sennet::runtime
