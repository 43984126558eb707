#include "layers/conv.h"
#include "layers/program.h"

// A convolution in which each channel has a filter of its own, so vector lanes go across channels and nothing is
// copied. Planes and rows of taps that lie in the padding are left out here, and the kernel minds the ends of a row.
namespace sennet::runtime {
namespace {

/// As many as share their loads in the kernel.
constexpr int64_t kDepthwiseRows = 4;

struct DepthwiseConv {
  Epilogue epilogue;

  void operator()(const Tile& tile, const Sliding& geometry, const PixelRun& run) const {
    const SlidingAxis& z = geometry.z;
    const SlidingAxis& y = geometry.y;
    const SlidingAxis& x = geometry.x;
    const SlidingAxis::Inside planes = z.taps_inside(run.z);
    const SlidingAxis::Inside rows = y.taps_inside(run.y);
    const int64_t row_weights = x.taps * geometry.channels;
    const int64_t plane_weights = y.taps * row_weights;

    // A window that lies wholly in the padding reads nothing, and must not point outside the tensors.
    const float* values = tile.in(ProductInput::kValues);
    const float* weights = tile.in(ProductInput::kWeights);
    if (planes.count > 0 && rows.count > 0) {
      const int64_t first_plane = z.origin(run.z) + planes.first * z.dilation;
      const int64_t first_row = y.origin(run.y) + rows.first * y.dilation;
      values += run.image * geometry.image_step + first_plane * z.step + first_row * y.step;
      weights += planes.first * plane_weights + rows.first * row_weights;
    }

    tile.kernels->depthwise({
        .pixels = run.count,
        .channels = geometry.channels,
        .x = values,
        .weights = weights,
        .planes = {.count = planes.count, .x_step = z.dilation * z.step, .weight_step = plane_weights},
        .rows = {.count = rows.count, .x_step = y.dilation * y.step, .weight_step = row_weights},
        .taps = x.taps,
        .tap_weight_step = geometry.channels,
        .first_column = x.origin(run.x),
        .stride = x.stride,
        .dilation = x.dilation,
        .width = x.in,
        .column_step = x.step,
        .bias = tile.in(ProductInput::kBias),
        .finish = epilogue.finish(tile, run.index, 0),
        .out = epilogue.out(tile, run.index, 0),
        .out_stride = epilogue.out_stride(),
        .lines = run.rows,
        .line_x_step = y.stride * y.step,
        .line_out_step = x.out * epilogue.out_stride(),
    });
    epilogue.apply(tile, run.index, 0, run.rows * run.count, geometry.channels);
  }
};

}  // namespace

void prepare_depthwise_conv(Prepare& prepare, const Sliding& geometry) {
  const DepthwiseConv conv = {Epilogue(prepare, Epilogue::kClamp)};
  // A tap counts twice, since it shares its loads with fewer sums than in a matrix product.
  const int64_t element_work = 2 * geometry.taps() + kElementWork + conv.epilogue.work();
  geometry.for_each_run(prepare, capped_product({geometry.channels, element_work}), conv, kDepthwiseRows);
}

}  // namespace sennet::runtime
