#include "evaluate/task.h"

namespace sennet::runtime {
namespace {

/// Refuses a tensor that cannot fit, before any work goes into its layer.
Status check_size(const Operand& tensor, const Heap& heap) {
  const int64_t count = tensor.shape.count();
  if (count > kMostTaskElements) {
    return error(ErrorCode::limit_exceeded, "a tensor of shape {} is past the limit of 2^36 elements", tensor.shape);
  }
  if (byte_size(tensor.type, count) > heap.limit()) {
    return error(ErrorCode::limit_exceeded, "a tensor of shape {} is past the max_memory limit of {} bytes",
                 tensor.shape, heap.limit());
  }
  return {};
}

}  // namespace

int64_t Task::work() const {
  int64_t total = 0;
  for (const Phase* phase = phases; phase; phase = phase->next) {
    total = capped_product({total + capped_product({phase->rounds, phase->tiles, phase->work})});
  }
  return total;
}

Status prepare_task(const Layer& layer, const Frame& frame, Pool& pool, const Heap& heap, WorkLimit& work, Task& task) {
  task = {};
  const auto has_elements = [&](ValueId value) { return value != kAbsent && frame.operands[value].shape.count() > 0; };
  if (std::none_of(layer.outputs.begin(), layer.outputs.end(), has_elements)) return {};
  for (const ValueId output : layer.outputs) {
    if (output == kAbsent) continue;
    if (Status status = check_size(frame.operands[output], heap); !status) return status;
  }

  Prepare prepare(layer, frame.operands, frame.pointers, pool);
  prepare.work_limit = &work;
  prepare.custom_layers = frame.custom_layers;
  definition(layer.type).prepare(prepare);
  // A table is also refused when the work of filling it is past the limit.
  if (prepare.out_of_memory) return work.is_passed() ? work.failure() : heap.failure();
  if (prepare.refusal) return {ErrorCode::limit_exceeded, prepare.refusal};

  task = {.phases = prepare.first_phase,
          .inputs = layer.inputs.data(),
          .outputs = layer.outputs.data(),
          .scratch_bytes = prepare.scratch_bytes,
          .local_bytes = prepare.local_bytes,
          .multiply_adds = prepare.multiply_adds};
  task.cost = task.work() + kTaskWork;
  // Whatever is placed behind scratch relies on this for its own alignment.
  SENNET_ASSERT(task.scratch_bytes % kAlignment == 0 && task.local_bytes % kAlignment == 0);
  return {};
}

void Locals::clear(int threads) const {
  for (int thread = 0; thread < threads; ++thread) new (of(thread)) LocalHeader{};
}

Status take_fault(RunState& run, LayerType type) {
  const char* format = run.fault.exchange(nullptr);
  if (!format) return {};
  if (run.work->is_passed()) return run.work->failure();
  // A custom layer's text is the host's, and no format.
  if (type == LayerType::Custom || !std::strstr(format, "{}")) return {ErrorCode::invalid_input, format};
  return error(ErrorCode::invalid_input, format, run.fault_details[0], run.fault_details[1]);
}

}  // namespace sennet::runtime
