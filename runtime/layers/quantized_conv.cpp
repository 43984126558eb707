#include "layers/conv.h"
#include "layers/quantized_patch.h"
#include "layers/quantized_product.h"
#include "layers/rows.h"

// The QuantizedConv layer, as a matrix product with a row for each output pixel. An area is some whole rows of the
// image, or a part of one, and has one patch. A tile takes some of an area's pixels, columns and groups.
namespace sennet::runtime {
namespace {

using kernels::kWordBytes;

/// Weights of more bytes than this leave the first-level cache, so an area grows to fetch them for more pixels.
constexpr int64_t kCachedWeightBytes = 32 << 10;
/// It grows to this many pixels, as long as their windows hold no more than so many levels in all.
constexpr int64_t kGrownAreaPixels = 256;
constexpr int64_t kGrownAreaLevels = 1 << 20;

struct DirectQuantizedConv {
  LevelPatch source;
  ByteProduct product;
  int64_t group_inputs;

  /// The image's rows and the pixels of a row, for areas. The pixels of an area, the groups and a group's outputs.
  Split rows = {};
  Split row_pixels = {};
  Split area_pixels = {};
  Split groups = {};
  Split columns = {};

  size_t patch = 0;
  const int32_t* offsets = nullptr;
  int64_t segments = 0;
  int64_t segment_words = 0;

  void operator()(const Tile& tile, int64_t index) const {
    // Pixels change fastest, so that a thread's next tile is likely to need the same weights and the same patch.
    const auto take = [&](const Split& split) {
      return split.tiles == 1 ? 0 : std::exchange(index, index / split.tiles) % split.tiles;
    };
    const int64_t first_pixel = area_pixels.begin(take(area_pixels));
    const int64_t column_tile = take(columns);
    const int64_t group_tile = take(groups);
    const int64_t area = index;
    const int64_t x_tile = take(row_pixels);
    const int64_t y_tile = take(rows);
    const int64_t plane = index;

    const Sliding& geometry = source.geometry;
    const int64_t pixel = (plane * geometry.y.out + rows.begin(y_tile)) * geometry.x.out + row_pixels.begin(x_tile);
    const PixelRun first_row = geometry.run_at(pixel, pixel + row_pixels.length(x_tile));
    const int64_t pixels = std::min(area_pixels.size, rows.length(y_tile) * first_row.count - first_pixel);
    if (pixels <= 0) return;
    if (source.is_used && !tile.still_holds(area))
      source.fill(tile, first_row, rows.length(y_tile), tile.local<uint8_t>(patch));
    const uint8_t* first_window = source.is_used ? tile.local<uint8_t>(patch) : source.in_place(tile, first_row);

    for (int64_t group = groups.begin(group_tile); group < groups.end(group_tile); ++group) {
      const kernels::ByteGemm windows = {
          .first_row = first_pixel,
          .rows = pixels,
          .a = first_window + group * group_inputs,
          .row_step = source.x.output_step(geometry.x),
          .line_rows = first_row.count,
          .line_step = source.y.output_step(geometry.y),
          .offsets = offsets,
          .segments = segments,
          .segment_words = segment_words,
      };
      const int64_t column = columns.begin(column_tile);
      const ByteProduct::Columns outputs = {.matrix = group,
                                            .first = column,
                                            .count = columns.length(column_tile),
                                            .out_column = group * columns.count + column};
      product.multiply(tile, windows, outputs, pixel);
    }
  }

  /// Sets the five splits, and returns the work of a tile.
  int64_t cut(int64_t group_count, int64_t group_outputs) {
    const Sliding& geometry = source.geometry;
    const int64_t width = geometry.x.out;
    const int64_t depth = geometry.taps() * group_inputs;
    const ByteTiles tiles(geometry.y.out * width, group_outputs, depth, product, geometry.z.out * group_count);
    // A patch holds the channels of all groups.
    const int64_t most_copied = std::max<int64_t>(kGrownAreaLevels / capped_product({depth, group_count}), 1);
    const bool grows = depth * group_outputs > kCachedWeightBytes;
    const int64_t pixels = std::min(std::max(tiles.rows, grows ? kGrownAreaPixels : 0), most_copied);
    row_pixels = Split::at_most(width, pixels);
    rows = Split::at_most(geometry.y.out, pixels / width);
    area_pixels = tiles.split_rows(rows.size * row_pixels.size);
    columns = tiles.columns;
    groups = Split::by_work(group_count, tiles.work(area_pixels));
    return groups.size * tiles.work(area_pixels);
  }

