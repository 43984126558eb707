#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tool/commands.h"
#include "tool/footprint.h"

namespace sennet::tool {

/// Rows of text under a title.
struct Section {
  std::string title;
  std::vector<std::vector<std::string>> rows;
};

/// A layer that a run executes.
struct InspectedLayer {
  int index = 0;
  LayerInfo info;
  LayerStats stats;
  /// The shapes of what it reads, but for constants: "[1,64], [1,8]".
  std::string input_shapes;
  /// How many branches and loops it lies in.
  int depth = 0;
  double microseconds = 0;
};

/// What `inspect` finds out, for its table, its JSON and its page alike.
struct Inspection {
  /// Inputs, outputs, state, constants, metadata and warnings.
  std::vector<Section> sections;
  std::vector<InspectedLayer> layers;
  /// Nothing if the model cannot be prepared at made-up sizes.
  std::optional<Footprint> footprint;
  std::string summary;
  /// Of all layers, if they were timed.
  std::optional<double> microseconds;
};

Inspection inspect(const Model& model, const Arguments& arguments, const Console& console);

// The cells of a layer's row. Each is empty where there is nothing to say.
std::string output_text(const InspectedLayer& layer);
std::string weights_text(size_t bytes);
std::string flops_text(int64_t flops);

}  // namespace sennet::tool
