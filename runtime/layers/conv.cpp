#include "layers/conv.h"

#include "layers/product.h"
#include "layers/rows.h"

// The Conv layer: its shape rule, and the choice among the ways to compute it. The layout of the weights settles that
// choice, but for panels, where a plain product and both direct convolutions give the same bits.
namespace sennet::runtime {
namespace {

void infer_conv(Infer& infer) {
  const auto params = infer.layer.as<ConvParams>();
  const int rank = static_cast<int>(params.window.rank);
  const Dims image = infer.in(ProductInput::kValues, rank + 2, rank + 2);
  const ConvWeights weights = infer_conv_weights(infer, params, params.planar_input ? image[1] : image.back());

  const int first_spatial_axis = params.planar_input ? 2 : 1;
  const WindowEdges edges = {.pads_with_zeros = params.pad_mode == PadMode::constant};
  Dims shape = {image[0]};
  for (int i = 0; i < rank; ++i) {
    shape.push_back(window_positions(infer, params.window, i, image[first_spatial_axis + i], weights.taps[i], edges));
  }
  shape.push_back(weights.outputs);
  infer.set_with_program(shape);
}

void prepare_conv(Prepare& prepare) {
  const auto params = prepare.layer.as<ConvParams>();
  const Sliding geometry = conv_geometry(prepare, params);
  const bool is_depthwise = params.layout == WeightLayout::depthwise;
  const int64_t groups = is_depthwise ? geometry.channels : prepare.in(ProductInput::kWeights)[0];
  prepare.multiply_adds = capped_product({prepare.out().count(), geometry.taps(), geometry.channels / groups});

  if (is_depthwise) {
    prepare_depthwise_conv(prepare, geometry);
  } else if (is_winograd_layout(params.layout)) {
    prepare_winograd_conv(prepare, params, geometry);
  } else if (is_dense_over_pixels(params, groups, geometry.taps())) {
    prepare_panel_product(prepare, params.sum_block);
  } else if (params.across_pixels) {
    prepare_conv_across_pixels(prepare, params, geometry);
  } else {
    prepare_direct_conv(prepare, params, geometry);
  }
}

void needs_of_conv(Needs& needs) {
  const auto params = needs.layer.as<ConvParams>();
  if (params.layout == WeightLayout::depthwise) {
    needs.add(Kernel::depthwise);
    return;
  }
  needs.add_gemm();
  if (is_winograd_layout(params.layout)) {
    needs.add(Kernel::winograd_input);
    needs.add(Kernel::winograd_output);
  }
  if (params.transforms_in_run) needs.add(Kernel::winograd_weights);
  if (params.across_pixels) needs.add(Kernel::gemm_across_rows);
}

bool rows_of_conv(const Prepare& prepare, RowRule& rule) {
  const auto params = prepare.layer.as<ConvParams>();
  rule.in_axis = params.planar_input ? 2 : 1;
  // Winograd's squares must keep their place in the image.
  if (is_winograd_layout(params.layout)) rule.step = winograd_shape(params.layout).m * params.window.axes[0].dilation;
  return rows_of_window(params.window, conv_geometry(prepare, params), params.pad_mode, rule);
}

}  // namespace

bool is_dense_over_pixels(const ConvParams& params, int64_t groups, Dim taps) {
  if (params.layout != WeightLayout::panels || params.planar_input || groups != 1 || taps != 1) return false;
  const Window& window = params.window;
  return std::all_of(window.axes, window.axes + window.rank, [&](const WindowAxis& axis) {
    // Automatic padding overrides the given amounts, and a single tap needs none.
    const bool pads = window.auto_pad == AutoPad::none && (axis.before > 0 || axis.after > 0);
    return axis.stride == 1 && !pads;
  });
}

const LayerDef kConvLayer = {
    .inputs = {kFloat, kPackedWeights, kFloat},
    .outputs = {kFloat},
    .traits = kHasProgram | kReadsPitched | kWritesPitched,
    .check = check_conv,
    .infer = infer_conv,
    .prepare = prepare_conv,
    .needs = needs_of_conv,
    .rows = rows_of_conv,
};

}  // namespace sennet::runtime
