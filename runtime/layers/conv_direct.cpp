#include "core/tuning.h"
#include "layers/conv.h"
#include "layers/conv_patch.h"
#include "layers/product.h"

// Convolution as a matrix product with a row for each output pixel. The rows are never gathered: the kernel reads each
// window where it lies, through one table of offsets. A tile covers an area of whole rows of the image, or a part of
// one row, so that its pixels are adjacent in the output.
namespace sennet::runtime {
namespace {

struct DirectConv {
  ConvSource source;
  Epilogue epilogue;
  PackedWeights weights;
  int64_t group_inputs;
  int64_t group_outputs;

  /// The image's rows, the pixels of a row, the groups, and one group's outputs and depth.
  Split rows = {};
  Split row_pixels = {};
  Split groups = {};
  Split columns = {};
  Split depth = {};

  /// In the thread's scratch.
  size_t patch = 0;
  /// For each step of the depth, floats from the start of a window.
  const int32_t* offsets = nullptr;
  bool offsets_in_fours = false;

  void operator()(const Tile& tile, int64_t index) const {
    // Columns and groups change fastest, so that a thread's next tile is likely to need the same patch.
    const int64_t column_tile = index % columns.tiles;
    const int64_t group_tile = index / columns.tiles % groups.tiles;
    const int64_t area = index / (columns.tiles * groups.tiles);
    const int64_t x_tile = area % row_pixels.tiles;
    const int64_t y_tile = area / row_pixels.tiles % rows.tiles;
    const int64_t plane = area / (row_pixels.tiles * rows.tiles);

    const Sliding& geometry = source.geometry;
    const int64_t row_count = rows.length(y_tile);
    const int64_t pixel = (plane * geometry.y.out + rows.begin(y_tile)) * geometry.x.out + row_pixels.begin(x_tile);
    const PixelRun first_row = geometry.run_at(pixel, pixel + row_pixels.length(x_tile));
    if (source.uses_patch && !tile.still_holds(area)) source.copy_patch(tile, first_row, row_count, tile.local(patch));
    const float* first_window = source.uses_patch ? tile.local(patch) : source.in_place(tile, first_row);

    const ProductPart part(tile, columns, column_tile, depth);
    for (int64_t group = groups.begin(group_tile); group < groups.end(group_tile); ++group) {
      const ProductRows windows = {
          .count = row_count * first_row.count,
          .first = first_window + group * group_inputs * source.channel_step,
          .row_step = source.x.output_step(geometry.x),
          .line_rows = first_row.count,
          .line_step = source.y.output_step(geometry.y),
          .offsets = offsets + part.first_step,
          .offsets_in_fours = offsets_in_fours,
      };
      const ProductPanels panels = weights.panels(tile, part, group, group_outputs);
      multiply_part(tile, part, windows, panels, epilogue, pixel, group * group_outputs + part.column);
    }
  }
};

/// Sets the five splits, and returns the work of a tile. None depends on the batch.
int64_t cut_direct_conv(DirectConv& conv, int64_t groups, int64_t image_multiply_adds) {
  // Start from how one group's product over one plane would be cut.
  const Sliding& geometry = conv.source.geometry;
  const int64_t width = geometry.x.out;
  const ProductTiles product(geometry.y.out * width, conv.group_outputs, geometry.taps() * conv.group_inputs,
                             conv.epilogue.work(), geometry.z.out * groups, conv.weights.sum_block);
  conv.columns = product.columns;
  conv.depth = product.depth;

  // Take more pixels while all their groups and columns fit in one tile.
  const int64_t full_tile = tile_work(image_multiply_adds);
  const int64_t pixel_work = product.work / std::max(product.rows.size, tuning::kRowsToHideWeights);
  const int64_t fitting = full_tile / (pixel_work * groups * product.columns.tiles);
  const int64_t pixels = std::max(product.rows.size, std::min(fitting, tuning::kMostGrownConvPixels));

  // Round that to the nearest number of whole rows. A row is cut only if it is more than half as long again.
  conv.row_pixels = Split::at_most(width, pixels + pixels / 2, kProductRowStep);
  conv.rows = Split::at_most(geometry.y.out, conv.row_pixels.tiles > 1 ? 1 : (pixels + width / 2) / width);

  const int64_t group_work = conv.rows.size * conv.row_pixels.size * pixel_work;
  conv.groups = Split::at_most(groups, full_tile / group_work);
  return group_work * conv.groups.size;
}

/// In the order of the packed weights: by tap, and then by channel.
void fill_window_offsets(const ConvSource& source, int64_t group_inputs, int32_t* offsets) {
  for (int64_t tap = 0; tap < source.geometry.taps(); ++tap) {
    const int64_t start = source.tap_offset(tap);
    for (int64_t channel = 0; channel < group_inputs; ++channel) {
      offsets[tap * group_inputs + channel] = static_cast<int32_t>(start + channel * source.channel_step);
    }
  }
}

/// Whether each whole four of offsets names adjacent floats.
bool come_in_fours(const int32_t* offsets, int64_t count) {
  for (int64_t k = 0; k < count / 4 * 4; ++k) {
    if (offsets[k] - offsets[k / 4 * 4] != k % 4) return false;
  }
  return true;
}

}  // namespace

void prepare_direct_conv(Prepare& prepare, const ConvParams& params, const Sliding& geometry) {
  SENNET_ASSERT(params.layout == WeightLayout::panels && prepare.multiply_adds > 0);
  const int64_t groups = prepare.in(ProductInput::kWeights)[0];
  DirectConv conv = {
      .source = {.geometry = geometry, .pad_mode = params.pad_mode, .is_planar = params.planar_input != 0},
      .epilogue = Epilogue(prepare, product_offer(params.sum_block)),
      .weights = PackedWeights(prepare, params.sum_block),
      .group_inputs = geometry.channels / groups,
      .group_outputs = prepare.in(ProductInput::kBias)[0] / groups,
  };
  const int64_t work = cut_direct_conv(conv, groups, prepare.multiply_adds / geometry.images);

  const int64_t spanned_floats = conv.source.lay_out(conv.rows.size, conv.row_pixels.size);
  if (spanned_floats > INT32_MAX) {
    prepare.refuse("the convolution's window is too large");
    return;
  }
  if (conv.source.uses_patch) conv.patch = prepare.local(spanned_floats);

  int32_t* offsets = prepare.table<int32_t>(conv.depth.count);
  if (!offsets) return;
  fill_window_offsets(conv.source, conv.group_inputs, offsets);
  conv.offsets = offsets;
  conv.offsets_in_fours = come_in_fours(offsets, conv.depth.count);

  const int64_t areas = geometry.images * geometry.z.out * conv.rows.tiles * conv.row_pixels.tiles;
  prepare.phase(areas * conv.groups.tiles * conv.columns.tiles, work, conv, conv.depth.tiles);
}

}  // namespace sennet::runtime
