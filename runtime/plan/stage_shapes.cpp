#include "plan/stages.h"

// How far a stage reaches, and the shapes and lifetimes of its values. As a plan does with constants and shapes, it
// computes at once the small tensors that follow from what the run has at hand. So one count that was found in the data
// settles every shape that is made of it.
namespace sennet::runtime {

bool Stages::is_known(ValueId value) const {
  return shapes_.values[value].kind == ValueKind::known || plan_.shapes().values[value].kind == ValueKind::known;
}

bool Stages::is_at_hand(ValueId value, uint32_t reader) const {
  if (reader == scope().first_layer) return true;
  if (shapes_.values[value].kind == ValueKind::planned) return false;
  // An Append writes a cache without having it for an output.
  if (asset.values()[value].kind == ValueRecord::cache) return false;
  // The plan's own layers may lie between those of the stage.
  const Lifetimes::OfValue& planned = plan_.lifetimes().values[value];
  return !planned.needs_memory || planned.writer < scope().first_layer;
}

bool Stages::can_join(uint32_t index, const Layer& layer) const {
  for (size_t i = 0; i < layer.inputs.size(); ++i) {
    if (layer.has_input(i) && definition(layer.type).reads_value(i) && !is_at_hand(layer.inputs[i], index))
      return false;
  }
  return true;
}

/// The frame must hold the shapes of its outputs.
bool Stages::can_evaluate(uint32_t index, const Layer& layer) const {
  if (layer.type == LayerType::Shape) return true;
  const auto is_small = [&](ValueId value) {
    return value == kAbsent || frame.operands[value].shape.count() <= kMostKnownElements;
  };
  const auto is_ready = [&](ValueId value) {
    return value == kAbsent || is_known(value) || (is_small(value) && is_at_hand(value, index));
  };
  return !definition(layer.type).has(kImpure) && std::all_of(layer.inputs.begin(), layer.inputs.end(), is_ready) &&
         std::all_of(layer.outputs.begin(), layer.outputs.end(), is_small);
}

Status Stages::join(uint32_t index, const Layer& layer) {
  const ShapeRule rule(layer, frame);
  if (rule.failed()) return rule.status();
  for (size_t i = 0; i < layer.outputs.size(); ++i) {
    if (layer.has_output(i)) frame.operands[layer.outputs[i]].shape = rule.results[i];
  }

  const bool is_view = plan_.shapes().layers[index].is_view;
  const bool is_known_view = is_view && is_known(layer.inputs.front());
  const bool is_evaluated = is_known_view || can_evaluate(index, layer);
  Scope& reach = shapes_.scope;
  reach.end_layer = index + 1;
  shapes_.layers[index] = {.mode = is_evaluated ? Mode::skip : Mode::planned, .is_view = is_view};
  for (const ValueId output : layer.outputs) {
    if (output == kAbsent) continue;
    reach.first_value = std::min(reach.first_value, output);
    reach.end_value = std::max(reach.end_value, output + 1);
    shapes_.values[output].kind = is_evaluated ? ValueKind::known : ValueKind::planned;
    if (is_known_view) frame.pointers[output] = frame.pointers[layer.inputs.front()];
    // The plan has seen all its readers. An output of the model is copied to the caller's memory when the run is done.
    const Lifetimes::OfValue& uses = plan_.lifetimes().values[output];
    lifetimes_.values[output] = {.lifetime = {index, std::max(index, uses.lifetime.last)},
                                 .writer = index,
                                 .needs_memory = !is_evaluated,
                                 .must_be_dense = uses.must_be_dense};
  }
  plan_.allowance.spend(is_evaluated ? 2 : 1);
  return is_evaluated && !is_known_view ? evaluate_ahead(layer, resources(), frame) : Status();
}

Status Stages::walk_on() {
  const uint32_t index = next_layer_++;
  const Mode mode = index < layer_count() ? plan_.tasks().steps[index].mode : Mode::control;
  if (mode == Mode::skip || mode == Mode::planned || mode == Mode::banded) {
    shapes_.layers[index] = {.mode = mode == Mode::skip ? Mode::skip : Mode::delegated};
    return {};
  }
  if (mode == Mode::delegated && can_join(index, asset.layer(index))) {
    const Status status = join(index, asset.layer(index));
    return status ? status : asset.blame(index, status);
  }
  SENNET_ASSERT(scope().end_layer > scope().first_layer);
  start_arranging();
  state_ = State::arranging;
  return {};
}

}  // namespace sennet::runtime
