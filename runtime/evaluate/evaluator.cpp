#include "evaluate/evaluator.h"

namespace sennet::runtime {

bool Evaluator::reserve() {
  // For the phases, and again for the scratch, of a layer with at most kMostKnownElements in an output.
  constexpr size_t kBytesForShapes = 8 << 10;
  return pool_.reserve(kBytesForShapes) && scratch_.reserve(heap_, kBytesForShapes);
}

Status Evaluator::prepare(const Layer& layer, const Frame& frame, int threads) {
  SENNET_ASSERT(threads >= 1);
  pool_.reset();
  type_ = layer.type;
  if (Status status = prepare_task(layer, frame, pool_, heap_, work_, task_); !status) return status;
  // A shape rule looks at every input, whatever the task then does.
  if (!work_.spend(task_.cost + std::ssize(layer.inputs) * kTaskWork)) return work_.failure();

  const uint64_t stride = Locals::stride_for(task_.local_bytes);
  if (!scratch_.reserve(heap_, task_.scratch_bytes + stride * threads)) return heap_.failure();
  locals_ = {scratch_.data() + task_.scratch_bytes, static_cast<size_t>(stride)};
  locals_.clear(threads);
  return {};
}

Status Evaluator::run(const Frame& frame) {
  RunState state = {.work = &work_};
  Tile tile = {.kernels = &kernels_,
               .run = &state,
               .pointers = frame.pointers,
               .inputs = task_.inputs,
               .outputs = task_.outputs,
               .layer_scratch = scratch(),
               .header = locals_.of(0)};
  for (const Phase* phase = task_.phases; phase; phase = phase->next) {
    for (tile.round = 0; tile.round < phase->rounds; ++tile.round) {
      ++tile.phase_serial;
      phase->run(phase->closure, tile, 0, phase->tiles);
      if (state.fault) return take_fault(state, type_);
    }
  }
  return {};
}

}  // namespace sennet::runtime
