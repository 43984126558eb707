#include "layers/conv.h"
#include "layers/product.h"

// What Conv and ConvTranspose share. Their parameters hold neither taps nor groups nor channels: those are read from
// the shape of the packed weights, which WeightLayout describes.
namespace sennet::runtime {
namespace {

/// In panels, the taps follow the groups and the panels.
constexpr int kFirstTapAxisOfPanels = 2;
/// A tile holds all the squares that a dilation interleaves, so this bounds its work.
constexpr int64_t kMostWinogradDilation = 24;

Dims infer_taps(Infer& infer, const Dims& packed, int first_axis, int rank) {
  const Dims taps = Dims().append(packed, first_axis, first_axis + rank);
  // Weights without elements could claim any number of taps, and work that nothing counts.
  infer.require(taps.product() != 0, "the kernel is empty");
  return taps;
}

}  // namespace

bool suits_winograd(const Window& window) {
  const WindowAxis& y = window.axes[0];
  const WindowAxis& x = window.axes[1];
  if (window.rank != 2 || y.stride != 1 || x.stride != 1) return false;
  return y.dilation == x.dilation && x.dilation <= kMostWinogradDilation;
}

bool check_conv(const Layer& layer) {
  const auto params = layer.as<ConvParams>();
  if (!check_window(params.window)) return false;
  if (!up_to(params.layout, WeightLayout::winograd2_of_5x5) || !up_to(params.pad_mode, PadMode::wrap)) return false;
  if (params.transforms_in_run && !is_winograd_layout(params.layout)) return false;
  if (!is_sum_block(params.sum_block) || (params.sum_block && params.across_pixels)) return false;
  if (params.layout == WeightLayout::panels) return true;
  if (params.planar_input || params.across_pixels || params.sum_block) return false;
  if (params.layout == WeightLayout::depthwise) return params.pad_mode == PadMode::constant;
  return suits_winograd(params.window);
}

ConvWeights infer_conv_weights(Infer& infer, const ConvParams& params, Dim channels) {
  const int rank = static_cast<int>(params.window.rank);
  const DataType type = infer.type(ProductInput::kWeights);
  infer.require(reads_panels(params) || type == DataType::float32, "only panels may hold {}", type);
  infer.require(!params.sum_block || type == DataType::float32, "{} weights are not summed in blocks", type);
  infer.require(channels != 0, "the input has no channels");

  if (params.layout == WeightLayout::depthwise) {
    const Dims packed = infer.in(ProductInput::kWeights, rank + 1, rank + 1);
    infer.same(infer.in(ProductInput::kBias), {packed.back()}, "the bias");
    const Dims taps = infer_taps(infer, packed, 0, rank);
    return {taps, infer.same(channels, packed.back(), "input channels")};
  }

  const Dims packed = infer.in(ProductInput::kWeights, rank + 4, rank + 4);
  const Dim outputs = infer_panel_outputs(infer, packed, channels);
  if (params.layout == WeightLayout::panels) return {infer_taps(infer, packed, kFirstTapAxisOfPanels, rank), outputs};

  // Once transformed, Winograd's weights have positions where others have taps.
  const WinogradShape winograd = winograd_shape(params.layout);
  const int side = params.transforms_in_run ? winograd.taps : winograd.side;
  infer.same({packed[0], packed[2], packed[3]}, {1, side, side}, "Winograd's groups and positions");
  return {{winograd.taps, winograd.taps}, outputs};
}

Sliding conv_geometry(const Prepare& prepare, const ConvParams& params) {
  const WinogradShape winograd = winograd_shape(params.layout);
  const int64_t winograd_taps[] = {winograd.taps, winograd.taps};
  const int64_t* taps = prepare.in(ProductInput::kWeights).begin();
  if (params.layout == WeightLayout::panels) {
    taps += kFirstTapAxisOfPanels;
  } else if (is_winograd_layout(params.layout)) {
    taps = winograd_taps;
  }
  return {prepare, params.window, taps, params.planar_input != 0};
}

}  // namespace sennet::runtime
