#include "graph/build_quantized.h"

namespace sennet::importer {
namespace {

/// What flipping the top bit adds to an int8.
constexpr int kTopBit = 128;
/// The layers through which one search looks for a flip to cancel.
constexpr int kMostLayersBeforeFlip = 32;

Expr as_single_number(Expr x) { return x.rank() == 0 ? x : reshape(x, std::vector<Entry>()); }

Expr with_bits_as(Expr x, DataType type) {
  return x.graph().add({LayerType::BitCast, {x}, {static_cast<int64_t>(type)}});
}

Expr with_top_bits_flipped(Expr levels) {
  return integer(IntegerParams::bit_xor, levels, levels.graph().scalar_int(kTopBit, DataType::uint8));
}

Expr flipped_to_int8(Expr levels) { return with_bits_as(with_top_bits_flipped(levels), DataType::int8); }
Expr flipped_to_uint8(Expr levels) { return with_top_bits_flipped(with_bits_as(levels, DataType::uint8)); }

/// The uint8 tensor of which this int8 one is the flip, also through layers that copy. Absent if there is none.
Expr before_flip(Expr levels, int& layers_left) {
  Graph& graph = levels.graph();
  if (levels.is_constant()) return flipped_to_uint8(levels);
  const Node* node = levels.producer();
  if (!node || --layers_left < 0) return graph.absent();
  if (node->type == LayerType::BitCast) {
    const Node* flip = node->in(kOnlyInput).made_by(LayerType::Integer);
    const bool flips = flip && flip->as<IntegerParams>().kind == IntegerParams::bit_xor &&
                       flip->out().type() == DataType::uint8 && flip->in(BinaryInput::kRight).rank() == 0 &&
                       flip->in(BinaryInput::kRight).scalar() == kTopBit;
    return flips ? flip->in(BinaryInput::kLeft) : graph.absent();
  }
  const size_t count = copied_inputs(*node);
  if (count == 0) return graph.absent();
  Operation copy = *node;
  for (Expr& input : std::span(copy.inputs).first(count)) {
    input = before_flip(input, layers_left);
    if (!input) return graph.absent();
  }
  if (copy.type == LayerType::Pad) {
    const Expr fill = copy.in(PadInput::kFill) ? copy.in(PadInput::kFill) : like(levels, 0);
    copy.inputs.resize(PadInput::kFill + 1, graph.absent());
    copy.inputs[PadInput::kFill] = flipped_to_uint8(fill);
  }
  return graph.add(copy);
}

}  // namespace

Expr quantize(Expr x, const Quantization& to) {
  SENNET_ASSERT(is_8_bit(to.type) || x.graph().failed());
  const bool is_signed = to.type == DataType::int8;
  const Expr zero = as_single_number(is_signed ? to.zero + kTopBit : to.zero);
  const Expr levels = x.graph().add({LayerType::Quantize, {x, as_single_number(to.scale), zero}});
  return is_signed ? flipped_to_int8(levels) : levels;
}

Expr dequantize(Expr levels, const Quantization& from) {
  // Weights may be large, and the products want them signed.
  const bool stays = levels.is_constant() || from.scale.count() != 1 || from.zero.count() != 1;
  const Levels source = stays ? Levels{levels, from.zero} : as_uint8({levels, from.zero});
  return levels.graph().add({LayerType::Dequantize, {source.values, from.scale, source.zero}});
}

DynamicLevels quantize_dynamically(Expr x) {
  const std::vector<Expr> outputs = x.graph().add({LayerType::DynamicQuantize, {x}}, DynamicQuantizeOutput::kZero + 1);
  return {
      .levels = outputs[DynamicQuantizeOutput::kLevels],
      .quantization = {.scale = outputs[DynamicQuantizeOutput::kScale], .zero = outputs[DynamicQuantizeOutput::kZero]}};
}

Levels as_uint8(const Levels& levels) {
  if (levels.values.type() != DataType::int8) return levels;
  int layers_left = kMostLayersBeforeFlip;
  const Expr unflipped = before_flip(levels.values, layers_left);
  return {unflipped ? unflipped : flipped_to_uint8(levels.values), levels.zero + kTopBit};
}

Levels as_int8(const Levels& levels) {
  if (levels.values.type() != DataType::uint8) return levels;
  return {flipped_to_int8(levels.values), levels.zero - kTopBit};
}

size_t copied_inputs(const Node& node) {
  switch (node.type) {
    case LayerType::Concat: return node.inputs.size();
    case LayerType::DepthToSpace:
    case LayerType::Expand:
    case LayerType::Gather:
    case LayerType::Pad:
    case LayerType::Reshape:
    case LayerType::Slice:
    case LayerType::Transpose: return 1;
    case LayerType::Resize: {
      // Cropping writes a number of its own outside the image.
      const auto params = node.as<ResizeParams>();
      return params.filter == ResizeParams::nearest && params.mapping != ResizeParams::tf_crop_and_resize ? 1 : 0;
    }
    default: return 0;
  }
}

Expr rearranged_before_dequantize(const Node& node) {
  Graph& graph = node.out().graph();
  if (node.type != LayerType::Reshape && node.type != LayerType::Transpose) return graph.absent();
  const Node* source = node.inputs.front().made_by(LayerType::Dequantize);
  if (!source || source->in(QuantizeInput::kValues).shape() != source->out().shape()) return graph.absent();

  Operation dequantized = *source;
  for (const size_t input : {QuantizeInput::kScale, QuantizeInput::kZero}) {
    Expr& parameter = dequantized.inputs[input];
    if (parameter.count() == 1) {
      parameter = as_single_number(parameter);
    } else if (node.type == LayerType::Transpose) {
      parameter = transpose(raise_rank(parameter, node.out().rank()), node.params);
    } else {
      return graph.absent();
    }
  }
  Operation rearranged = node;
  rearranged.inputs.front() = source->in(QuantizeInput::kValues);
  dequantized.inputs[QuantizeInput::kValues] = graph.add(rearranged);
  return graph.add(dequantized);
}

}  // namespace sennet::importer
