#include "evaluate/evaluator.h"

namespace sennet::runtime {
namespace {

/// Beyond any machine, and small enough that prepare functions may multiply sizes by a window's stride.
constexpr int64_t kMostElements = int64_t{1} << 36;
/// Of starting a task, however little it does.
constexpr int64_t kTaskWork = 512;

/// Refuses a tensor that cannot fit, before any work goes into its layer.
Status check_size(const Operand& tensor, const Heap& heap) {
  const int64_t count = tensor.shape.count();
  if (count > kMostElements)
    return error(ErrorCode::limit_exceeded, "a tensor of shape {} is past the limit of 2^36 elements", tensor.shape);
  if (byte_size(tensor.type, count) <= heap.limit()) return {};
  return error(ErrorCode::limit_exceeded, "a tensor of shape {} is past the max_memory limit of {} bytes", tensor.shape,
               heap.limit());
}

}  // namespace

ShapeRule::ShapeRule(const Layer& subject, const Frame& frame) : Infer(subject), frame_(frame) {
  custom_layers = frame.custom_layers;
  definition(subject.type).infer(*this);
}

Dim ShapeRule::element(int input, int64_t index) {
  int64_t value = 0;
  std::memcpy(&value, static_cast<const std::byte*>(data(input)) + index * sizeof value, sizeof value);
  return value;
}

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

  Prepare c(layer, frame.operands, frame.pointers, pool);
  c.work_limit = &work;
  c.custom_layers = frame.custom_layers;
  definition(layer.type).prepare(c);
  if (c.out_of_memory) return work.is_passed() ? work.failure() : heap.failure();
  if (c.refusal) return {ErrorCode::limit_exceeded, c.refusal};
  task = {c.first_phase,   layer.inputs.data(), layer.outputs.data(), nullptr,
          c.scratch_bytes, c.local_bytes,       c.multiply_adds};
  task.cost = task.work() + kTaskWork;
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

bool Evaluator::reserve() {
  constexpr size_t kEnough = 8 << 10;
  return pool_.reserve(kEnough) && scratch_.reserve(heap_, kEnough);
}

Status Evaluator::prepare(const Layer& layer, const Frame& frame, int threads) {
  pool_.reset();
  type_ = layer.type;
  if (Status status = prepare_task(layer, frame, pool_, heap_, work_, task_); !status) return status;
  // A shape rule looks at every input, whatever the task then does.
  if (!work_.spend(task_.cost + std::ssize(layer.inputs) * kTaskWork)) return work_.failure();
  const uint64_t stride = Locals::stride_for(task_.local_bytes);
  if (!scratch_.reserve(heap_, task_.scratch_bytes + stride * threads)) return heap_.failure();
  task_.scratch = scratch_.data();
  locals_ = {scratch_.data() + task_.scratch_bytes, static_cast<size_t>(stride)};
  locals_.clear(threads);
  return {};
}

Status Evaluator::run(const Frame& frame) {
  RunState state = {.work = &work_};
  Tile tile = {&kernels_, &state, frame.pointers, task_.inputs, task_.outputs, task_.scratch, locals_.of(0)};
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
