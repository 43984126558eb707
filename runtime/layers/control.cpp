#include "layers/copy.h"

// The executor carries out the markers themselves. Here are their rules, and the layers that fill variables.
namespace sennet::runtime {
namespace {

void infer_marker(Infer& c) {
  for (int i = 0; i < static_cast<int>(c.layer.inputs.size()); ++i) {
    if (c.layer.has_input(i)) c.scalar(i);
  }
  c.set(0, {});
}

void infer_stack(Infer& c) {
  c.scalar(1);
  c.set(0, Dims{max(c.scalar(2), 0)}.append(c.in(0)));
}

void prepare_stack(Prepare& c) {
  const int64_t bytes = c.in(0).count() * element_size(c.output().type);
  c.ranges(
      bytes, kElementWork / 4,
      [bytes, count = c.out()[0]](const Tile& t, int64_t begin, int64_t end) {
        const int64_t index = *t.in<int64_t>(1);
        if (!in_range(index, 0, count - 1)) return t.fail("iteration {} lies beyond a stack of {}", index, count);
        std::memmove(t.out<std::byte>() + index * bytes + begin, t.in<std::byte>(0) + begin, end - begin);
      },
      kAlignment);
}

void infer_fail(Infer& c) {
  const std::string_view text(static_cast<const char*>(c.data(0)), byte_size(c.type(0), c.in(0).to_shape().count()));
  c.require(false, "{}", text);
}

constexpr LayerDef kBareMarker = {
    .traits = kControl,
    .infer = infer_marker,
};

}  // namespace

const LayerDef kIfLayer = {
    .inputs = {kBool},
    .traits = kControl,
    .infer = infer_marker,
};

const LayerDef kElseLayer = kBareMarker;
const LayerDef kEndIfLayer = kBareMarker;
const LayerDef kLoopLayer = {
    .inputs = {if_given(kInt64), if_given(kBool)},
    .outputs = {kInt64},
    .traits = kControl,
    .infer = infer_marker,
};

const LayerDef kEndLoopLayer = kBareMarker;
const LayerDef kAssignLayer = {
    .inputs = {kAnyType},
    .outputs = {kLikeFirstInput},
    .traits = kAssigns,
    .check = [](const Layer& layer) { return up_to(layer.as<AssignParams>().role, AssignParams::empty_stack); },
    .infer = infer_same_shape,
    .prepare = copy_bytes,
};

const LayerDef kStackLayer = {
    .inputs = {kWholeBytes, kInt64, by_value(kInt64)},
    .outputs = {kLikeFirstInput},
    .traits = kAssigns,
    .infer = infer_stack,
    .prepare = prepare_stack,
};

const LayerDef kFailLayer = {
    .inputs = {by_value(kWholeBytes)},
    .traits = kImpure,
    .infer = infer_fail,
};

}  // namespace sennet::runtime
