#include "layers/conv.h"
#include "layers/copy.h"
#include "layers/dense.h"
#include "layers/program.h"

// Each run of output pixels starts from the bias and adds one matrix product for every tap that reaches it, so tiles
// never write the same pixel.
namespace sennet::runtime {
namespace {

using kernels::kPanel;

bool check(const Layer& layer) {
  const auto p = layer.as<ConvParams>();
  const auto fits = [](int64_t size) { return in_range(size, 0, kMaxSize); };
  return check_conv(layer) && p.layout <= WeightLayout::depthwise && !p.planar_input &&
         std::all_of(p.output_padding, p.output_padding + 3, fits) &&
         std::all_of(p.output_size, p.output_size + 3, fits);
}

Dim uncropped_size(const ConvParams& p, int axis, Dim size, Dim taps) {
  const WindowAxis& a = p.window.axes[axis];
  return (size - 1) * a.stride + (taps - 1) * a.dilation + (1 + p.output_padding[axis]);
}

void infer(Infer& c) {
  const auto p = c.layer.as<ConvParams>();
  const int rank = static_cast<int>(p.window.rank);
  Dims shape = c.in(0, rank + 2, rank + 2);
  const ConvWeights weights = infer_conv_weights(c, p, shape.back());
  for (int i = 0; i < rank; ++i) {
    const WindowAxis& a = p.window.axes[i];
    Dim& size = shape[i + 1];
    size = p.output_size[i]                     ? p.output_size[i]
           : p.window.auto_pad != AutoPad::none ? size * a.stride
                                                : uncropped_size(p, i, size, weights.taps[i]) - (a.before + a.after);
  }
  shape.back() = weights.outputs;
  c.set_with_program(shape);
}

/// The input position that reaches `output` through `tap`, or -1.
int64_t source_of(const SlidingAxis& a, int64_t output, int64_t tap) {
  const int64_t at = output + a.before - tap * a.dilation;
  return at >= 0 && at % a.stride == 0 && at / a.stride < a.in ? at / a.stride : -1;
}

struct Transposed {
  Epilogue epilogue;
  PackedWeights weights;
  int64_t outputs;
  /// 0 for depthwise weights.
  int64_t groups;

  void add_tap(const Tile& t, const Sliding& g, int64_t tap, const float* x, int64_t count, Mapper::Rows out) const {
    if (groups == 0)
      return Mapper{*t.kernels, count, outputs}(out, Op::mul_add, {x, g.x.step}, {t.in(1) + tap * outputs, 0}, out);
    const int64_t depth = g.channels / groups, columns = outputs / groups;
    for (int64_t group = 0; group < groups; ++group) {
      t.kernels->gemm({
          .rows = count,
          .columns = columns,
          .depth = depth,
          .a = x + group * depth,
          .row_step = g.x.step,
          .weights = weights.at(t, (group * round_up(columns, kPanel) * g.taps() + tap * kPanel) * depth),
          .panel_stride = g.taps() * depth * kPanel,
          .resumes = true,
          .out = out.data + group * columns,
          .out_stride = out.stride,
          .weight_type = weights.type,
      });
    }
  }

  void operator()(const Tile& t, const Sliding& g, const PixelRun& run) const {
    float* out = epilogue.out(t, run.index, 0);
    const int64_t stride = epilogue.out_stride();
    copy_floats(t, run.count, outputs, t.in(2), {0, 1}, out, stride);
    for (int64_t row_tap = 0; row_tap < g.z.taps * g.y.taps; ++row_tap) {
      const int64_t z = source_of(g.z, run.z, row_tap / g.y.taps), y = source_of(g.y, run.y, row_tap % g.y.taps);
      for (int64_t tap = 0; z >= 0 && y >= 0 && tap < g.x.taps; ++tap) {
        // Input x lands on pixel x stride - shift of the run.
        const int64_t shift = run.x + g.x.before - tap * g.x.dilation;
        const auto inputs_before = [&](int64_t at) {
          return std::min(divide_up(std::max<int64_t>(at, 0), g.x.stride), g.x.in);
        };
        const int64_t first = inputs_before(shift), count = inputs_before(shift + run.count) - first;
        if (count == 0) continue;
        add_tap(t, g, row_tap * g.x.taps + tap,
                t.in(0) + run.image * g.image_step + z * g.z.step + y * g.y.step + first * g.x.step, count,
                {out + (first * g.x.stride - shift) * stride, g.x.stride * stride});
      }
    }
    epilogue.apply(t, run.index, 0, run.count, outputs);
  }
};

void prepare(Prepare& c) {
  const auto p = c.layer.as<ConvParams>();
  Sliding g = conv_geometry(c, p);
  SlidingAxis* all[] = {&g.z, &g.y, &g.x};
  for (int i = 0; i < p.window.rank; ++i) {
    if (!p.output_size[i] && p.window.auto_pad == AutoPad::none) continue;
    SlidingAxis& a = *all[3 - p.window.rank + i];
    const int64_t cropped = std::max<int64_t>(uncropped_size(p, i, a.in, a.taps).factor - a.out, 0);
    a.before = p.window.auto_pad == AutoPad::same_upper ? cropped / 2 : cropped - cropped / 2;
  }
  const bool depthwise = p.layout == WeightLayout::depthwise;
  const Transposed layer = {Epilogue(c, Epilogue::kNothing), PackedWeights(c), c.in(2)[0], depthwise ? 0 : c.in(1)[0]};
  const int64_t depth = depthwise ? 1 : g.channels / layer.groups;
  const int64_t taps =
      divide_up(g.z.taps, g.z.stride) * divide_up(g.y.taps, g.y.stride) * divide_up(g.x.taps, g.x.stride);
  c.multiply_adds = capped_product({g.images, g.z.in, g.y.in, g.x.in, g.taps(), depth, layer.outputs});
  // A run of pixels also looks at the taps that miss it.
  const int64_t search = capped_product({g.taps(), kScalarWork}) / std::min<int64_t>(g.x.out, 64);
  g.for_each_run(
      c, search + capped_product({round_up(layer.outputs, 8), taps, depth + kElementWork + layer.epilogue.work()}),
      layer);
}

}  // namespace

const LayerDef kConvTransposeLayer = {
    .inputs = {kFloat, kPackedWeights, kFloat},
    .outputs = {kFloat},
    .traits = kHasProgram | kReadsPitched | kWritesPitched,
    .check = check,
    .infer = infer,
    .prepare = prepare,
};

}  // namespace sennet::runtime
