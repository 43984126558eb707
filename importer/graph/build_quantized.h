#pragma once

#include "graph/ops.h"
#include "layers/quantized_params.h"

// Between real numbers and the levels of 8-bit tensors. A front end spells a quantized operator as dequantize, the
// float layer, quantize. That is right as it stands, and passes/integer/ then finds the integer forms.
//
// The integer layers take only uint8, so an int8 tensor is a uint8 one with its top bits flipped. Flips that meet
// cancel.
namespace sennet::importer {

/// The real number of a level is (level - zero) scale. Both are float32, and broadcast against the tensor.
struct Quantization {
  Expr scale;
  Expr zero;
  DataType type = DataType::uint8;
};

constexpr bool is_8_bit(DataType type) { return type == DataType::uint8 || type == DataType::int8; }

/// The levels that stand for x, as uint8 or int8, with one scale and one zero point for all.
Expr quantize(Expr x, const Quantization& to);
/// Of uint8 or int8. A constant stays unexpanded until something reads its elements.
Expr dequantize(Expr levels, const Quantization& from);

struct DynamicLevels {
  Expr levels;
  Quantization quantization;
};
/// To the uint8 levels whose range is that of x and 0.
DynamicLevels quantize_dynamically(Expr x);

/// 8-bit levels with their float32 zero point.
struct Levels {
  Expr values;
  Expr zero;
};
/// The same steps in the other type, unless they have this one.
Levels as_uint8(const Levels& levels);
Levels as_int8(const Levels& levels);

/// How many of the node's first inputs it only copies elements from, whatever their type. 0 if it does more. A Pad also
/// copies its fill value.
size_t copied_inputs(const Node& node);

/// A Reshape or Transpose of a dequantized constant, done on its levels so that those stay unexpanded. Else absent.
Expr rearranged_before_dequantize(const Node& node);

}  // namespace sennet::importer
