#include "worker/worker_state.h"

// How a run's results get into the memory that the caller has bound.
//
// Where an output fills a root of the arena, the caller's memory takes that root's place, and nothing is copied. Any
// other output is copied when the run is done. So is one whose memory the run still has to read, as an input.
namespace sennet {

using namespace runtime;

bool Worker::State::is_read_by_a_run(const void* memory, size_t bytes) const {
  const std::span<const uint64_t> streams = executor.state.streams;
  if (overlap(memory, bytes, streams.data(), streams.size_bytes())) return true;
  const auto lies_there = [&](const Input& input) { return overlap(memory, bytes, input.data, input.bytes); };
  return std::any_of(inputs.begin(), inputs.end(), lies_there);
}

void Worker::State::place_bound_outputs() {
  for (size_t i = 0; i < outputs.size(); ++i) {
    BoundOutput& bound = outputs[i];
    if (!bound.memory) continue;
    const ValueId root = plan.root_of(plan.asset.outputs()[i].value);
    if (plan.aliases().values[root].holds_output != static_cast<int32_t>(i)) continue;
    // Memory that is too small is left alone, and the end of the run reports it.
    const size_t bytes = plan.bytes_of(root);
    bound.is_written_in_place = bound.bytes >= bytes && !is_read_by_a_run(bound.memory, bytes);
    plan.move_root(root, bound.is_written_in_place ? bound.memory : plan.arena_address(root));
  }
}

Status Worker::State::check_bound_outputs_are_apart() const {
  const std::span<const PortRecord> ports = plan.asset.outputs();
  const auto used_bytes = [&](size_t i) { return std::min(plan.bytes_of(ports[i].value), outputs[i].bytes); };
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!outputs[i].memory) continue;
    const size_t bytes = used_bytes(i);
    for (size_t k = 0; k < i; ++k) {
      if (!outputs[k].memory || !overlap(outputs[i].memory, bytes, outputs[k].memory, outputs[k].bytes)) continue;
      // Only the bytes that a result takes count, since a caller may pass all the rest of one large buffer.
      if (!overlap(outputs[i].memory, bytes, outputs[k].memory, used_bytes(k))) continue;
      return error(ErrorCode::invalid_argument, "outputs '{}' and '{}' are bound to memory that overlaps",
                   plan.asset.text(ports[k].name), plan.asset.text(ports[i].name));
    }
  }
  return {};
}

Status Worker::State::check_bound_outputs_fit() const {
  for (size_t i = 0; i < outputs.size(); ++i) {
    const PortRecord& port = plan.asset.outputs()[i];
    if (!outputs[i].memory || plan.bytes_of(port.value) <= outputs[i].bytes) continue;
    return error(ErrorCode::invalid_argument, "output '{}' takes {} bytes, but is bound to {}",
                 plan.asset.text(port.name), plan.bytes_of(port.value), outputs[i].bytes);
  }
  return {};
}

void Worker::State::deliver_outputs() {
  for (size_t i = 0; i < outputs.size(); ++i) {
    BoundOutput& bound = outputs[i];
    if (!bound.memory) continue;
    bound.holds_result = true;
    if (bound.is_written_in_place) continue;
    const ValueId value = plan.asset.outputs()[i].value;
    const size_t bytes = plan.bytes_of(value);
    SENNET_ASSERT(bytes <= bound.bytes);
    if (bytes > 0) std::memmove(bound.memory, plan.frame.pointers[value], bytes);
  }
}

}  // namespace sennet
