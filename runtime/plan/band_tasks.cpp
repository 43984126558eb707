#include "plan/band_tasks.h"

#include "layers/copy.h"

namespace sennet::runtime {
namespace {

/// Moves the `kept` bytes that lie `distance` into the output to its start.
struct Slide {
  int64_t distance;
  int64_t kept;

  /// The two places may overlap, so a tile takes all bytes that replace one another, in order.
  void operator()(const Tile& tile, int64_t begin, int64_t end) const {
    std::byte* window = tile.out<std::byte>();
    for (int64_t at = begin; at < kept; at += distance) {
      std::memcpy(window + at, window + at + distance, static_cast<size_t>(std::min(end - begin, kept - at)));
    }
  }
};

}  // namespace

/// A layer may read two ranges of one value, so a strip has a frame of its own, with an entry for each tensor.
Status prepare_strip(const BandSources& sources, const ChainDraft::Stage& stage, const StripRows* tensors,
                     PlanResources resources, SharedTask& shared) {
  Operand operands[kMostStripTensors + 1];
  void* pointers[kMostStripTensors + 1] = {};
  Operand::Band bands[kMostStripTensors];
  const auto output_id = static_cast<ValueId>(stage.uses.size());
  for (ValueId id = 1; id <= output_id; ++id) {
    const ChainDraft::Use& use = stage.uses[id - 1];
    if (use.value == kAbsent) continue;
    shared.ids[id - 1] = id;
    pointers[id] = sources.frame.pointers[use.value];
    Operand& operand = operands[id];
    operand = sources.frame.operands[use.value];
    operand.part_of = operand.part_of == stage.uses.back().value ? output_id : kAbsent;
    if (use.has_images) operand.shape[0] = 1;
    if (use.axis == ChainDraft::kWhole) continue;

    Operand::Band& band = id == output_id ? shared.output_band : bands[id - 1];
    band = {.axis = use.axis,
            .whole_rows = operand.shape[use.axis],
            .before = shared.key.before,
            .after = shared.key.after};
    operand.band = &band;
    if (use.axis == operand.shape.rank() - 1) operand.pitch = row_stride(operand);
    operand.shape[use.axis] = tensors[id - 1].count;
  }
  shared.output = operands[output_id];

  Layer layer = sources.asset.layer(stage.layer);
  layer.inputs = {shared.ids, output_id - 1};
  layer.outputs = {shared.ids + output_id - 1, 1};
  const Frame frame = {.operands = operands, .pointers = pointers};
  const Status status = prepare_task(layer, frame, resources.pool, resources.heap, resources.work, shared.task);
  return status ? status : sources.asset.blame(stage.layer, status);
}

Status prepare_slide(int64_t row_bytes, PlanResources resources, SharedTask& shared) {
  const Slide slide = {.distance = shared.key.in_rows * row_bytes, .kept = shared.key.out_rows * row_bytes};
  shared.ids[0] = 1;
  shared.output = {.shape = {slide.kept}, .type = DataType::uint8};
  const Layer layer = {.outputs = {shared.ids, 1}};
  Prepare prepare(layer, nullptr, nullptr, resources.pool);
  prepare.work_limit = &resources.work;
  const int64_t byte_work = divide_up(slide.kept, slide.distance) * kCopiedByteWork;
  prepare.ranges(std::min(slide.distance, slide.kept), byte_work, slide, kAlignment);
  if (prepare.out_of_memory) return resources.work.is_passed() ? resources.work.failure() : resources.heap.failure();
  shared.task = {.phases = prepare.first_phase, .outputs = shared.ids};
  shared.task.cost = shared.task.work() + kTaskWork;
  return {};
}

}  // namespace sennet::runtime
