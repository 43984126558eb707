#include "plan/plan.h"

namespace sennet::runtime {

Plan::Plan(const Asset& source, Heap& source_heap, const kernels::Kernels& kernels, int threads, int64_t max_work)
    : asset(source),
      heap(source_heap),
      work(max_work, "max_work"),
      evaluator(heap, work, kernels),
      threads_(threads),
      tables_(heap),
      pool_(heap) {}

Plan::~Plan() {
  for (Slot& slot : slots) slot.buffer.discard(heap);
  arena_.discard(heap);
}

bool Plan::initialize(std::span<const CustomLayer> custom_layers) {
  const size_t values = asset.values().size(), layers = asset.layers().size();
  // Only what layers write can become an interval, beside their scratch.
  size_t intervals = layers;
  for (const LayerRecord& layer : asset.layers()) intervals += layer.outputs.count;
  frame = {tables_.array<Operand>(values), tables_.array<void*>(values), custom_layers};
  Slot* slot_table = tables_.array<Slot>(values);
  Step* step_table = tables_.array<Step>(layers + 1);
  intervals_ = static_cast<Interval*>(tables_.take(uint64_t{intervals} * sizeof(Interval)));
  workspace_ = static_cast<uint32_t*>(tables_.take(uint64_t{placement_workspace(intervals)} * sizeof(uint32_t)));
  reserved_offsets_ = tables_.array<uint64_t>(values + layers);
  if (!frame.operands || !frame.pointers || !slot_table || !step_table || !intervals_ || !workspace_ ||
      !reserved_offsets_)
    return false;
  slots = {slot_table, values};
  steps = {step_table, layers + 1};

  for (ValueId value = 1; value < values; ++value) {
    frame.operands[value].type = asset.type(value);
    if (asset.values()[value].kind != ValueRecord::constant) continue;
    const TensorView constant = asset.constant(value);
    frame.operands[value].shape = constant.shape;
    frame.pointers[value] = const_cast<void*>(constant.data);
  }
  uint32_t open[kMaxNesting] = {};
  int depth = 0;
  for (uint32_t i = 0; i < layers; ++i) {
    const auto type = static_cast<LayerType>(asset.layers()[i].type);
    if (type == LayerType::EndLoop) steps[i].partner = open[depth - 1];
    if (type == LayerType::Else || type == LayerType::EndIf || type == LayerType::EndLoop)
      steps[open[--depth]].partner = i;
    if (type == LayerType::If || type == LayerType::Else || type == LayerType::Loop) open[depth++] = i;
  }
  return true;
}

Status Plan::make(bool reserving) {
  const auto plan_layers = [this] {
    work.refill();
    if (Status status = infer_shapes(); !status) return status;
    find_values_to_clear();
    share_memory();
    return prepare_layers();
  };
  if (Status status = plan_layers(); !status) return status;
  if (reserving) {
    // Plan again in one chunk, with room for what varies between batch sizes.
    constexpr size_t kRoomPerLayer = 256, kRoomToEvaluate = 2 * kMostKnownElements * sizeof(int64_t);
    if (!pool_.reserve(pool_.used() + steps.size() * kRoomPerLayer + nearly_known_ * kRoomToEvaluate) ||
        !evaluator.reserve())
      return heap.failure();
    if (Status status = plan_layers(); !status) return status;
  }
  return place(reserving);
}

Status Plan::prepare_layers() {
  int64_t total = 0, certain = 0;
  // Where the branch or loop ends that a run may or may not enter.
  uint32_t uncertain_until = 0;
  bool has_shared_work = false, has_loop = false;
  for (uint32_t i = 0; i < layer_count(); ++i) {
    Step& step = steps[i];
    step.work_before = total;
    step.task = {};
    has_loop |= asset.layers()[i].type == static_cast<uint16_t>(LayerType::Loop);
    if (step.mode == Step::control) uncertain_until = std::max(uncertain_until, step.partner);
    if (step.mode == Step::dynamic) total += tile_work(0);
    if (step.mode != Step::planned) continue;

    if (Status status = prepare_task(asset.layer(i), frame, pool_, heap, work, step.task); !status)
      return asset.blame(i, status);
    if (!step.task.phases) step.mode = Step::skip;
    for (const Phase* phase = step.task.phases; phase; phase = phase->next) has_shared_work |= is_worth_sharing(*phase);
    total = std::min(total + step.task.work(), INT64_MAX / 2);
    // A run that is sure to pass the limit is refused now, before it has an arena.
    if (i >= uncertain_until) certain = std::min(certain + step.task.cost, INT64_MAX / 2);
    if (certain > work.limit()) return asset.blame(i, work.failure());
  }

  // Waking a thread takes some microseconds, which a short run does not win back. A loop's length is not known.
  constexpr int64_t kLeastSharedRun = 5 << 20;
  is_worth_threads = has_shared_work && (total >= kLeastSharedRun || has_loop);
  steps.back().work_before = total;
  steps.back().next_active = layer_count();
  for (uint32_t i = layer_count(); i-- > 0;)
    steps[i].next_active = steps[i].mode == Step::skip ? steps[i + 1].next_active : i;
  return {};
}

size_t Plan::collect_intervals() {
  size_t count = 0;
  const auto add = [&](uint64_t bytes, uint32_t first, uint32_t last, size_t owner) {
    bytes = round_up(bytes, kAlignment);
    intervals_[count++] = {bytes, first, last, ~bytes, 0, static_cast<uint32_t>(owner)};
  };
  for (Step& step : steps) step.live_bytes = 0;
  for (ValueId value = 1; value < slots.size(); ++value) {
    const Slot& slot = slots[value];
    if (!slot.in_arena || slot.root != value) continue;
    add(bytes_of(value), slot.first, slot.last, value);
    const auto bytes = static_cast<int64_t>(std::min<uint64_t>(bytes_of(value), uint64_t{1} << 40));
    steps[slot.first].live_bytes += bytes;
    if (slot.last < layer_count()) steps[slot.last + 1].live_bytes -= bytes;
  }
  for (uint32_t i = 0; i < layer_count(); ++i) {
    steps[i + 1].live_bytes += steps[i].live_bytes;
    if (steps[i].task.scratch_bytes) add(steps[i].task.scratch_bytes, i, i, slots.size() + i);
  }
  return count;
}

Status Plan::place(bool reserving) {
  const std::span<Interval> intervals(intervals_, collect_intervals());
  uint64_t local_bytes = 0;
  for (const Step& step : steps) local_bytes = std::max(local_bytes, step.task.local_bytes);
  const uint64_t stride = Locals::stride_for(local_bytes), all_locals = stride * threads_;

  uint64_t tensors = place_intervals(intervals, workspace_);
  if (!reserving && arena_.data() && all_locals + tensors > arena_.capacity()) {
    // Largest-first can do worse on smaller tensors. The order of the reserved plan cannot.
    for (Interval& interval : intervals) interval.priority = reserved_offsets_[interval.owner];
    tensors = place_intervals(intervals, workspace_);
    if (all_locals + tensors > arena_.capacity()) {
      for (Interval& interval : intervals) interval.priority = ~interval.bytes;
      tensors = place_intervals(intervals, workspace_);
    }
  }
  const bool grows = all_locals + tensors > arena_.capacity();
  if (grows) arena_.discard(heap);
  if (!arena_.reserve(heap, all_locals + tensors)) return heap.failure();
  arena_bytes = static_cast<size_t>(all_locals + tensors);

  locals = {arena_.data(), static_cast<size_t>(stride)};
  locals.clear(threads_);
  for (const Interval& interval : intervals) {
    if (grows || reserving) reserved_offsets_[interval.owner] = interval.offset;
    const auto offset = static_cast<size_t>(all_locals + interval.offset);
    if (interval.owner >= slots.size()) {
      steps[interval.owner - slots.size()].task.scratch = arena_.data() + offset;
    } else {
      slots[interval.owner].arena_offset = offset;
      move_root(interval.owner, arena_address(interval.owner));
    }
  }
  for (ValueId value = 1; value < slots.size(); ++value) {
    if (!slots[value].in_arena && slots[value].next_alias && slots[value].root == value)
      move_root(value, frame.pointers[value]);
  }
  return {};
}

bool Plan::holds(const void* byte) const {
  if (arena_.contains(byte) || pool_.contains(byte)) return true;
  const auto has_it = [&](const PortRecord& output) { return slots[output.value].buffer.contains(byte); };
  return has_dynamic_values && std::any_of(asset.outputs().begin(), asset.outputs().end(), has_it);
}

void Plan::move_root(ValueId root, const void* memory) const {
  auto* start = static_cast<std::byte*>(const_cast<void*>(memory));
  for (ValueId alias = root; alias != kAbsent; alias = slots[alias].next_alias) {
    frame.pointers[alias] = start ? start + slots[alias].offset : nullptr;
  }
}

}  // namespace sennet::runtime
