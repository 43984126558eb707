#include "layers/copy.h"
#include "layers/rows.h"
#include "layers/walk.h"

// Transpose, DepthToSpace, Concat and Expand. Each is one strided copy for each input, so all that a layer does here is
// work out the strides. For the same reason, all of them take rows with a pitch, on both sides.
namespace sennet::runtime {
namespace {

/// The side of DepthToSpace's block, in pixels, whose area still fits on an axis.
constexpr int64_t kLargestSpaceBlock = 1 << 15;

/// `from_strides` says how far the first input moves for a step along each axis of the output.
void copy_to_output(Prepare& prepare, const Shape& from_strides) {
  const Operand& out = prepare.output();
  copy_strided(prepare, out.shape, element_size(out.type), {kFirstInput, from_strides},
               {kFirstOutput, strides_of(out)});
}

bool check_transpose(const Layer& layer) { return is_permutation(layer.params); }

void infer_transpose(Infer& infer) {
  const auto rank = static_cast<int>(infer.layer.params.size());
  const Dims values = infer.in(kOnlyInput, rank, rank);
  Dims shape;
  for (const int64_t axis : infer.layer.params) shape.push_back(values[axis]);
  infer.set(0, shape);
}

void prepare_transpose(Prepare& prepare) {
  const Shape own = strides_of(prepare.input(kOnlyInput));
  Shape strides;
  for (const int64_t axis : prepare.layer.params) strides.push_back(own[static_cast<int>(axis)]);
  copy_to_output(prepare, strides);
}

bool check_depth_to_space(const Layer& layer) {
  return in_range(layer.as<DepthToSpaceParams>().block, 1, kLargestSpaceBlock);
}

void infer_depth_to_space(Infer& infer) {
  const auto params = infer.layer.as<DepthToSpaceParams>();
  const Dims image = infer.in(kOnlyInput, 4, 4);
  const int64_t area = params.block * params.block;
  const Dim batch = image[0];
  const Dim channels = image.back() / area;
  const Dim height = image[1] * params.block;
  const Dim width = image[2] * params.block;
  infer.same(image.back(), channels * area, "channels, a multiple of the block's area");
  infer.set(0, params.planar_output ? Dims{batch, channels, height, width} : Dims{batch, height, width, channels});
}

/// One axis of a strided copy.
struct CopyAxis {
  int64_t size;
  int64_t from_stride;
  int64_t to_stride;
};

void copy_along(Prepare& prepare, std::initializer_list<CopyAxis> axes) {
  Shape shape;
  Strided from = {.place = kFirstInput};
  Strided to = {.place = kFirstOutput};
  for (const CopyAxis& axis : axes) {
    shape.push_back(axis.size);
    from.strides.push_back(axis.from_stride);
    to.strides.push_back(axis.to_stride);
  }
  copy_strided(prepare, shape, element_size(prepare.output().type), from, to);
}

/// The input's channels are three axes in one: the row in a block, the column in a block, and the output's channel.
void prepare_depth_to_space(Prepare& prepare) {
  const auto params = prepare.layer.as<DepthToSpaceParams>();
  const Shape& image = prepare.in(kOnlyInput);
  const Shape from = strides_of(prepare.input(kOnlyInput));
  const Shape to = strides_of(prepare.output());
  const int64_t side = params.block;
  const int64_t channels = image[3] / (side * side);

  const int64_t from_block_column = params.channel_major ? 1 : channels;
  const int64_t from_channel = params.channel_major ? side * side : 1;
  const int64_t to_row = params.planar_output ? to[2] : to[1];
  const int64_t to_column = params.planar_output ? 1 : to[2];
  const int64_t to_channel = params.planar_output ? to[1] : 1;

  const CopyAxis batch = {.size = image[0], .from_stride = from[0], .to_stride = to[0]};
  const CopyAxis row = {.size = image[1], .from_stride = from[1], .to_stride = to_row * side};
  const CopyAxis column = {.size = image[2], .from_stride = from[2], .to_stride = to_column * side};
  const CopyAxis block_row = {.size = side, .from_stride = from_block_column * side, .to_stride = to_row};
  const CopyAxis block_column = {.size = side, .from_stride = from_block_column, .to_stride = to_column};
  const CopyAxis channel = {.size = channels, .from_stride = from_channel, .to_stride = to_channel};
  if (params.planar_output) {
    copy_along(prepare, {batch, row, channel, block_row, column, block_column});
  } else {
    copy_along(prepare, {batch, row, block_row, column, block_column, channel});
  }
}

bool check_concat(const Layer& layer) { return std::count(layer.inputs.begin(), layer.inputs.end(), kAbsent) == 0; }

void infer_concat(Infer& infer) {
  constexpr int kFirstPart = 0;
  Dims shape = infer.in(kFirstPart);
  const int joined_axis = infer.axis(infer.layer.as<AxisParams>().axis, shape.rank());
  for (int input = kFirstPart + 1; input < static_cast<int>(infer.layer.inputs.size()); ++input) {
    const Dims part = infer.in(input, shape.rank(), shape.rank());
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (axis == joined_axis) {
        shape[axis] = shape[axis] + part[axis];
      } else {
        shape[axis] = infer.same(shape[axis], part[axis], "a size beside the joined axis");
      }
    }
  }
  infer.set(0, shape);
}

void prepare_concat(Prepare& prepare) {
  const int axis = Prepare::wrapped(prepare.layer.as<AxisParams>().axis, prepare.out().rank());
  Strided to = {kFirstOutput, strides_of(prepare.output())};
  for (size_t input = 0; input < prepare.layer.inputs.size(); ++input) {
    const Operand& part = prepare.input(static_cast<int>(input));
    // The planner may have had the part's own layer write it straight into the output.
    const bool is_in_place = part.part_of == prepare.layer.outputs[0] && part.part_index == input;
    if (!is_in_place) {
      copy_strided(prepare, part.shape, element_size(part.type), {{Place::input, input}, strides_of(part)}, to);
    }
    to.offset += part.shape[axis] * to.strides[axis];
  }
}

void infer_expand(Infer& infer) {
  Dims target;
  if (infer.list(ExpandInput::kShape, target)) infer.set(0, infer.broadcast(infer.in(ExpandInput::kValues), target));
}

void prepare_expand(Prepare& prepare) {
  copy_to_output(prepare, broadcast_strides(prepare.input(ExpandInput::kValues), prepare.out()));
}

}  // namespace

