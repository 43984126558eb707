// What a model costs in memory and arithmetic. That depends on the sizes of its inputs, so it takes a prepared worker,
// but no run.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sennet/worker.h"

namespace sennet::tool {

/// The indices of the layers that a run executes.
std::vector<int> executed_layers(const Model& model);

/// What a prepared worker knows about its model.
struct Footprint {
  size_t arena_bytes = 0;
  /// Of the largest set of tensors that are alive at once.
  size_t peak_live_bytes = 0;
  int64_t flops = 0;
  /// For every layer of the model.
  std::vector<LayerStats> layers;
};

Footprint footprint_of(const Model& model, const Worker& worker);
/// Whether an input leaves a size open.
bool has_free_sizes(const Model& model);
/// With every free size at 1. Nothing for a model that cannot be prepared so.
std::optional<Footprint> trial_footprint(const Model& model, const WorkerOptions& options);

/// Follows an error that the guessed sizes may have caused.
inline constexpr const char* kFreeSizesHint = " (free sizes were set to 1: give --shape or -i)";

/// "12 nodes in, 5 layers out, 1.2 MB of weights, 96.0 KB of arena".
std::string summary_text(const Model& model, const std::optional<Footprint>& trial, bool inputs_made_up = true);

}  // namespace sennet::tool
