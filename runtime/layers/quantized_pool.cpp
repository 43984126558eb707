#include "layers/quantized_stages.h"
#include "layers/rows.h"

// The QuantizedPool layer. A maximum is a level itself. An average sums steps exactly, and rounds once in its stages.
namespace sennet::runtime {
namespace {

using kernels::kPanel;

/// Channels that are taken at a time. With 24 pixels they fill a block of sums.
constexpr int64_t kPooledChannels = 128;

/// Takes sums of `count` terms through the stages.
void write_averages(const Tile& tile, kernels::Requantize call, int64_t count) {
  const float scale = count > 0 ? *call.first.scales.data / static_cast<float>(count) : 0;
  call.first.scales = {.data = &scale, .splat = true};
  tile.kernels->requantize(call);
}

struct QuantizedWindows {
  Stages stages;
  PoolParams::Kind kind;
  int64_t out_stride;

  /// For pixels whose windows have the same taps inside the image.
  void pool(const Tile& tile, const Sliding& geometry, const PixelRun& run, int64_t channel, int64_t width) const {
    kernels::BytePool call = {
        .pixels = run.count, .channels = width, .pixel_step = geometry.x.stride * geometry.x.step};
    const SlidingAxis* const axes[] = {&geometry.z, &geometry.y, &geometry.x};
    const int64_t outputs[] = {run.z, run.y, run.x};
    int64_t start = run.image * geometry.image_step + channel;
    int64_t inside = 1;
    int64_t with_padding = 1;
    for (int i = 0; i < 3; ++i) {
      const SlidingAxis& axis = *axes[i];
      const SlidingAxis::Inside taps = axis.taps_inside(outputs[i]);
      call.counts[i] = taps.count;
      call.steps[i] = axis.dilation * axis.step;
      start += (axis.origin(outputs[i]) + taps.first * axis.dilation) * axis.step;
      inside *= taps.count;
      with_padding *= axis.taps_within(outputs[i], -axis.before, axis.in + axis.after).count;
    }
    // A window that lies wholly in the padding reads nothing, and must not point outside the tensor.
    call.x = tile.in<uint8_t>(QuantizedInput::kValues) + (inside > 0 ? start : 0);
    if (inside == 0) {
      call.counts[0] = 0;
      call.pixel_step = 0;
    }

    if (kind == PoolParams::maximum) {
      call.maxima = tile.out<uint8_t>() + run.index * out_stride + channel;
      call.maxima_stride = out_stride;
      tile.kernels->byte_pool(call);
      return;
    }
    alignas(kAlignment) int32_t block[kBlockSums];
    call.sums = {block, round_up(width, kPanel)};
    call.zero = zero_point_in(tile, QuantizedInput::kZero);
    tile.kernels->byte_pool(call);
    write_averages(tile, stages.call(tile, call.sums, run.index, channel, run.count, width),
                   kind == PoolParams::average ? inside : with_padding);
  }

  void operator()(const Tile& tile, const Sliding& geometry, int64_t begin, int64_t end, int64_t channel,
                  int64_t width) const {
    const SlidingAxis& x = geometry.x;
    const int64_t most_pixels = kind == PoolParams::maximum ? x.out : kBlockSums / round_up(width, kPanel);
    while (begin < end) {
      // Each window at an edge goes alone.
      PixelRun run = geometry.run_at(begin, end);
      const int64_t room = x.in - x.origin(run.x) - x.reach();
      const bool is_whole = x.origin(run.x) >= 0 && room >= 0;
      run.count = is_whole ? std::min({run.count, room / x.stride + 1, most_pixels}) : 1;
      pool(tile, geometry, run, channel, width);
      begin += run.count;
    }
  }
};

void prepare_quantized_windows(Prepare& prepare, const PoolParams& params) {
  const Sliding geometry(prepare, params.window, params.taps);
  const QuantizedWindows windows = {
      .stages = Stages(prepare), .kind = params.kind, .out_stride = row_stride(prepare.output())};
  const Split channels = Split::at_most(geometry.channels, kPooledChannels, kAlignment);
  // A vector holds four times as many maxima as sums.
  const int64_t element_work =
      params.kind == PoolParams::maximum ? geometry.taps() / 2 + kElementWork / 4 : 2 * geometry.taps() + kStagesWork;
  const int64_t pixel_work = round_up(channels.size, kAlignment) * element_work;
  const Split pixels = Split::by_work(geometry.pixels(), pixel_work);
  prepare.phase(pixels.tiles * channels.tiles, pixels.size * pixel_work, [=](const Tile& tile, int64_t index) {
    const int64_t part = index / channels.tiles;
    const int64_t block = index % channels.tiles;
    windows(tile, geometry, pixels.begin(part), pixels.end(part), channels.begin(block), channels.length(block));
  });
}

/// A round adds some pixels of each image to sums in the scratch.
struct QuantizedMeans {
  Stages stages;
  int64_t in_stride;
  Split pixels;
  Split channels = {};
  size_t sums = 0;