bool is_permutation(std::span<const int64_t> axes) {
  if (axes.size() > kMaxRank) return false;
  unsigned seen = 0;
  for (const int64_t axis : axes) {
    if (in_range(axis, 0, kMaxRank - 1)) seen |= 1u << axis;
  }
  return seen == (1u << axes.size()) - 1;
}

const LayerDef kTransposeLayer = {
    .inputs = {kWholeBytes},
    .outputs = {kLikeFirstInput},
    .traits = kReadsPitched | kWritesPitched,
    .check = check_transpose,
    .infer = infer_transpose,
    .prepare = prepare_transpose,
    .rows = rows_of_transpose,
};

const LayerDef kDepthToSpaceLayer = {
    .inputs = {kWholeBytes},
    .outputs = {kLikeFirstInput},
    .traits = kReadsPitched | kWritesPitched,
    .check = check_depth_to_space,
    .infer = infer_depth_to_space,
    .prepare = prepare_depth_to_space,
    .rows = rows_of_depth_to_space,
};

const LayerDef kConcatLayer = {
    .inputs = {kWholeBytes, repeated(if_given(kLikeFirstInput))},
    .outputs = {kLikeFirstInput},
    .traits = kReadsPitched | kWritesPitched,
    .check = check_concat,
    .infer = infer_concat,
    .prepare = prepare_concat,
    .rows = rows_of_concat,
};

const LayerDef kExpandLayer = {
    .inputs = {kWholeBytes, by_value(kInt64)},
    .outputs = {kLikeFirstInput},
    .traits = kReadsPitched | kWritesPitched,
    .infer = infer_expand,
    .prepare = prepare_expand,
};

}  // namespace sennet::runtime
