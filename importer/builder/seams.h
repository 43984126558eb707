#pragma once

#include "onnx/onnx_model.h"

// The two kinds of node that only a Builder makes, as functions for NodeSource::legalize.
namespace sennet::importer {

/// A free size of one of the model's inputs, which a connected input declares as fixed.
struct SettledSize {
  /// Indexes the Interface's inputs.
  int input = 0;
  int axis = 0;
  int64_t size = 0;
};

/// Passes its input on if that fits the declaration, and leaves to the run what import cannot know. It adds the sizes
/// that could be settled instead to `settled`.
std::function<void(Call&)> connection_to(OnnxType declared, std::shared_ptr<std::vector<SettledSize>> settled);

/// Gives that scalar of int64 or float64 in the type of its input.
std::function<void(Call&)> plain_number(const TensorView& number);

}  // namespace sennet::importer
