#include "plan/verify.h"

namespace sennet::runtime {
namespace {

/// The pairs of pieces that are compared, at most. It takes thousands that are live at once to get there, and comparing
/// all of those would hold up a fuzzer.
constexpr int64_t kMostPairs = 1 << 22;

/// A root or a layer's scratch, as a run finds it.
struct Piece {
  const void* start = nullptr;
  uint64_t bytes = 0;
  Lifetime lifetime;
};

Piece piece_of(const Arrangement& plan, const Interval& placed) {
  const uint32_t number = placed.owner;
  if (number == kLocalsPiece)
    return {plan.locals().start, plan.locals().stride * plan.threads, {placed.first, placed.last}};
  // An earlier stage has checked it, and may have had another arena.
  if (placed.is_pinned) return {plan.arena_address(number), placed.bytes, {placed.first, placed.last}};
  const uint32_t first_scratch = scratch_piece(plan.asset, 0);
  if (number < first_scratch) {
    return {.start = plan.frame.pointers[number],
            .bytes = plan.bands().bytes_in_arena(plan.frame, number),
            .lifetime = plan.bands().widened(plan.aliases().values[number].lifetime)};
  }
  const uint32_t layer = number - first_scratch;
  return {.start = plan.scratch_of(layer),
          .bytes = plan.tasks().steps[layer].task.scratch_bytes,
          .lifetime = plan.bands().widened({layer, layer})};
}

/// An address before `start` gives a huge distance.
uint64_t distance(const void* start, const void* address) {
  return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(start);
}

bool fits(uint64_t offset, uint64_t bytes, uint64_t room) { return offset <= room && bytes <= room - offset; }

/// From the first element of a tensor that has some to the end of its last.
uint64_t spanned_bytes(const Operand& tensor) {
  if (tensor.pitch == 0) return byte_size(tensor.type, tensor.shape.count());
  const int64_t row = tensor.shape[tensor.shape.rank() - 1];
  const int64_t rows = tensor.shape.count() / row;
  return byte_size(tensor.type, (rows - 1) * tensor.pitch + row);
}

const char* find_value_outside_its_root(const Arrangement& plan) {
  for (ValueId value = plan.scope().first_value; value < plan.scope().end_value; ++value) {
    if (!plan.lifetimes().values[value].needs_memory) continue;
    const Aliases::OfValue& alias = plan.aliases().values[value];
    if (plan.root_of(alias.root) != alias.root) return "a value's root lies in another";
    if (alias.root == value && !alias.is_in_arena) return "a value has no memory";

    const Operand& tensor = plan.frame.operands[value];
    if (tensor.shape.count() <= 0) continue;
    if (tensor.pitch != 0 && tensor.pitch < tensor.shape[tensor.shape.rank() - 1]) return "a value's rows overlap";
    if (!fits(alias.offset, spanned_bytes(tensor), plan.bytes_of(alias.root))) return "a value reaches out of its root";
    // An input has no address while memory is only being reserved.
    const void* root_start = plan.frame.pointers[alias.root];
    if (root_start && distance(root_start, plan.frame.pointers[value]) != alias.offset) {
      return "a value is not at its offset in its root";
    }
  }
  return nullptr;
}

/// Whether a value has its memory each time that a run comes to the layer `index`.
bool is_live_at(const Arrangement& plan, ValueId value, uint32_t index) {
  const Aliases::OfValue& root = plan.aliases().values[plan.root_of(value)];
  if (!root.is_in_arena) return true;
  if (index < root.lifetime.first || index > root.lifetime.last) return false;
  // A run comes back to the layer until the end of each loop that the value is older than.
  const PlanTable<Blocks::OfLayer>& blocks = plan.blocks().layers;
  const uint32_t born = plan.lifetimes().values[value].lifetime.first;
  for (uint32_t loop = blocks[index].outer_loop; loop != Blocks::kNoLoop; loop = blocks[loop].outer_loop) {
    if (born <= loop && root.lifetime.last < blocks[loop].partner) return false;
  }
  return true;
}

const char* find_use_of_dead_value(const Arrangement& plan) {
  const Clearing& clearing = plan.clearing();
  for (uint32_t index = plan.scope().first_layer; index < plan.scope().end_layer; ++index) {
    const Mode mode = plan.tasks().steps[index].mode;
    const bool is_in_chain = plan.bands().chain_at(index) && plan.shapes().layers[index].may_run();
    if ((mode == Mode::skip && !is_in_chain) || mode == Mode::fails) continue;
    const Layer layer = plan.asset.layer(index);
    const auto is_live = [&](ValueId value) { return is_live_at(plan, value, index); };
    if (!std::all_of(layer.inputs.begin(), layer.inputs.end(), is_live)) return "a layer reads a dead value";
    if (!std::all_of(layer.outputs.begin(), layer.outputs.end(), is_live)) return "a layer writes a dead value";
    ValueId cleared = clearing.layers[index].first_cleared;
    for (; cleared != kAbsent; cleared = clearing.values[cleared].next_cleared) {
      if (!is_live(cleared)) return "a run clears a dead value";
    }
  }
  for (const PortRecord& output : plan.asset.outputs()) {
    const Aliases::OfValue& root = plan.aliases().values[plan.root_of(output.value)];
    if (root.is_in_arena && root.lifetime.last < plan.layer_count()) return "an output does not outlive the run";
  }
  return nullptr;
}

const char* find_piece_outside_the_arena(const Arrangement& plan) {
  const std::span<const std::byte> arena = plan.arena();
  const size_t all_locals = plan.locals().stride * plan.threads;
  const Scope& scope = plan.scope();

  size_t pieces = 1;
  for (const Interval& placed : plan.placement().pieces()) pieces += placed.is_pinned;
  for (ValueId value = scope.first_value; value < scope.end_value; ++value) {
    pieces += plan.aliases().values[value].is_in_arena;
  }
  for (uint32_t index = scope.first_layer; index < scope.end_layer; ++index) {
    const Task& task = plan.tasks().steps[index].task;
    pieces += task.scratch_bytes > 0;
    if (Locals::stride_for(task.local_bytes) > plan.locals().stride) return "a thread's scratch is too small";
  }
  if (pieces != plan.placement().pieces().size()) return "a root or scratch has not been placed";

  for (const Interval& placed : plan.placement().pieces()) {
    const Piece piece = piece_of(plan, placed);
    if (piece.bytes == 0) continue;
    const uint64_t offset = distance(arena.data(), piece.start);
    const bool is_on_locals = placed.owner != kLocalsPiece && overlap(plan.locals().start, all_locals, piece.start, 1);
    if (is_on_locals || !fits(offset, piece.bytes, arena.size())) return "a root or scratch leaves the arena";
    if (offset % kAlignment != 0) return "a root or scratch is not aligned";
  }
  return nullptr;
}

const char* find_overlap(const Arrangement& plan) {
  // In the order of their first layers, the pieces that start while one is live come right after it.
  const std::span<const Interval> placed = plan.placement().pieces();
  int64_t pairs = 0;
  for (size_t i = 0; i < placed.size() && pairs < kMostPairs; ++i) {
    const Piece piece = piece_of(plan, placed[i]);
    for (size_t k = i + 1; k < placed.size(); ++k) {
      ++pairs;
      const Piece later = piece_of(plan, placed[k]);
      if (later.lifetime.first < piece.lifetime.first) return "the placement has not followed the lifetimes";
      if (later.lifetime.first > piece.lifetime.last) break;
      if (overlap(piece.start, static_cast<size_t>(piece.bytes), later.start, static_cast<size_t>(later.bytes))) {
        return "two live pieces of the arena overlap";
      }
    }
  }
  return nullptr;
}

}  // namespace

const char* find_plan_fault(const Arrangement& plan) {
  if (const char* fault = find_value_outside_its_root(plan)) return fault;
  if (const char* fault = find_use_of_dead_value(plan)) return fault;
  if (const char* fault = find_piece_outside_the_arena(plan)) return fault;
  if (const char* fault = find_band_fault(plan)) return fault;
  return find_overlap(plan);
}

}  // namespace sennet::runtime
