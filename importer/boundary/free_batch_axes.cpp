#include "boundary/free_batch_axes.h"

#include "layers/block_layout.h"
#include "layers/quantized_params.h"
#include "platform/assert.h"

// For each layer type, the axes that it carries through untouched. A layer without a rule here carries none, so a
// missing rule costs a refusal, and a wrong one would give wrong numbers.
namespace sennet::importer {
namespace {

/// Of a layer whose other inputs are weights or settings, the tensor that it works on.
constexpr size_t kMainInput = 0;

int kept_if(bool is_kept, int axis) { return is_kept ? axis : kMixedAxis; }

/// The place of a tensor's axis in the operand that a matrix product sees.
int operand_axis(const AxisOrder& order, int axis) {
  if (order.rank == 0) return axis;
  return static_cast<int>(std::find(order.order, order.order + order.rank, axis) - order.order);
}

int carried_by_matmul(const Node& node, size_t input, int axis) {
  if (input > BinaryInput::kRight) return kMixedAxis;
  const auto params = node.as<MatMulParams>();
  const bool is_left = input == BinaryInput::kLeft;
  const int rank = node.in(input).rank();
  const int from_end = rank - operand_axis(is_left ? params.a : params.b, axis);
  const int summed_from_end = is_left ? 1 : 2;
  if (rank == 1 || from_end == summed_from_end) return kMixedAxis;
  // A vector on the other side leaves the result one axis short.
  const bool meets_vector = node.in(is_left ? BinaryInput::kRight : BinaryInput::kLeft).rank() == 1;
  return node.out().rank() - (meets_vector && from_end > 1 ? from_end - 1 : from_end);
}

int carried_by_attention(const Node& node, size_t input, int axis) {
  const auto params = node.as<AttentionParams>();
  SENNET_ASSERT(input <= AttentionInput::kEnds);
  const AxisOrder orders[] = {params.q, params.k, params.v, {}, {}, {}};
  const int from_end = node.in(input).rank() - operand_axis(orders[input], axis);
  // Only the axes in front of the matrices count, and not that of heads in groups.
  if (from_end <= (params.group > 1 ? 3 : 2)) return kMixedAxis;
  const int result_axis = node.out().rank() - from_end;
  return params.out.rank == 0 ? result_axis : static_cast<int>(params.out.order[result_axis]);
}

int carried_by_recurrent(size_t input, int axis) {
  // The gates and the result are [steps, batch, features]. The first states and the lengths begin with the batch.
  constexpr int kSequenceBatchAxis = 1;
  if (input == RecurrentInput::kGates) return kept_if(axis == kSequenceBatchAxis, kSequenceBatchAxis);
  const bool is_by_sequence = input >= RecurrentInput::kFirstHidden && input <= RecurrentInput::kLengths;
  return kept_if(is_by_sequence && axis == 0, kSequenceBatchAxis);
}

/// The axes of the indices take the place of the indexed one.
int carried_by_gather(const Node& node, size_t input, int axis) {
  const Expr values = node.in(GatherInput::kValues);
  const Expr indices = node.in(GatherInput::kIndices);
  if (!values.has_rank() || !indices.has_rank()) return kMixedAxis;
  const int indexed = static_cast<int>(Prepare::wrapped(node.as<AxisParams>().axis, values.rank()));
  if (input == GatherInput::kIndices) return indexed + axis;
  if (axis == indexed) return kMixedAxis;
  return axis < indexed ? axis : axis + indices.rank() - 1;
}

int carried_by_reduce(const Node& node, int axis) {
  const auto params = node.as<ReduceParams>();
  const Expr list = node.in(ReduceInput::kAxes);
  const std::optional<Axes> reduced = list ? list.ints() : Axes();
  if (!reduced || (reduced->empty() && !params.none_if_empty)) return kMixedAxis;
  int result = axis;
  for (const int64_t listed : *reduced) {
    const int64_t other = Prepare::wrapped(listed, node.in(ReduceInput::kValues).rank());
    if (other == axis) return kMixedAxis;
    if (other < axis && !params.keeps_axes) --result;
  }
  return result;
}

/// Whether resizing an axis to its own length copies it.
bool resize_copies_equal_axes(const ResizeParams& params) {
  if (params.aspect != ResizeParams::stretch || params.mapping == ResizeParams::tf_crop_and_resize) return false;
  if (params.mapping != ResizeParams::tf_half_pixel_for_nn) return true;
  // This mapping lands halfway to the next position.
  return params.filter == ResizeParams::nearest && params.rounding != ResizeParams::prefer_ceil &&
         params.rounding != ResizeParams::ceil;
}

Expr list_of_axes(const Node& node) {
  if (node.type == LayerType::Slice) return node.in(SliceInput::kAxes);
  if (node.type == LayerType::Pad) return node.in(PadInput::kAxes);
  SENNET_ASSERT(node.type == LayerType::Resize);
  return node.in(ResizeInput::kAxes);
}

/// Whether a Slice, Pad or Resize leaves that axis as it is.
bool lists_spare_axis(const Node& node, int axis) {
  const std::optional<Axes> axes = axes_of_lists(node);
  if (!axes || node.out().size(axis) != node.in(kMainInput).size(axis)) return false;
  const auto entry = static_cast<size_t>(std::find(axes->begin(), axes->end(), axis) - axes->begin());
  if (entry == axes->size()) return true;
  const auto entry_is = [&](Expr list, int64_t number) {
    const std::vector<Dim>& elements = list.value().elements;
    return entry < elements.size() && elements[entry] == number;
  };
  // The length is the same, so only a reversal or a shift is left to rule out.
  if (node.type == LayerType::Slice) return !node.in(SliceInput::kSteps) || entry_is(node.in(SliceInput::kSteps), 1);
  if (node.type == LayerType::Pad) return entry_is(node.in(PadInput::kBefore), 0);
  return resize_copies_equal_axes(node.as<ResizeParams>());
}

/// For the layers whose other inputs are weights or settings.
int carried_from_main_input(const Node& node, int axis) {
  const int rank = node.in(kMainInput).rank();
  const auto wrapped = [&](int64_t other) { return Prepare::wrapped(other, rank); };
  switch (node.type) {
    case LayerType::Transpose: return static_cast<int>(inverse(node.params)[axis]);
    case LayerType::Conv:
    case LayerType::ConvTranspose:
    case LayerType::CouplePairs:
    case LayerType::DepthToSpace:
    case LayerType::Trees:
    case LayerType::QuantizedConv:
    case LayerType::Pool: return kept_if(axis == 0, axis);
    case LayerType::QuantizedDense:
      return kept_if(axis < rank - 1 && node.in(QuantizedInput::kColumnSums).rank() == 1, axis);
    case LayerType::BlockDense:
    case LayerType::Dense:
    case LayerType::Lrn: return kept_if(axis < rank - 1, axis);
    case LayerType::Det:
    case LayerType::Fft: return kept_if(axis < rank - 2, axis);
    case LayerType::Softmax: return kept_if(axis != wrapped(node.as<SoftmaxParams>().axis), axis);
    case LayerType::ArgMax:
    case LayerType::TopK: return kept_if(axis != wrapped(node.as<SelectParams>().axis), axis);
    case LayerType::Cumulate: {
      const std::optional<Axes> along = node.in(CumulateInput::kAxis).ints();
      return kept_if(along && along->size() == 1 && axis != wrapped(along->front()), axis);
    }
    case LayerType::Normalize: {
      const auto params = node.as<NormalizeParams>();
      return kept_if(axis < wrapped(params.first) || (axis > wrapped(params.last) && params.groups == 0), axis);
    }
    case LayerType::Reduce: return carried_by_reduce(node, axis);
    case LayerType::Pad:
    case LayerType::Resize:
    case LayerType::Slice: return kept_if(lists_spare_axis(node, axis), axis);
    case LayerType::Assign: return axis;
    case LayerType::Stack: return axis + 1;
    default: return kMixedAxis;
  }
}

}  // namespace

bool is_elementwise_layer(LayerType type) {
  switch (type) {
    case LayerType::BitCast:
    case LayerType::Cast:
    case LayerType::Compare:
    case LayerType::Dequantize:
    case LayerType::Double:
    case LayerType::Elementwise:
    case LayerType::Integer:
    case LayerType::Quantize:
    case LayerType::ScaleBias:
    case LayerType::Where: return true;
    default: return false;
  }
}

std::optional<Axes> axes_of_lists(const Node& node) {
  const int rank = node.in(kMainInput).rank();
  const Expr listed = list_of_axes(node);
  if (!listed) {
    const Dim count = node.type == LayerType::Slice ? node.in(SliceInput::kStarts).count() : Dim(rank);
    if (!count.known_below(kMaxRank + 1)) return std::nullopt;
    return identity_permutation(static_cast<int>(count.factor));
  }
  std::optional<Axes> axes = listed.ints();
  if (!axes) return std::nullopt;
  for (int64_t& axis : *axes) axis = Prepare::wrapped(axis, rank);
  return axes;
}

int carried_axis(const Node& node, size_t input, int axis) {
  if (is_elementwise_layer(node.type)) return axis + node.out().rank() - node.in(input).rank();
  switch (node.type) {
    case LayerType::Attention: return carried_by_attention(node, input, axis);
    case LayerType::Concat:
      return kept_if(axis != Prepare::wrapped(node.as<AxisParams>().axis, node.out().rank()), axis);
    case LayerType::Gather: return carried_by_gather(node, input, axis);
    case LayerType::GatherBlocks: return kept_if(input == GatherBlocksInput::kIndices, axis);
    case LayerType::GridSample: return kept_if(axis == 0, axis);
    case LayerType::IntegerMatMul:
    case LayerType::MatMul: return carried_by_matmul(node, input, axis);
    case LayerType::Recurrent: return carried_by_recurrent(input, axis);
    case LayerType::RoiPool: return kept_if(input != RoiPoolInput::kImage && axis == 0, axis);
    default: return input == kMainInput ? carried_from_main_input(node, axis) : kMixedAxis;
  }
}

}  // namespace sennet::importer
