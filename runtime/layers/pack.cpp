#include "core/tuning.h"
#include "layers/copy.h"
#include "layers/program.h"

// Pack brings weights from ONNX's order into a WeightLayout, and folds a scale for each output into them. It is a layer
// like any other, so the importer bakes it for constant weights, and the runtime runs it for computed ones.
namespace sennet::runtime {
namespace {

using kernels::kPanel;

/// The weights' taps follow their two axes of channels.
constexpr int kFirstTapAxis = 2;
/// Stands in for an absent scale. Multiplying, even by 1, also turns denormal weights into zeros.
constexpr float kUnitScale = 1;
/// The work on one weight, which is gathered from far apart, staged, scaled and stored.
constexpr int64_t kPackedWeightWork = 4 * kElementWork;

bool check_pack(const Layer& layer) {
  const auto params = layer.as<PackParams>();
  const int64_t most_groups = winograd_shape(params.layout).m != 0 ? 1 : kMaxSize;
  return up_to(params.layout, WeightLayout::winograd2_of_5x5) && in_range(params.groups, 1, most_groups);
}

void infer_pack(Infer& infer) {
  const auto params = infer.layer.as<PackParams>();
  const Dims weights = infer.in(PackInput::kWeights, 2, 5);
  const Dims taps = Dims().append(weights, kFirstTapAxis);
  // The first axis runs through all groups. `outputs` and `inputs` are those of one.
  const Dim grouped = weights[0] / params.groups;
  const Dim outputs = params.inputs_first ? weights[1] : grouped;
  const Dim inputs = params.inputs_first ? grouped : weights[1];
  infer.same(weights[0], grouped * params.groups, "the weights' first size, a multiple of the groups");
  if (infer.layer.has_input(PackInput::kScale)) {
    infer.same(infer.in(PackInput::kScale), {outputs * params.groups}, "the weights' scale");
  }

  if (params.layout == WeightLayout::depthwise) {
    infer.same(inputs * outputs, 1, "channels in a depthwise group");
    infer.set(0, Dims(taps).append({params.groups}));
    return;
  }
  Dims shape = {params.groups, divide_up(outputs, kPanel)};
  const WinogradShape winograd = winograd_shape(params.layout);
  if (winograd.m != 0) {
    infer.same(taps, {winograd.taps, winograd.taps}, "Winograd's taps");
    shape.append({winograd.side, winograd.side});
  } else {
    shape.append(taps);
  }
  infer.set(0, shape.append({inputs, kPanel}));
}

/// A transposition from [channels, taps] to [taps, channels].
void prepare_depthwise_pack(Prepare& prepare) {
  const int64_t channels = prepare.in(PackInput::kWeights)[0];
  const int64_t taps = product(prepare.in(PackInput::kWeights), kFirstTapAxis);
  const bool has_scale = prepare.layer.has_input(PackInput::kScale);
  prepare.ranges(channels, taps * kScalarWork, [=](const Tile& tile, int64_t begin, int64_t end) {
    const Mapper::Rows out = {tile.out() + begin, channels};
    copy_floats(tile, taps, end - begin, tile.in(PackInput::kWeights) + begin * taps, {1, taps}, out.data, channels);
    const kernels::Source scale = {.data = has_scale ? tile.in(PackInput::kScale) + begin : &kUnitScale,
                                   .splat = !has_scale};
    Mapper{*tile.kernels, taps, end - begin}(out, Op::mul, out, scale);
  });
}

/// A tile fills one panel for a chunk of the inputs. It first gathers them as [input][tap][kPanel].
struct PanelPacker {
  WinogradShape winograd;
  bool inputs_first;
  bool has_scale;
  /// Of one group.
  int64_t outputs;
  int64_t inputs;
  int64_t panels;
  int64_t taps;
  /// In floats.
  int64_t panel_size;

  Split chunks = {};
  /// In the thread's scratch.
  size_t staging = 0;

