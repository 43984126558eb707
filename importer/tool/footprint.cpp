#include "tool/footprint.h"

#include <algorithm>
#include <new>

#include "tool/failure.h"
#include "tool/inputs.h"
#include "tool/text.h"

namespace sennet::tool {

std::vector<int> executed_layers(const Model& model) {
  std::vector<int> layers;
  for (int index = 0; index < model.layer_count(); ++index) {
    if (!model.layer(index).shapes_only) layers.push_back(index);
  }
  return layers;
}

Footprint footprint_of(const Model& model, const Worker& worker) {
  Footprint footprint;
  footprint.arena_bytes = worker.arena_bytes();
  for (int index = 0; index < model.layer_count(); ++index) {
    const LayerStats& stats = footprint.layers.emplace_back(worker.layer_stats(index));
    footprint.peak_live_bytes = std::max(footprint.peak_live_bytes, stats.live_bytes);
    footprint.flops += stats.flops;
  }
  return footprint;
}

std::optional<Footprint> trial_footprint(const Model& model, const WorkerOptions& options) {
  try {
    Inputs inputs(model);
    inputs.make_up_missing();
    Worker worker = take(Worker::create(model, options));
    inputs.bind(worker);
    check(worker.prepare());
    return footprint_of(model, worker);
  } catch (const Failure&) {
    return std::nullopt;
  } catch (const std::bad_alloc&) {
    return std::nullopt;
  }
}

bool has_free_sizes(const Model& model) {
  for (int index = 0; index < model.input_count(); ++index) {
    if (model.input(index).shape.count() < 0) return true;
  }
  return false;
}

std::string summary_text(const Model& model, const std::optional<Footprint>& trial, bool inputs_made_up) {
  const int64_t nodes = parse_number<int64_t>(model.find_metadata("onnx.nodes")).value_or(0);
  std::string text = count_text(nodes, "node") + " in, " + count_text(std::ssize(executed_layers(model)), "layer") +
                     " out, " + bytes_text(model.weight_bytes()) + " of weights";
  if (!trial) return text;
  text += ", " + bytes_text(trial->arena_bytes) + " of arena";
  if (inputs_made_up && has_free_sizes(model)) text += " with free sizes at 1";
  return text;
}

}  // namespace sennet::tool
