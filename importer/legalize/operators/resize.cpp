#include "legalize/legalizer.h"

// Resize and its predecessor Upsample, which are both the Resize layer. The lists of choices here are in the order of
// the enums of ResizeParams.
namespace sennet::importer {
namespace {

/// An empty tensor is how opset 11 leaves an input out.
Expr given(Call& call, int input) {
  return call.optional(input).count() == 0 ? call.graph.absent() : call.optional(input);
}

void add_resize(Call& call, const ResizeParams& params, Expr axes, Expr scales, Expr sizes, Expr region) {
  Expr x = call.in(kFirstInput);
  const bool interpolates_integers = params.filter != ResizeParams::nearest && x.type() != DataType::float32;
  if (interpolates_integers) x = to_float(x);
  Expr y = call.graph.add({LayerType::Resize, {x, axes, scales, sizes, region}, numbers(params)});
  if (interpolates_integers && type_bits(call.declared(kFirstInput)) == 8) {
    // A cubic filter overshoots, and the cast to 8 bits would wrap around.
    const double low = is_signed_integer(call.declared(kFirstInput)) ? -128 : 0;
    y = apply(Op::clamp, y, low, low + 255);
  }
  call.out_as(interpolates_integers ? apply(Op::round, y) : y, call.declared(kFirstInput));
}

/// Upsample, and Resize at opset 10.
void upsample(Call& call) {
  enum : uint8_t { kValues, kScales };
  const int mode = call.choice("mode", {"nearest", "linear", "bilinear", "trilinear"});
  std::vector<float> listed = call.reals("scales");
  if (call.has_attribute("height_scale")) {
    listed = {1, 1, static_cast<float>(call.real("height_scale")), static_cast<float>(call.real("width_scale"))};
  }
  const Expr none = call.graph.absent();
  const Expr scales =
      listed.empty() ? call.in(kScales)
                     : call.graph.constant({listed.data(), {static_cast<int64_t>(listed.size())}}, DataType::float32);
  const ResizeParams params = {
      .filter = mode == 0 ? ResizeParams::nearest : ResizeParams::linear,
      .mapping = ResizeParams::asymmetric,
      .rounding = ResizeParams::floor_unless_shrinking,
  };
  add_resize(call, params, none, scales, none, none);
}

ResizeParams read_resize_params(Call& call) {
  return {
      .filter = static_cast<ResizeParams::Filter>(call.choice("mode", {"nearest", "linear", "cubic"})),
      .mapping = static_cast<ResizeParams::Mapping>(
          call.choice("coordinate_transformation_mode",
                      {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric",
                       "tf_half_pixel_for_nn", "tf_crop_and_resize"})),
      .rounding = static_cast<ResizeParams::Rounding>(
          call.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})),
      .aspect = static_cast<ResizeParams::Aspect>(
          call.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"})),
      .antialias = call.flag("antialias"),
      .excludes_outside = call.flag("exclude_outside"),
      .cubic_a = call.real("cubic_coeff_a", -0.75),
      .outside_value = call.real("extrapolation_value", 0),
  };
}

void resize(Call& call) {
  enum : uint8_t { kValues, kRegion, kScales, kSizes };
  if (call.opset < 11 && call.input_count() == 2) {
    upsample(call);
    return;
  }
  const ResizeParams params = read_resize_params(call);
  const Expr axes = call.has_attribute("axes") ? call.graph.ints(call.ints("axes")) : call.graph.absent();
  Expr sizes = to_int64(given(call, kSizes));
  // A batch of 1 that the exporter wrote into the sizes follows the input, once it has been freed.
  const std::vector<Dim>& wanted = sizes.value().elements;
  if (!wanted.empty() && wanted[0] == 1 && !axes && call.legalizer.freed_batch == call.in(kValues).size(0)) {
    sizes = list(call.graph, {shape_of(call.in(kValues), 0, 1), slice(sizes, 0, 1, kToTheEnd)});
  }
  add_resize(call, params, axes, given(call, kScales), sizes,
             params.mapping == ResizeParams::tf_crop_and_resize ? given(call, kRegion) : call.graph.absent());
}

constexpr OperatorDef kOperators[] = {
    {"Resize", 10, resize, "Interpolated integers are computed in float32 and rounded to nearest."},
    {"Upsample", 1, upsample},
};

}  // namespace

std::span<const OperatorDef> resize_operators() { return kOperators; }

}  // namespace sennet::importer