  /// Gathers `count` inputs and `width` outputs of the group whose weights start at `group`.
  void gather(const Tile& tile, const float* group, int64_t input, int64_t count, int64_t output, int64_t width) const {
    float* staged = tile.local(staging);
    if (width < kPanel) std::fill_n(staged, count * taps * kPanel, 0.0f);
    if (!inputs_first) {
      copy_floats(tile, count * taps, width, group + (output * inputs + input) * taps, {1, inputs * taps}, staged,
                  kPanel);
    } else if (taps == 1) {
      copy_floats(tile, count, width, group + input * outputs + output, {outputs, 1}, staged, kPanel);
    } else {
      for (int64_t i = 0; i < count; ++i) {
        const float* from = group + ((input + i) * outputs + output) * taps;
        copy_floats(tile, taps, width, from, {1, taps}, staged + i * taps * kPanel, kPanel);
      }
    }
  }

  /// Scales the `count` gathered inputs, and writes them to their place at each tap, or at each of Winograd's
  /// positions.
  void store(const Tile& tile, int64_t count, const float* scale, float* out) const {
    float* staged = tile.local(staging);
    const int64_t tap_size = inputs * kPanel;
    if (winograd.m != 0) {
      const Mapper::Rows rows = {staged, kPanel};
      Mapper{*tile.kernels, count * taps, kPanel}(rows, Op::mul, rows, {scale, 0});
      tile.kernels->winograd_weights({
          .m = winograd.m,
          .side = winograd.side,
          .count = count,
          .taps = staged,
          .type = kernels::WeightType::float32,
          .tap_stride = kPanel,
          .stride = taps * kPanel,
          .positions = out,
          .position_stride = tap_size,
      });
      return;
    }
    const Mapper map = {*tile.kernels, count, kPanel};
    for (int64_t tap = 0; tap < taps; ++tap) {
      map({out + tap * tap_size, kPanel}, Op::mul, {staged + tap * kPanel, taps * kPanel}, {scale, 0});
    }
  }

  void operator()(const Tile& tile, int64_t index) const {
    const int64_t panel = index / chunks.tiles;
    const int64_t group = panel / panels;
    const int64_t output = panel % panels * kPanel;
    const int64_t width = std::min<int64_t>(kPanel, outputs - output);
    const int64_t input = chunks.begin(index % chunks.tiles);
    const int64_t count = chunks.length(index % chunks.tiles);
    gather(tile, tile.in(PackInput::kWeights) + group * outputs * inputs * taps, input, count, output, width);

    float scale[kPanel];
    std::fill_n(scale, kPanel, kUnitScale);
    if (has_scale) std::memcpy(scale, tile.in(PackInput::kScale) + group * outputs + output, width * sizeof(float));
    store(tile, count, scale, tile.out() + panel * panel_size + input * kPanel);
  }
};

void prepare_panel_pack(Prepare& prepare, const PackParams& params) {
  const Shape& weights = prepare.in(PackInput::kWeights);
  const int64_t grouped = weights[0] / params.groups;
  PanelPacker packer = {
      .winograd = winograd_shape(params.layout),
      .inputs_first = params.inputs_first != 0,
      .has_scale = prepare.layer.has_input(PackInput::kScale),
      .outputs = params.inputs_first ? weights[1] : grouped,
      .inputs = params.inputs_first ? grouped : weights[1],
      .panels = prepare.out()[1],
      .taps = product(weights, kFirstTapAxis),
      .panel_size = product(prepare.out(), 2),
  };
  packer.chunks = Split::at_most(packer.inputs, tuning::kPackStagingRows / packer.taps);
  const int64_t staged_floats = packer.chunks.size * packer.taps * kPanel;
  packer.staging = prepare.local(staged_floats);
  prepare.phase(params.groups * packer.panels * packer.chunks.tiles, staged_floats * kPackedWeightWork, packer);
}

void prepare_pack(Prepare& prepare) {
  const auto params = prepare.layer.as<PackParams>();
  if (params.layout == WeightLayout::depthwise) {
    prepare_depthwise_pack(prepare);
  } else {
    prepare_panel_pack(prepare, params);
  }
}

void needs_of_pack(Needs& needs) {
  needs.add(Kernel::winograd_weights);
  needs.add({Op::mul});
}

}  // namespace

const LayerDef kPackLayer = {
    .inputs = {kFloat, if_given(kFloat)},
    .outputs = {kFloat},
    .check = check_pack,
    .infer = infer_pack,
    .prepare = prepare_pack,
    .needs = needs_of_pack,
};

}  // namespace sennet::runtime