  /// A segment is one tap, or a whole row of them where no byte lies between.
  bool list_segments(Prepare& prepare) {
    const Sliding& geometry = source.geometry;
    const int64_t tap_words = divide_up(group_inputs, kWordBytes);
    const int64_t joined_taps = source.x.tap_step(geometry.x) == tap_words * kWordBytes ? geometry.x.taps : 1;
    segments = geometry.taps() / joined_taps;
    segment_words = joined_taps * tap_words;
    int32_t* table = prepare.table<int32_t>(segments);
    if (!table) return false;
    for (int64_t segment = 0; segment < segments; ++segment) {
      const int64_t tap = segment * joined_taps;
      const int64_t row = tap / geometry.x.taps;
      table[segment] = static_cast<int32_t>(row / geometry.y.taps * source.z.tap_step(geometry.z) +
                                            row % geometry.y.taps * source.y.tap_step(geometry.y) +
                                            tap % geometry.x.taps * source.x.tap_step(geometry.x));
    }
    offsets = table;
    return true;
  }
};

void prepare_direct_quantized_conv(Prepare& prepare, const Sliding& geometry, bool is_planar, int64_t groups) {
  DirectQuantizedConv conv = {.source = {.geometry = geometry, .is_planar = is_planar},
                              .product = ByteProduct(prepare),
                              .group_inputs = geometry.channels / groups};
  const int64_t work = conv.cut(groups, prepare.in(QuantizedInput::kColumnSums)[1]);
  const int64_t spanned_bytes = conv.source.lay_out(conv.rows.size, conv.row_pixels.size, conv.group_inputs);
  if (spanned_bytes > INT32_MAX) {
    prepare.refuse("the convolution's window is too large");
    return;
  }
  if (conv.source.is_used) conv.patch = prepare.local<uint8_t>(spanned_bytes);
  if (!conv.product.prepare_row_sums(prepare, conv.group_inputs) || !conv.list_segments(prepare)) return;
  const int64_t areas = geometry.images * geometry.z.out * conv.rows.tiles * conv.row_pixels.tiles;
  prepare.phase(areas * conv.groups.tiles * conv.columns.tiles * conv.area_pixels.tiles, work, conv);
}

bool check_quantized_conv(const Layer& layer) {
  const auto params = layer.as<QuantizedProductParams>();
  if (!check_stages(layer, /*has_sums=*/true) || !check_window(params.window)) return false;
  const auto has_taps = [](int64_t taps) { return in_range(taps, 1, kMostQuantizedDepth); };
  return std::all_of(params.taps, params.taps + params.window.rank, has_taps) &&
         !(params.depthwise && params.planar_input);
}

void infer_quantized_conv(Infer& infer) {
  const auto params = infer.layer.as<QuantizedProductParams>();
  const int rank = static_cast<int>(params.window.rank);
  const Dims image = infer.in(QuantizedInput::kValues, rank + 2, rank + 2);
  const Dims sums = infer.in(QuantizedInput::kColumnSums, 2, 2);
  if (infer.failed() || !infer.require(sums[0] != 0, "a convolution has no groups")) return;
  const Dim channels = params.planar_input ? image[1] : image.back();

  Dims shape = {image[0]};
  int64_t taps = 1;
  for (int i = 0; i < rank; ++i) {
    const Dim size = image[(params.planar_input ? 2 : 1) + i];
    shape.push_back(window_positions(infer, params.window, i, size, params.taps[i], {.pads_with_zeros = true}));
    taps *= params.taps[i];
  }
  shape.push_back(sums[0] * sums[1]);

  if (params.depthwise || params.planar_input) infer.same(sums[0], 1, "the number of groups");
  if (params.planar_input)
    infer.require(channels.known_below(kWordBytes + 1), "found {} planes, expected up to 4", channels);
  if (params.depthwise) {
    infer.same(channels, sums[1], "input channels");
    infer_quantized_weights(infer, params.taps[rank - 1], taps / params.taps[rank - 1]);
  } else {
    infer.same(channels, channels / sums[0] * sums[0], "input channels, a multiple of the groups");
    infer_quantized_weights(infer, taps, channels / sums[0]);
  }
  set_quantized_product(infer, shape);
}

void prepare_quantized_conv(Prepare& prepare) {
  const auto params = prepare.layer.as<QuantizedProductParams>();
  const Sliding geometry(prepare, params.window, params.taps, params.planar_input);
  const int64_t groups = params.depthwise ? geometry.channels : prepare.in(QuantizedInput::kColumnSums)[0];
  prepare.multiply_adds = capped_product({prepare.out().count(), geometry.taps(), geometry.channels / groups});

  if (params.depthwise) {
    prepare_quantized_depthwise(prepare, geometry);
  } else if (is_dense_over_pixels({.window = params.window, .planar_input = params.planar_input}, groups,
                                  geometry.taps())) {
    prepare_quantized_rows(prepare, 1);
  } else {
    prepare_direct_quantized_conv(prepare, geometry, params.planar_input, groups);
  }
}

void needs_of_quantized_conv(Needs& needs) {
  const auto params = needs.layer.as<QuantizedProductParams>();
  needs.add(params.depthwise ? Kernel::byte_depthwise : Kernel::byte_gemm);
  if (params.depthwise || params.planar_input) needs.add(Kernel::interleave);
  needs_of_sums(needs);
}

bool rows_of_quantized_conv(const Prepare& prepare, RowRule& rule) {
  const auto params = prepare.layer.as<QuantizedProductParams>();
  rule.in_axis = params.planar_input ? 2 : 1;
  const Sliding geometry(prepare, params.window, params.taps, params.planar_input);
  rule.also_aligned = QuantizedInput::kOther;
  return rows_of_window(params.window, geometry, PadMode::constant, rule);
}

}  // namespace

const LayerDef kQuantizedConvLayer = {
    .inputs = kQuantizedProductInputs,
    .outputs = {kTypeInParameter},
    .traits = kHasProgram | kReadsPitched | kWritesPitched,
    .check = check_quantized_conv,
    .infer = infer_quantized_conv,
    .prepare = prepare_quantized_conv,
    .needs = needs_of_quantized_conv,
    .rows = rows_of_quantized_conv,
};

}  // namespace sennet::runtime
