#include "plan/plan.h"

#include "plan/stages.h"

namespace sennet::runtime {
namespace {

/// In bytes. At another batch size a layer may choose other phases, or have more of them.
constexpr size_t kSpareBytesPerLayer = 256;
/// For a layer that prepare may come to evaluate: two outputs of the widest type.
constexpr size_t kBytesToEvaluate = 2 * kMostKnownElements * sizeof(int64_t);

}  // namespace

Plan::Plan(const Asset& source, Heap& source_heap, const kernels::Kernels& kernel_set, int most_threads,
           int64_t max_work)
    : Arrangement(source, most_threads),
      kernels(kernel_set),
      heap(source_heap),
      work(max_work, "max_work"),
      evaluator_(heap, work, kernels),
      tables_(heap),
      pool_(heap) {}

Plan::~Plan() {
  if (stages_) stages_->part.destroy(*stages_);
  memory_.discard(heap);
}

bool Plan::initialize(std::span<const CustomLayer> custom_layers) {
  const size_t value_count = asset.values().size();
  frame = {.operands = tables_.array<Operand>(value_count),
           .pointers = tables_.array<void*>(value_count),
           .custom_layers = custom_layers};
  const bool has_tables = frame.operands && frame.pointers && blocks_.allocate(tables_, asset) &&
                          clearing_.allocate(tables_, asset) && allocate(tables_, blocks_, clearing_) &&
                          reservation_.offsets.allocate(tables_, piece_count(asset));
  if (!has_tables) return false;

  // No shape changes the types, the constants or the blocks.
  for (ValueId value = 1; value < value_count; ++value) {
    frame.operands[value].type = asset.type(value);
    if (asset.values()[value].kind != ValueRecord::constant) continue;
    const TensorView constant = asset.constant(value);
    frame.operands[value].shape = constant.shape;
    frame.pointers[value] = const_cast<void*>(constant.data);
  }
  find_blocks(asset, blocks_);
  return true;
}

Status Plan::make(bool reserving, int64_t units) {
  is_reserving_ = reserving;
  if (reserving) {
    // A first plan tells how much of the pool the second needs.
    if (Status status = find_shapes(); !status) return status;
    allowance.set(Allowance::kUnlimited);
    if (Status status = go_on_to_placement(); !status) return status;
    if (!reserve_for_smaller_batches()) return heap.failure();
  }
  if (Status status = find_shapes(); !status) return status;
  return go_on(units - layer_count() / 2);
}

Status Plan::find_shapes() {
  is_made_ = false;
  has_lifetimes_ = false;
  work.refill();
  return infer_shapes(asset, blocks_, resources(), frame, shapes_);
}

Status Plan::go_on_to_placement() {
  if (!has_lifetimes_) {
    find_values_to_clear(asset, blocks_, frame, shapes_, clearing_);
    find_lifetimes(asset, blocks_, shapes_, clearing_, lifetimes_);
    allowance.spend(layer_count() / Allowance::kPassedLayers);
    has_lifetimes_ = true;
    bands_ = {};
    start_arranging();
  }
  const bool should_fit = !is_reserving_ && memory_.data();
  return go_on_arranging(resources(), should_fit ? &reservation_ : nullptr);
}

Status Plan::go_on(int64_t units) {
  SENNET_ASSERT(!is_made_);
  allowance.set(units);
  if (allowance.is_spent()) return {};
  if (Status status = go_on_to_placement(); !status || !is_arranged()) return status;
  // The old arena goes first, so that the two never count against the limit together.
  if (placement_.arena_bytes > memory_.capacity() && !memory_.go_on_discarding(heap, allowance)) return {};
  if (!fit_arena()) return heap.failure();
  if (!memory_.clear_up_to(static_cast<size_t>(placement_.arena_bytes), allowance)) return {};
  if (shapes_.has_dynamic_values) {
    const StagePlanner* planner = linked_stage_planner();
    if (!planner) return check_linked(kernels::kStagePlannerSlot);
    if (!stages_) stages_ = planner->create(*this);
    if (!stages_) return heap.failure();
    if (!planner->clear_memory(*stages_)) return {};
  }
  count_live_bytes(frame, aliases_, bands_, placement_.live_bytes);
  move_into(memory_.data());
  is_made_ = true;
  return {};
}

bool Plan::reserve_for_smaller_batches() {
  // In one chunk, no room is lost at the chunks' ends, whatever the order of the requests.
  const size_t spare = tasks_.steps.size() * kSpareBytesPerLayer + shapes_.nearly_known_layers * kBytesToEvaluate;
  return pool_.reserve(pool_.used() + spare) && evaluator_.reserve();
}

bool Plan::fit_arena() {
  const bool grows = placement_.arena_bytes > memory_.capacity();
  if (grows && !memory_.take(heap, placement_.arena_bytes)) return false;
  if (grows || is_reserving_) {
    reservation_.bytes = memory_.capacity();
    for (const Interval& piece : placement_.pieces()) reservation_.offsets[piece.owner] = piece.offset;
  }
  return true;
}

bool Plan::holds(const void* byte) const {
  return memory_.contains(byte) || pool_.contains(byte) || (stages_ && stages_->part.holds(*stages_, byte));
}

}  // namespace sennet::runtime