  void operator()(const Tile& tile, int64_t index) const {
    const int64_t image = index / channels.tiles;
    const int64_t channel = channels.begin(index % channels.tiles);
    const int64_t width = channels.length(index % channels.tiles);
    const int64_t first_pixel = image * pixels.count + pixels.begin(tile.round);
    const kernels::Sums own = {tile.scratch<int32_t>(sums) + image * round_up(channels.count, kPanel) + channel, 0};
    tile.kernels->byte_pool({
        .pixels = 1,
        .channels = width,
        .x = tile.in<uint8_t>(QuantizedInput::kValues) + first_pixel * in_stride + channel,
        .counts = {1, 1, pixels.length(tile.round)},
        .steps = {0, 0, in_stride},
        .sums = own,
        .zero = zero_point_in(tile, QuantizedInput::kZero),
        .resumes = tile.round > 0,
    });
    if (tile.round + 1 == pixels.tiles)
      write_averages(tile, stages.call(tile, own, image, channel, 1, width), pixels.count);
  }
};

void prepare_quantized_means(Prepare& prepare) {
  // The kernel passes over a round's pixels once for each panel, so this many of their cache lines should stay near.
  constexpr int64_t kRoundPixels = 512;
  constexpr int64_t kSummedWork = 4;
  const Operand& input = prepare.input(QuantizedInput::kValues);
  const Lines lines(input.shape, 1, input.shape.rank() - 2);
  QuantizedMeans means = {
      .stages = Stages(prepare), .in_stride = row_stride(input), .pixels = Split::at_most(lines.length, kRoundPixels)};
  const int64_t channel_work = means.pixels.size * kSummedWork + kStagesWork;
  means.channels = Split::by_work(lines.inner, channel_work, kAlignment);
  means.sums = prepare.scratch<int32_t>(lines.outer * round_up(lines.inner, kPanel));
  prepare.phase(lines.outer * means.channels.tiles, round_up(means.channels.size, kPanel) * channel_work, means,
                means.pixels.tiles);
}

bool check_quantized_pool(const Layer& layer) {
  const auto params = layer.as<QuantizedPoolParams>();
  const PoolParams& pool = params.pool;
  const bool takes_maxima = pool.kind == PoolParams::maximum;
  if (params.stages.type != static_cast<int64_t>(DataType::uint8) || !check_stages(layer, !takes_maxima)) return false;
  for (int input = QuantizedInput::kOther; takes_maxima && input <= QuantizedInput::kTable; ++input) {
    if (layer.has_input(input)) return false;
  }
  if (params.global) return pool.kind == PoolParams::average;
  if (!up_to(pool.kind, PoolParams::average_with_padding) || !check_window(pool.window)) return false;
  int64_t taps = 1;
  for (const int64_t along : std::span(pool.taps, pool.window.rank)) {
    if (!in_range(along, 1, kMostQuantizedPoolTaps)) return false;
    taps *= along;
  }
  return taps <= kMostQuantizedPoolTaps;
}

void infer_quantized_pool(Infer& infer) {
  const auto params = infer.layer.as<QuantizedPoolParams>();
  const PoolParams& pool = params.pool;
  const int rank = params.global ? 0 : static_cast<int>(pool.window.rank) + 2;
  Dims shape =
      params.global ? infer.in(QuantizedInput::kValues, 3, kMaxRank) : infer.in(QuantizedInput::kValues, rank, rank);
  if (infer.failed()) return;
  if (params.global) {
    const Dim pixels = shape.product(1, shape.rank() - 1);
    infer.require(!pixels.known() || in_range(pixels.factor, 1, kMostAveragedPixels),
                  "found an integer average of {} pixels, expected 1 to {}", pixels, kMostAveragedPixels);
  }
  for (int axis = 1; axis + 1 < shape.rank(); ++axis) {
    if (params.global) {
      shape[axis] = 1;
    } else {
      shape[axis] = window_positions(infer, pool.window, axis - 1, shape[axis], pool.taps[axis - 1],
                                     {.ceil_mode = pool.ceil_mode != 0});
    }
  }
  if (infer.layer.has_input(QuantizedInput::kScales)) infer.scalar(QuantizedInput::kScales);
  infer_stages_of_sums(infer, shape);
  infer.set(0, shape);
}

void prepare_quantized_pool(Prepare& prepare) {
  const auto params = prepare.layer.as<QuantizedPoolParams>();
  if (params.global) {
    prepare_quantized_means(prepare);
  } else {
    prepare_quantized_windows(prepare, params.pool);
  }
}

void needs_of_quantized_pool(Needs& needs) {
  needs.add(Kernel::byte_pool);
  if (needs.layer.as<QuantizedPoolParams>().pool.kind != PoolParams::maximum) needs.add(Kernel::requantize);
}

bool rows_of_quantized_pool(const Prepare& prepare, RowRule& rule) {
  const auto params = prepare.layer.as<QuantizedPoolParams>();
  if (params.global) return false;
  rule.also_aligned = QuantizedInput::kOther;
  const Window& window = params.pool.window;
  return rows_of_window(window, Sliding(prepare, window, params.pool.taps), PadMode::constant, rule);
}

}  // namespace

const LayerDef kQuantizedPoolLayer = {
    .inputs = kStageInputs,
    .outputs = {kTypeInParameter},
    .traits = kReadsPitched | kWritesPitched,
    .check = check_quantized_pool,
    .infer = infer_quantized_pool,
    .prepare = prepare_quantized_pool,
    .needs = needs_of_quantized_pool,
    .rows = rows_of_quantized_pool,
};

}  // namespace sennet::runtime
