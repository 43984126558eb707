#include "layers/copy.h"
#include "layers/walk.h"

// Layers that are one strided copy for each input.
namespace sennet::runtime {
namespace {

constexpr uint32_t kPitched = kReadsPitched | kWritesPitched;

void copy_to_output(Prepare& c, const Shape& from_strides) {
  copy_strided(c, c.out(), element_size(c.output().type), {kFirstInput, from_strides},
               {kFirstOutput, strides_of(c.output())});
}

void infer_transpose(Infer& c) {
  const auto rank = static_cast<int>(c.layer.params.size());
  const Dims x = c.in(0, rank, rank);
  Dims shape;
  for (const int64_t axis : c.layer.params) shape.push_back(x[axis]);
  c.set(0, shape);
}

void prepare_transpose(Prepare& c) {
  const Shape own = strides_of(c.input(0));
  Shape strides;
  for (const int64_t axis : c.layer.params) strides.push_back(own[static_cast<int>(axis)]);
  copy_to_output(c, strides);
}

void infer_depth_to_space(Infer& c) {
  const auto p = c.layer.as<DepthToSpaceParams>();
  const Dims x = c.in(0, 4, 4);
  const Dim channels = x[3] / (p.block * p.block), height = x[1] * p.block, width = x[2] * p.block;
  c.same(x[3], channels * (p.block * p.block), "channels, a multiple of the block's area");
  c.set(0, p.planar_output ? Dims{x[0], channels, height, width} : Dims{x[0], height, width, channels});
}

void prepare_depth_to_space(Prepare& c) {
  const auto p = c.layer.as<DepthToSpaceParams>();
  const Shape x = c.in(0), from = strides_of(c.input(0)), to = strides_of(c.output());
  const int64_t b = p.block, channels = x[3] / (b * b);
  const int64_t from_x = p.channel_major ? 1 : channels, from_channel = p.channel_major ? b * b : 1;
  const int64_t size = element_size(c.output().type);
  if (!p.planar_output) {
    return copy_strided(c, {x[0], x[1], b, x[2], b, channels}, size,
                        {kFirstInput, {from[0], from[1], from_x * b, from[2], from_x, from_channel}},
                        {kFirstOutput, {to[0], to[1] * b, to[1], to[2] * b, to[2], 1}});
  }
  copy_strided(c, {x[0], x[1], channels, b, x[2], b}, size,
               {kFirstInput, {from[0], from[1], from_channel, from_x * b, from[2], from_x}},
               {kFirstOutput, {to[0], to[2] * b, to[1], to[2], b, 1}});
}

void infer_concat(Infer& c) {
  Dims shape = c.in(0);
  const int axis = c.axis(c.layer.as<AxisParams>().axis, shape.rank());
  for (int i = 1; i < static_cast<int>(c.layer.inputs.size()); ++i) {
    const Dims part = c.in(i, shape.rank(), shape.rank());
    for (int a = 0; a < shape.rank(); ++a) {
      shape[a] = a == axis ? shape[a] + part[a] : c.same(shape[a], part[a], "a size beside the joined axis");
    }
  }
  c.set(0, shape);
}

void prepare_concat(Prepare& c) {
  const int axis = Prepare::wrapped(c.layer.as<AxisParams>().axis, c.out().rank());
  Strided to = {kFirstOutput, strides_of(c.output())};
  for (size_t i = 0; i < c.layer.inputs.size(); ++i) {
    const Operand& part = c.input(static_cast<int>(i));
    if (part.part_of != c.layer.outputs[0] || part.part_index != i) {
      copy_strided(c, part.shape, element_size(part.type), {{Place::input, i}, strides_of(part)}, to);
    }
    to.offset += part.shape[axis] * to.strides[axis];
  }
}

void infer_expand(Infer& c) {
  Dims target;
  if (c.list(1, target)) c.set(0, c.broadcast(c.in(0), target));
}

}  // namespace

bool is_permutation(std::span<const int64_t> axes) {
  if (axes.size() > kMaxRank) return false;
  unsigned seen = 0;
  for (const int64_t axis : axes) seen |= in_range(axis, 0, kMaxRank - 1) ? 1u << axis : 0;
  return seen + 1 == 1u << axes.size();
}

const LayerDef kTransposeLayer = {
    .inputs = {kWholeBytes},
    .outputs = {kLikeFirstInput},
    .traits = kPitched,
    .check = [](const Layer& layer) { return is_permutation(layer.params); },
    .infer = infer_transpose,
    .prepare = prepare_transpose,
};

const LayerDef kDepthToSpaceLayer = {
    .inputs = {kWholeBytes},
    .outputs = {kLikeFirstInput},
    .traits = kPitched,
    .check = [](const Layer& layer) { return in_range(layer.as<DepthToSpaceParams>().block, 1, 1 << 15); },
    .infer = infer_depth_to_space,
    .prepare = prepare_depth_to_space,
};

const LayerDef kConcatLayer = {
    .inputs = {kWholeBytes, repeated(if_given(kLikeFirstInput))},
    .outputs = {kLikeFirstInput},
    .traits = kPitched,
    .check = [](const Layer& layer) { return std::count(layer.inputs.begin(), layer.inputs.end(), kAbsent) == 0; },
    .infer = infer_concat,
    .prepare = prepare_concat,
};

const LayerDef kExpandLayer = {
    .inputs = {kWholeBytes, by_value(kInt64)},
    .outputs = {kLikeFirstInput},
    .traits = kPitched,
    .infer = infer_expand,
    .prepare = [](Prepare& c) { copy_to_output(c, broadcast_strides(c.input(0), c.out())); },
};

}  // namespace sennet::runtime
