#include "layers/conv.h"
#include "layers/copy.h"
#include "layers/product.h"

// ConvTranspose spreads each input pixel over a window of outputs. It is computed from the outputs' side: each run of
// output pixels starts from the bias and adds one matrix product for every tap that reaches it, so tiles never write
// the same pixel. Here a SlidingAxis's `before` is what is cropped from the output.
namespace sennet::runtime {
namespace {

using kernels::kPanel;

/// Pixels that a run is taken to have at most, when the work of looking at every tap is shared among them.
constexpr int64_t kPixelsPerTapSearch = 64;

bool check_conv_transpose(const Layer& layer) {
  const auto params = layer.as<ConvParams>();
  const auto is_size = [](int64_t size) { return in_range(size, 0, kMaxSize); };
  return check_conv(layer) && !is_winograd_layout(params.layout) && !params.planar_input && !params.across_pixels &&
         !params.sum_block &&
         std::all_of(std::begin(params.output_padding), std::end(params.output_padding), is_size) &&
         std::all_of(std::begin(params.output_size), std::end(params.output_size), is_size);
}

Dim uncropped_size(const ConvParams& params, int axis, Dim size, Dim taps) {
  const WindowAxis& along = params.window.axes[axis];
  return (size - 1) * along.stride + (taps - 1) * along.dilation + (1 + params.output_padding[axis]);
}

Dim transposed_size(const ConvParams& params, int axis, Dim size, Dim taps) {
  const WindowAxis& along = params.window.axes[axis];
  if (params.output_size[axis] != 0) return params.output_size[axis];
  if (params.window.auto_pad != AutoPad::none) return size * along.stride;
  return uncropped_size(params, axis, size, taps) - (along.before + along.after);
}

void infer_conv_transpose(Infer& infer) {
  const auto params = infer.layer.as<ConvParams>();
  const int rank = static_cast<int>(params.window.rank);
  Dims shape = infer.in(ProductInput::kValues, rank + 2, rank + 2);
  const ConvWeights weights = infer_conv_weights(infer, params, shape.back());
  for (int i = 0; i < rank; ++i) shape[1 + i] = transposed_size(params, i, shape[1 + i], weights.taps[i]);
  shape.back() = weights.outputs;
  infer.set_with_program(shape);
}

/// The input position that reaches `output` through `tap`, or -1.
int64_t input_reaching(const SlidingAxis& axis, int64_t output, int64_t tap) {
  const int64_t spread = output + axis.before - tap * axis.dilation;
  const bool exists = spread >= 0 && spread % axis.stride == 0 && spread / axis.stride < axis.in;
  return exists ? spread / axis.stride : -1;
}

/// How many inputs lie before that position, once they are spread a stride apart.
int64_t inputs_before(const SlidingAxis& axis, int64_t position) {
  return std::min(divide_up(std::max<int64_t>(position, 0), axis.stride), axis.in);
}

struct TransposedConv {
  Epilogue epilogue;
  PackedWeights weights;
  int64_t outputs;
  /// 0 for depthwise weights.
  int64_t groups;

  /// Adds what `count` adjacent input pixels give through one tap.
  void add_tap(const Tile& tile, const Sliding& geometry, int64_t tap, const float* pixels, int64_t count,
               Mapper::Rows out) const {
    if (groups == 0) {
      const Mapper map = {*tile.kernels, count, outputs};
      map(out, Op::mul_add, {pixels, geometry.x.step}, {tile.in(ProductInput::kWeights) + tap * outputs, 0}, out);
      return;
    }
    const int64_t depth = geometry.channels / groups;
    const int64_t columns = outputs / groups;
    for (int64_t group = 0; group < groups; ++group) {
      tile.kernels->gemm({
          .rows = count,
          .columns = columns,
          .depth = depth,
          .a = pixels + group * depth,
          .row_step = geometry.x.step,
          .weights = weights.at(tile, (group * round_up(columns, kPanel) * geometry.taps() + tap * kPanel) * depth),
          .panel_stride = geometry.taps() * depth * kPanel,
          .resumes = true,
          .out = out.data + group * columns,
          .out_stride = out.stride,
          .weight_type = weights.type,
      });
    }
  }

