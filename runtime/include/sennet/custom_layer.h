#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "sennet/model.h"
#include "sennet/tensor.h"

// Operators that the game implements itself. The asset keeps only their names and attributes.
namespace sennet {

/// One node of a custom operator, as its callbacks see it.
struct CustomCall {
  /// An optional input that is absent has no type. In the shape rule, `data` is null.
  std::span<const TensorView> inputs;
  /// Numbers are float32 or int64 tensors, and a string is a uint8 tensor.
  std::span<const NamedTensor> attributes;

  /// An empty view if the node does not have it.
  TensorView attribute(std::string_view name) const {
    for (const NamedTensor& entry : attributes) {
      if (entry.name == name) return entry.tensor;
    }
    return {};
  }
};

/// The shape rule sets its type and shape, and the run fills its data.
struct CustomOutput {
  void* data = nullptr;  ///< Null in the shape rule.
  DataType type = DataType::undefined;
  Shape shape;
};

/// An operator that the host implements, with up to 16 inputs, outputs and attributes. Give the same list to the
/// importer and to each worker. Both callbacks return null, or an error message that stays valid.
struct CustomLayer {
  const char* domain = nullptr;
  const char* name = nullptr;
  /// Sets the type and shape of each output. Import calls it too, with 1 in place of each size that it does not know,
  /// and then relies only on the types and ranks.
  const char* (*infer)(void* user, const CustomCall& call, std::span<CustomOutput> outputs) = nullptr;
  /// Fills the outputs, on the thread that runs the worker. A frame budget cannot interrupt it.
  const char* (*run)(void* user, const CustomCall& call, std::span<const CustomOutput> outputs) = nullptr;
  void* user = nullptr;
};

}  // namespace sennet
