// `inspect` gathers what it has to say once, as an Inspection. The table, the JSON and the page only format it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "layers/block_layout.h"
#include "tool/arguments.h"
#include "tool/footprint.h"
#include "tool/inspection/sections.h"

namespace sennet::tool {

/// Stands among a layer's values for an optional one that is left out.
inline constexpr uint32_t kAbsentValue = 0;

/// A layer that a run executes.
struct InspectedLayer {
  /// Among all layers of the model.
  int index = 0;
  LayerInfo info;
  LayerStats stats;
  /// The shapes of what it reads, but for constants: "[1,64] [1,8]".
  std::string input_shapes;
  /// If its weights are in blocks of a few bits.
  std::optional<runtime::BlockParams> blocks;
  /// The type of the numbers that it computes with: "int8" for either kind of 8 bits. Empty if it only moves them.
  std::string arithmetic;
  /// How many branches and loops it lies in.
  int depth = 0;
  double microseconds = 0;
};

/// What `inspect` finds out, for its table, its JSON and its page alike.
struct Inspection {
  std::vector<Section> sections;
  std::vector<InspectedLayer> layers;
  /// Nothing if the model cannot be prepared at made-up sizes.
  std::optional<Footprint> footprint;
  std::string summary;
  /// Of all layers, if they were timed.
  std::optional<double> microseconds;
};

/// Prepares a worker, and runs it only for --profile. If made-up inputs do not fit the model, it prints a warning and
/// leaves out what depends on sizes.
Inspection inspect(const Model& model, const Arguments& arguments, const Console& console);

// The cells of a layer's row. Each is empty where there is nothing to say.
/// What follows its type: " (4 bits, blocks of 32, int8 rows)".
std::string form_text(const InspectedLayer& layer);
std::string output_text(const InspectedLayer& layer);
std::string weights_text(size_t bytes);
std::string flops_text(int64_t flops);

}  // namespace sennet::tool