  void operator()(const Tile& tile, const Sliding& geometry, const PixelRun& run) const {
    const SlidingAxis& x = geometry.x;
    float* out = epilogue.out(tile, run.index, 0);
    const int64_t out_stride = epilogue.out_stride();
    copy_floats(tile, run.count, outputs, tile.in(ProductInput::kBias), {0, 1}, out, out_stride);

    for (int64_t tap_row = 0; tap_row < geometry.z.taps * geometry.y.taps; ++tap_row) {
      const int64_t plane = input_reaching(geometry.z, run.z, tap_row / geometry.y.taps);
      const int64_t row = input_reaching(geometry.y, run.y, tap_row % geometry.y.taps);
      if (plane < 0 || row < 0) continue;
      const int64_t row_start = run.image * geometry.image_step + plane * geometry.z.step + row * geometry.y.step;
      for (int64_t tap = 0; tap < x.taps; ++tap) {
        // Input i of the row lands on pixel i * stride - shift of the run.
        const int64_t shift = run.x + x.before - tap * x.dilation;
        const int64_t first = inputs_before(x, shift);
        const int64_t count = inputs_before(x, shift + run.count) - first;
        if (count == 0) continue;
        const float* pixels = tile.in(ProductInput::kValues) + row_start + first * x.step;
        const Mapper::Rows reached = {out + (first * x.stride - shift) * out_stride, x.stride * out_stride};
        add_tap(tile, geometry, tap_row * x.taps + tap, pixels, count, reached);
      }
    }
    epilogue.apply(tile, run.index, 0, run.count, outputs);
  }
};

/// Where the output's size is given or automatic, the cropping follows from it.
Sliding transposed_geometry(const Prepare& prepare, const ConvParams& params) {
  Sliding geometry = conv_geometry(prepare, params);
  for (int i = 0; i < params.window.rank; ++i) {
    if (params.output_size[i] == 0 && params.window.auto_pad == AutoPad::none) continue;
    SlidingAxis& axis = geometry.axis_of(params.window, i);
    const int64_t cropped = std::max<int64_t>(uncropped_size(params, i, axis.in, axis.taps).factor - axis.out, 0);
    axis.before = padding_before(params.window.auto_pad, cropped);
  }
  return geometry;
}

void prepare_conv_transpose(Prepare& prepare) {
  const auto params = prepare.layer.as<ConvParams>();
  const Sliding geometry = transposed_geometry(prepare, params);
  const bool is_depthwise = params.layout == WeightLayout::depthwise;
  const TransposedConv conv = {
      .epilogue = Epilogue(prepare, Epilogue::kNothing),
      .weights = PackedWeights(prepare),
      .outputs = prepare.in(ProductInput::kBias)[0],
      .groups = is_depthwise ? 0 : prepare.in(ProductInput::kWeights)[0],
  };
  const SlidingAxis& z = geometry.z;
  const SlidingAxis& y = geometry.y;
  const SlidingAxis& x = geometry.x;
  const int64_t depth = is_depthwise ? 1 : geometry.channels / conv.groups;
  prepare.multiply_adds = capped_product({geometry.images, z.in, y.in, x.in, geometry.taps(), depth, conv.outputs});

  // One tap in each stride reaches a pixel, but a run also looks at the taps that miss it.
  const int64_t reaching_taps = divide_up(z.taps, z.stride) * divide_up(y.taps, y.stride) * divide_up(x.taps, x.stride);
  const int64_t sum_work = capped_product(
      {round_up(conv.outputs, kCountedVectorFloats), reaching_taps, depth + kElementWork + conv.epilogue.work()});
  const int64_t search_work = capped_product({geometry.taps(), kScalarWork}) / std::min(x.out, kPixelsPerTapSearch);
  geometry.for_each_run(prepare, sum_work + search_work, conv);
}

void needs_of_conv_transpose(Needs& needs) {
  needs.add_gemm();
  needs.add({Op::mul_add});
}

}  // namespace

const LayerDef kConvTransposeLayer = {
    .inputs = {kFloat, kPackedWeights, kFloat},
    .outputs = {kFloat},
    .traits = kHasProgram | kReadsPitched | kWritesPitched,
    .check = check_conv_transpose,
    .infer = infer_conv_transpose,
    .prepare = prepare_conv_transpose,
    .needs = needs_of_conv_transpose,
};

}  // namespace sennet::runtime
