#include "core/tuning.h"
#include "layers/conv.h"
#include "layers/conv_patch.h"
#include "layers/copy.h"
#include "layers/product.h"

// A convolution with so few outputs in a group that vector lanes go across its pixels instead. A tile takes its patch
// apart into planes: one for each channel, plane of taps, and place within a stride. Then each tap of all the tile's
// pixels is one run of floats, from row to row, and only the pixels that fall between two rows are wasted. The sums
// come out in planes too, and are transposed. They have the bits of a direct convolution.
namespace sennet::runtime {
namespace {

using kernels::kPanel;

/// Entries of a plane that the windows reach beyond a tile's outputs.
int64_t overhang(const SlidingAxis& axis) { return (axis.reach() - 1) / axis.stride; }

struct PixelLaneConv {
  ConvSource source;
  Epilogue epilogue;
  PackedWeights weights;
  DataType weight_type;
  int64_t groups;
  int64_t group_outputs;
  int64_t depth;

  Split rows = {};
  Split row_pixels = {};
  /// Floats from one row of a plane to the next, from one plane of inputs to the next, and the same for sums.
  int64_t pitch = 0;
  int64_t plane_stride = 0;
  int64_t sum_stride = 0;
  /// In the thread's scratch: a padded row of the input, its planes, the sums, and narrow weights as floats.
  size_t line = 0;
  size_t planes = 0;
  size_t sums = 0;
  size_t widened = 0;
  /// For each step of the depth, floats from a pixel's place in a group's first plane.
  const int32_t* offsets = nullptr;

  int64_t outputs() const { return groups * group_outputs; }
  int64_t group_weights() const { return round_up(group_outputs, kPanel) * depth; }

  /// Where the first channel lies of that place in the patch.
  int64_t place_of(int64_t z_tap, int64_t y, int64_t x) const {
    const Sliding& geometry = source.geometry;
    const int64_t phase =
        (z_tap * geometry.y.stride + y % geometry.y.stride) * geometry.x.stride + x % geometry.x.stride;
    return phase * geometry.channels * plane_stride + y / geometry.y.stride * pitch + x / geometry.x.stride;
  }

  /// Hands one row of the input, or zeros for null, to the planes whose first is at `to`.
  void take_row_apart(const Tile& tile, const float* from, int64_t first_output, float* to) const {
    const Sliding& geometry = source.geometry;
    const int64_t entries = pitch * geometry.x.stride;
    const int64_t plane_count = geometry.x.stride * source.entry_floats();
    float* padded = plane_count == 1 ? to : tile.local(line);
    if (from) {
      source.copy_row(tile, from, first_output, entries, padded);
    } else {
      std::fill_n(padded, pitch * plane_count, 0.0f);
    }
    if (plane_count == 1) return;
    const int64_t stride = source.is_planar ? geometry.channels * plane_stride : plane_stride;
    tile.kernels->transpose(padded, plane_count, to, stride, pitch, plane_count);
  }

  void fill_planes(const Tile& tile, const PixelRun& at, int64_t row_count) const {
    const Sliding& geometry = source.geometry;
    const int64_t patch_rows = (row_count - 1) * geometry.y.stride + geometry.y.reach();
    for (int64_t z_tap = 0; z_tap < geometry.z.taps; ++z_tap) {
      const int64_t z = geometry.z.origin(at.z) + z_tap * geometry.z.dilation;
      const int64_t plane = padded_index(z, geometry.z.in, source.pad_mode);
      for (int64_t y = 0; y < patch_rows; ++y) {
        const int64_t row = padded_index(geometry.y.origin(at.y) + y, geometry.y.in, source.pad_mode);
        const int64_t start = at.image * geometry.image_step + plane * geometry.z.step + row * geometry.y.step;
        float* to = tile.local(planes) + place_of(z_tap, y, 0);
        for (int64_t channel = 0; channel < (source.is_planar ? geometry.channels : 1); ++channel) {
          const int64_t offset = start + channel * geometry.channel_step;
          const float* from = plane < 0 || row < 0 ? nullptr : tile.in(ProductInput::kValues) + offset;
          take_row_apart(tile, from, at.x, to + channel * plane_stride);
        }
      }
    }
  }

  const float* float_weights(const Tile& tile) const {
    if (weight_type == DataType::float32) return tile.in(ProductInput::kWeights);
    if (!tile.still_holds(0)) {
      convert(weights.at(tile, 0), weight_type, tile.local(widened), DataType::float32, groups * group_weights());
    }
    return tile.local(widened);
  }

