#pragma once

#include "layers/prepare.h"

// A layer names its tensors by id. The frame says what those ids stand for at the moment, which is all that a shape
// rule, a prepare function or a tile needs to know of a model.
namespace sennet::runtime {

/// The shape and the elements of each value, by id. It owns none of them.
struct Frame {
  Operand* operands = nullptr;
  void** pointers = nullptr;
  std::span<const CustomLayer> custom_layers;

  /// Of its elements alone, without the gaps between pitched rows.
  size_t bytes_of(ValueId value) const { return byte_size(operands[value].type, operands[value].shape.count()); }
};

/// Runs a layer's shape rule on numbers, when it is constructed.
class ShapeRule final : public Infer {
 public:
  /// The frame must hold the shape of each input, and the elements of those that the layer reads by value.
  ShapeRule(const Layer& subject, const Frame& frame);

  /// One for each output, unless it failed.
  Shape results[kMaxOperands];

 private:
  Dims in(int input) const override { return Dims(frame_.operands[layer.inputs[input]].shape); }
  DataType type(int input) const override { return frame_.operands[layer.inputs[input]].type; }
  const void* data(int input) const override { return frame_.pointers[layer.inputs[input]]; }
  Dim element(int input, int64_t index) override;
  Dim unknown() override { return 0; }
  void store(int output, const Dims& shape) override { results[output] = shape.to_shape(); }

  const Frame& frame_;
};

}  // namespace sennet::runtime
