#include "run/write_guard.h"

namespace sennet::runtime {
namespace {

/// Rows of the arena that a layer may write. All sizes are in bytes.
struct WritableRows {
  /// From the start of the arena to the first row that has not been passed.
  size_t offset = 0;
  size_t width = 0;
  size_t stride = 0;
  size_t count = 0;
};

/// Everything in the arena that one layer may write, handed out row by row from the front.
class Writable {
 public:
  Writable(const Arrangement& plan, uint32_t index, const Strip* strip, int64_t image) : arena_(plan.arena()) {
    if (strip) {
      add_tensor(*strip->output, strip->address(plan.frame, strip->tensors.size() - 1, image));
    } else {
      for (const ValueId output : plan.asset.layer(index).outputs) {
        if (output != kAbsent) add_tensor(plan.frame.operands[output], plan.frame.pointers[output]);
      }
    }
    // A dynamic layer has its scratch in the evaluator.
    const Step& step = plan.tasks().steps[index];
    if (step.mode == Mode::dynamic) return;
    add(plan.scratch_of(index), {.width = static_cast<size_t>(step.task.scratch_bytes), .count = 1});
    add(plan.locals().start, {.width = static_cast<size_t>(Locals::stride_for(step.task.local_bytes)),
                              .stride = plan.locals().stride,
                              .count = static_cast<size_t>(plan.threads)});
  }

  /// The row that starts first among those left. After the last, an empty one at the arena's end.
  WritableRows take_row() {
    WritableRows* first = nullptr;
    for (WritableRows& rows : std::span(pieces_, piece_count_)) {
      if (rows.count > 0 && (!first || rows.offset < first->offset)) first = &rows;
    }
    if (!first) return {.offset = arena_.size()};
    const WritableRows row = {.offset = first->offset, .width = first->width, .count = 1};
    first->offset += first->stride;
    --first->count;
    return row;
  }

 private:
  void add_tensor(const Operand& operand, const void* start) {
    const size_t bytes = byte_size(operand.type, operand.shape.count());
    // With channels first, a strip has some rows of each channel.
    const bool is_planar = operand.band && operand.band->axis > 1;
    if ((operand.pitch == 0 && !is_planar) || bytes == 0) {
      add(start, {.width = bytes, .count = 1});
      return;
    }
    const int axis = is_planar ? operand.band->axis : operand.shape.rank() - 1;
    const Shape strides = strides_of(operand);
    const size_t width = byte_size(operand.type, operand.shape[axis] * strides[axis]);
    const size_t stride = byte_size(operand.type, is_planar ? strides[axis - 1] : operand.pitch);
    add(start, {.width = width, .stride = stride, .count = static_cast<size_t>(product(operand.shape, 0, axis))});
  }

  /// Leaves out what is empty or lies elsewhere, such as an output that the caller has bound.
  void add(const void* start, WritableRows rows) {
    if (rows.width == 0 || !overlap(arena_.data(), arena_.size(), start, 1)) return;
    rows.offset = static_cast<size_t>(static_cast<const std::byte*>(start) - arena_.data());
    pieces_[piece_count_++] = rows;
  }

  std::span<const std::byte> arena_;
  /// The outputs, and the two kinds of scratch.
  WritableRows pieces_[kMaxOperands + 2];
  size_t piece_count_ = 0;
};

uint64_t hash_gap(std::span<const std::byte> gap, size_t reach) {
  if (gap.size() <= 2 * reach) return hash_bytes(gap);
  return 3 * hash_bytes(gap.first(reach)) + hash_bytes(gap.last(reach));
}

}  // namespace

uint64_t WriteGuard::hash_gaps(const Arrangement& plan) const {
  const std::span<const std::byte> arena = plan.arena();
  const size_t reach = arena.size() <= kSmallArena ? arena.size() : kReach;
  Writable writable(plan, layer_, strip_, image_);
  uint64_t hash = 0;
  for (size_t passed = 0; passed < arena.size();) {
    const WritableRows row = writable.take_row();
    // An odd factor loses nothing of the gaps before.
    if (row.offset > passed) hash = 31 * hash + hash_gap(arena.subspan(passed, row.offset - passed), reach);
    passed = std::max(passed, row.offset + row.width);
  }
  return hash;
}

void WriteGuard::watch(const Arrangement& plan, uint32_t layer, const Strip* strip, int64_t image) {
  layer_ = strip ? strip->layer : layer;
  strip_ = strip;
  image_ = image;
  hash_ = hash_gaps(plan);
}

const char* WriteGuard::find_stray_write(const Arrangement& plan) const {
  // A custom layer is the host's code, for which an assertion of Sennet's does not vouch.
  if (plan.asset.layer(layer_).type == LayerType::Custom) return nullptr;
  if (hash_gaps(plan) == hash_) return nullptr;
  return "a layer has written outside its outputs and scratch";
}

}  // namespace sennet::runtime
