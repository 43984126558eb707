#include "layers/conv.h"

#include "layers/dense.h"
#include "layers/program.h"

namespace sennet::runtime {
namespace {

bool is_winograd(WeightLayout layout) { return winograd_shape(layout).m != 0; }

void infer_conv(Infer& c) {
  const auto p = c.layer.as<ConvParams>();
  const int rank = static_cast<int>(p.window.rank);
  const Dims x = c.in(0, rank + 2, rank + 2);
  const ConvWeights weights = infer_conv_weights(c, p, p.planar_input ? x[1] : x.back());
  Dims shape = {x[0]};
  for (int i = 0; i < rank; ++i) {
    shape.push_back(window_positions(c, p.window, i, x[i + (p.planar_input ? 2 : 1)], weights.taps[i]));
  }
  shape.push_back(weights.outputs);
  c.set_with_program(shape);
}

void prepare_conv(Prepare& c) {
  const auto p = c.layer.as<ConvParams>();
  const Sliding g = conv_geometry(c, p);
  const int64_t groups = p.layout == WeightLayout::depthwise ? g.channels : c.in(1)[0];
  c.multiply_adds = capped_product({c.out().count(), g.taps(), g.channels / groups});
  if (p.layout == WeightLayout::depthwise) return prepare_depthwise_conv(c, p);
  if (is_winograd(p.layout)) return prepare_winograd_conv(c, p);
  const auto is_pointwise = [](const SlidingAxis& a) { return a.taps == 1 && a.stride == 1 && !a.pads(); };
  const bool is_dense = groups == 1 && !p.planar_input && is_pointwise(g.z) && is_pointwise(g.y) && is_pointwise(g.x);
  is_dense ? prepare_dense(c) : prepare_direct_conv(c, p);
}

}  // namespace

bool check_conv(const Layer& layer) {
  const auto p = layer.as<ConvParams>();
  if (!check_window(p.window) || !up_to(p.layout, WeightLayout::winograd2_of_5x5) || !up_to(p.pad_mode, PadMode::wrap))
    return false;
  if (p.planar_input && p.layout != WeightLayout::panels) return false;
  if (p.layout == WeightLayout::depthwise) return p.pad_mode == PadMode::constant;
  const auto is_plain = [](const WindowAxis& a) { return a.stride == 1 && a.dilation == 1; };
  return !is_winograd(p.layout) || (p.window.rank == 2 && is_plain(p.window.axes[0]) && is_plain(p.window.axes[1]));
}

ConvWeights infer_conv_weights(Infer& c, const ConvParams& p, Dim channels) {
  const int rank = static_cast<int>(p.window.rank);
  c.require(p.layout == WeightLayout::panels || c.type(1) == DataType::float32, "only panels may hold {}", c.type(1));
  c.require(channels != 0, "the input has no channels");
  // Weights without elements could claim any number of taps, and work that nothing counts.
  const auto taps_from = [&](const Dims& packed, int first) {
    const Dims taps = Dims().append(packed, first, first + rank);
    c.require(taps.product() != 0, "the kernel is empty");
    return taps;
  };
  if (p.layout == WeightLayout::depthwise) {
    const Dims packed = c.in(1, rank + 1, rank + 1);
    c.same(c.in(2), {packed.back()}, "the bias");
    return {taps_from(packed, 0), c.same(channels, packed.back(), "input channels")};
  }
  const Dims packed = c.in(1, rank + 4, rank + 4);
  const Dim outputs = infer_panel_outputs(c, packed, channels);
  if (!is_winograd(p.layout)) return {taps_from(packed, 2), outputs};
  const auto [m, taps, side] = winograd_shape(p.layout);
  c.same({packed[0], packed[2], packed[3]}, {1, side, side}, "Winograd's groups and positions");
  return {{taps, taps}, outputs};
}

Sliding conv_geometry(const Prepare& c, const ConvParams& p) {
  const int64_t winograd_taps[] = {winograd_shape(p.layout).taps, winograd_shape(p.layout).taps};
  const int64_t* taps =
      is_winograd(p.layout) ? winograd_taps : c.in(1).begin() + (p.layout == WeightLayout::panels ? 2 : 0);
  return {c, p.window, taps, p.planar_input != 0};
}

void prepare_depthwise_conv(Prepare& c, const ConvParams& p) {
  const Epilogue epilogue(c, Epilogue::kClamp);
  const Sliding geometry = conv_geometry(c, p);
  const int64_t pixel_work = capped_product({geometry.channels, 2 * geometry.taps() + kElementWork + epilogue.work()});
  geometry.for_each_run(c, pixel_work, [epilogue](const Tile& t, const Sliding& g, const PixelRun& run) {
    const SlidingAxis::Inside planes = g.z.taps_inside(run.z), rows = g.y.taps_inside(run.y);
    const int64_t row_weights = g.x.taps * g.channels, plane_weights = g.y.taps * row_weights;
    const int64_t z = g.z.origin(run.z) + planes.first * g.z.dilation,
                  y = g.y.origin(run.y) + rows.first * g.y.dilation;
    const bool any = planes.count > 0 && rows.count > 0;
    t.kernels->depthwise({
        .pixels = run.count,
        .channels = g.channels,
        .x = t.in(0) + (any ? run.image * g.image_step + z * g.z.step + y * g.y.step : 0),
        .weights = t.in(1) + (any ? planes.first * plane_weights + rows.first * row_weights : 0),
        .planes = {planes.count, g.z.dilation * g.z.step, plane_weights},
        .rows = {rows.count, g.y.dilation * g.y.step, row_weights},
        .taps = g.x.taps,
        .tap_weight_step = g.channels,
        .first_column = g.x.origin(run.x),
        .stride = g.x.stride,
        .dilation = g.x.dilation,
        .width = g.x.in,
        .column_step = g.x.step,
        .bias = t.in(2),
        .finish = epilogue.finish(t, run.index, 0),
        .out = epilogue.out(t, run.index, 0),
        .out_stride = epilogue.out_stride(),
    });
    epilogue.apply(t, run.index, 0, run.count, g.channels);
  });
}

const LayerDef kConvLayer = {
    .inputs = {kFloat, kPackedWeights, kFloat},
    .outputs = {kFloat},
    .traits = kHasProgram | kReadsPitched | kWritesPitched,
    .check = check_conv,
    .infer = infer_conv,
    .prepare = prepare_conv,
};

}  // namespace sennet::runtime
