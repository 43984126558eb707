#include "plan/plan.h"

#include "plan/verify.h"

namespace sennet::runtime {
namespace {

/// In bytes. At another batch size a layer may choose other phases, or have more of them.
constexpr size_t kSpareBytesPerLayer = 256;
/// For a layer that prepare may come to evaluate: two outputs of the widest type.
constexpr size_t kBytesToEvaluate = 2 * kMostKnownElements * sizeof(int64_t);

/// Null if the program leaves it out.
const BandPlanner* linked_band_planner() {
  const void* part = links_all_parts() ? kernels::linked_kernel_lookup().band_planner
                                       : kernels::sennet_linked_parts[kernels::kBandPlannerSlot];
  return static_cast<const BandPlanner*>(part);
}

}  // namespace

Plan::Plan(const Asset& source, Heap& source_heap, const kernels::Kernels& kernels, int most_threads, int64_t max_work)
    : asset(source),
      threads(most_threads),
      heap(source_heap),
      work(max_work, "max_work"),
      evaluator(heap, work, kernels),
      layer_count_(runtime::layer_count(source)),
      tables_(heap),
      pool_(heap) {}

Plan::~Plan() {
  for (Buffer& buffer : buffers) buffer.discard(heap);
  arena_.discard(heap);
}

bool Plan::initialize(std::span<const CustomLayer> custom_layers) {
  const size_t value_count = asset.values().size();
  frame = {.operands = tables_.array<Operand>(value_count),
           .pointers = tables_.array<void*>(value_count),
           .custom_layers = custom_layers};
  const bool has_tables =
      frame.operands && frame.pointers && buffers.allocate(tables_, value_count) && blocks_.allocate(tables_, asset) &&
      shapes_.allocate(tables_, asset) && clearing_.allocate(tables_, asset) && lifetimes_.allocate(tables_, asset) &&
      aliases_.allocate(tables_, asset) && tasks_.allocate(tables_, asset) && placement_.allocate(tables_, asset) &&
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

Status Plan::make(bool reserving) {
  if (Status status = plan_layers(); !status) return status;
  if (reserving) {
    if (!reserve_for_smaller_batches()) return heap.failure();
    if (Status status = plan_layers(); !status) return status;
  }
  const bool should_fit = !reserving && arena_.data();
  place_in_arena(asset, frame, aliases_, bands_, tasks_, threads, should_fit ? &reservation_ : nullptr, placement_);
  if (!fit_arena(reserving)) return heap.failure();
  enter_addresses();
  SENNET_ASSERT(find_plan_fault(*this) == nullptr);
  return {};
}

Status Plan::plan_layers() {
  work.refill();
  const PlanResources resources = {.heap = heap, .work = work, .pool = pool_, .evaluator = evaluator};
  if (Status status = infer_shapes(asset, blocks_, buffers, resources, frame, shapes_); !status) return status;
  find_values_to_clear(asset, blocks_, frame, shapes_, clearing_);
  find_lifetimes(asset, blocks_, shapes_, clearing_, lifetimes_);
  find_aliases(asset, frame, shapes_, clearing_, lifetimes_, aliases_);
  enter_layouts();
  bands_ = {};
  if (const BandPlanner* planner = linked_band_planner()) {
    const BandSources sources = {asset, frame, shapes_, clearing_, aliases_, band_sizes};
    if (Status status = planner->find(sources, resources, bands_); !status) return status;
  }
  return prepare_tasks(asset, blocks_, frame, shapes_, aliases_, bands_, resources, tasks_);
}

bool Plan::reserve_for_smaller_batches() {
  // In one chunk, no room is lost at the chunks' ends, whatever the order of the requests.
  const size_t spare = tasks_.steps.size() * kSpareBytesPerLayer + shapes_.nearly_known_layers * kBytesToEvaluate;
  return pool_.reserve(pool_.used() + spare) && evaluator.reserve();
}

bool Plan::fit_arena(bool reserving) {
  // The old arena goes first, so that the two never count against the limit together.
  const bool grows = placement_.arena_bytes > arena_.capacity();
  if (grows) arena_.discard(heap);
  if (!arena_.reserve(heap, placement_.arena_bytes)) return false;
  arena_bytes_ = static_cast<size_t>(placement_.arena_bytes);

  if (grows || reserving) {
    reservation_.bytes = arena_.capacity();
    for (const Interval& piece : placement_.pieces()) reservation_.offsets[piece.owner] = piece.offset;
  }
  locals_ = {arena_.data(), static_cast<size_t>(placement_.local_stride)};
  locals_.clear(threads);
  return true;
}

void Plan::enter_layouts() {
  for (ValueId value = 1; value < aliases_.values.size(); ++value) {
    const Aliases::OfValue& alias = aliases_.values[value];
    if (alias.root == value) continue;
    Operand& operand = frame.operands[value];
    operand.pitch = alias.pitch;
    operand.part_of = alias.part_of;
    operand.part_index = alias.part_index;
  }
}

void Plan::enter_addresses() {
  for (ValueId value = 1; value < aliases_.values.size(); ++value) {
    const Aliases::OfValue& facts = aliases_.values[value];
    if (facts.is_in_arena) {
      move_root(value, arena_address(value));
    } else if (facts.root == value && facts.next_alias != kAbsent) {
      // An input or a constant, which has views.
      move_root(value, frame.pointers[value]);
    }
  }
}

void Plan::move_root(ValueId root, const void* memory) {
  auto* start = static_cast<std::byte*>(const_cast<void*>(memory));
  for (ValueId alias = root; alias != kAbsent; alias = aliases_.values[alias].next_alias) {
    frame.pointers[alias] = start ? start + aliases_.values[alias].offset : nullptr;
  }
}

bool Plan::holds(const void* byte) const {
  if (arena_.contains(byte) || pool_.contains(byte)) return true;
  // Of the buffers, the caller has only seen those of outputs.
  const auto has_it = [&](const PortRecord& output) { return buffers[output.value].contains(byte); };
  return shapes_.has_dynamic_values && std::any_of(asset.outputs().begin(), asset.outputs().end(), has_it);
}

}  // namespace sennet::runtime