  void operator()(const Tile& tile, int64_t index) const {
    const Sliding& geometry = source.geometry;
    const int64_t x_tile = index % row_pixels.tiles;
    const int64_t y_tile = index / row_pixels.tiles % rows.tiles;
    const int64_t plane = index / (row_pixels.tiles * rows.tiles);
    const int64_t pixel = (plane * geometry.y.out + rows.begin(y_tile)) * geometry.x.out + row_pixels.begin(x_tile);
    const int64_t row_count = rows.length(y_tile);
    const int64_t width = row_pixels.length(x_tile);
    fill_planes(tile, geometry.run_at(pixel, pixel + width), row_count);

    const float* panels = float_weights(tile);
    for (int64_t group = 0; group < groups; ++group) {
      tile.kernels->gemm_across_rows({
          .rows = round_up((row_count - 1) * pitch + width, kPanel),
          .columns = group_outputs,
          .depth = depth,
          .a = tile.local(planes) + group * (geometry.channels / groups) * plane_stride,
          .row_step = 1,
          .offsets = offsets,
          .weights = panels + group * group_weights(),
          .panel_stride = depth * kPanel,
          .bias = tile.in(ProductInput::kBias) + group * group_outputs,
          .finish = epilogue.finish(tile, pixel, 0),
          .out = tile.local(sums) + group * group_outputs * sum_stride,
          .out_stride = sum_stride,
      });
    }
    for (int64_t row = 0; row < row_count; ++row) {
      const int64_t first = pixel + row * geometry.x.out;
      tile.kernels->transpose(tile.local(sums) + row * pitch, sum_stride, epilogue.out(tile, first, 0),
                              epilogue.out_stride(), outputs(), width);
      epilogue.apply(tile, first, 0, width, outputs());
    }
  }
};

/// Sets the two splits, neither of which depends on the batch.
void cut_into_areas(PixelLaneConv& conv, int64_t pixel_work, int64_t pixel_floats) {
  const Sliding& geometry = conv.source.geometry;
  // A tile gets more than the usual work, since its neighbours take the rows between them apart again.
  const int64_t image_work = capped_product({geometry.z.out, geometry.y.out, geometry.x.out, pixel_work});
  const int64_t affordable = tuning::kPixelLaneTileShares * tile_work(image_work) / pixel_work;
  const int64_t most_pixels = std::max(affordable, tuning::kFewestLanePixels);

  // Rows are long beside what lies between two. Then the tile fills the cache, or has rows to pay for its overhang.
  const int64_t cached = std::max(tuning::kCachedRowFloats / pixel_floats, tuning::kFewestLanePixels);
  const int64_t long_row = std::max(cached, capped_product({overhang(geometry.x), tuning::kPixelsPerOverhang}));
  conv.row_pixels = Split::at_most(geometry.x.out, std::min(long_row + long_row / 2, most_pixels), kPanel);
  const int64_t wanted_rows = std::max(cached / conv.row_pixels.size, tuning::kRowsPerOverhang * overhang(geometry.y));
  conv.rows = Split::at_most(geometry.y.out, std::min(wanted_rows, most_pixels / conv.row_pixels.size));
}

/// In the order of the packed weights: by tap, and then by channel.
void fill_plane_offsets(const PixelLaneConv& conv, int32_t* offsets) {
  const Sliding& geometry = conv.source.geometry;
  for (int64_t tap = 0; tap < geometry.taps(); ++tap) {
    const int64_t row = tap / geometry.x.taps;
    const int64_t start = conv.place_of(row / geometry.y.taps, row % geometry.y.taps * geometry.y.dilation,
                                        tap % geometry.x.taps * geometry.x.dilation);
    for (int64_t channel = 0; channel < geometry.channels / conv.groups; ++channel) {
      *offsets++ = static_cast<int32_t>(start + channel * conv.plane_stride);
    }
  }
}

}  // namespace

void prepare_conv_across_pixels(Prepare& prepare, const ConvParams& params, const Sliding& geometry) {
  const int64_t groups = prepare.in(ProductInput::kWeights)[0];
  PixelLaneConv conv = {
      .source = {.geometry = geometry, .pad_mode = params.pad_mode, .is_planar = params.planar_input != 0},
      .epilogue = Epilogue(prepare, Epilogue::kClamp),
      .weights = PackedWeights(prepare),
      .weight_type = prepare.input(ProductInput::kWeights).type,
      .groups = groups,
      .group_outputs = prepare.in(ProductInput::kBias)[0] / groups,
      .depth = geometry.taps() * (geometry.channels / groups),
  };
  const int64_t plane_count =
      capped_product({geometry.z.taps, geometry.y.stride, geometry.x.stride, geometry.channels});
  const int64_t sum_work = capped_product({conv.outputs(), conv.depth + kElementWork + conv.epilogue.work()});
  cut_into_areas(conv, sum_work + plane_count * kElementWork, plane_count + conv.outputs());

  // The last vector may reach past a plane's end, for pixels that are dropped.
  conv.pitch = conv.row_pixels.size + overhang(geometry.x);
  conv.plane_stride = spread_stride(capped_product({conv.rows.size + overhang(geometry.y), conv.pitch}));
  conv.sum_stride = spread_stride(capped_product({conv.rows.size - 1, conv.pitch}) + conv.row_pixels.size);
  const int64_t plane_floats = capped_product({plane_count, conv.plane_stride}) + kPanel;
  const int64_t work = capped_product({conv.sum_stride, sum_work}) + plane_floats * kElementWork;
  if (geometry.y.out * geometry.x.out < kPanel || work > tuning::kMostPixelLaneWork) {
    prepare_direct_conv(prepare, params, geometry);
    return;
  }

  int32_t* offsets = prepare.table<int32_t>(conv.depth);
  if (!offsets) return;
  fill_plane_offsets(conv, offsets);
  conv.offsets = offsets;
  conv.line = prepare.local(conv.pitch * geometry.x.stride * conv.source.entry_floats());
  conv.planes = prepare.local(plane_floats);
  conv.sums = prepare.local(conv.outputs() * conv.sum_stride);
  if (conv.weight_type != DataType::float32) conv.widened = prepare.local(groups * conv.group_weights());
  prepare.phase(geometry.images * geometry.z.out * conv.rows.tiles * conv.row_pixels.tiles, work, conv);
}

}  // namespace sennet::runtime
