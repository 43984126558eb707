#include "layers/conv.h"
#include "layers/copy.h"
#include "layers/dense.h"
#include "layers/program.h"

// Convolution as a matrix product whose rows are read in place, through one table of offsets. With padding, a tile
// first copies the patch that it covers, so that the product never meets an edge.
namespace sennet::runtime {
namespace {

using kernels::kPanel;

/// One axis of what the product reads: the input itself, or a patch.
struct ReadAxis {
  /// Where windows lie far apart or are dilated, a patch holds each output's taps and skips what lies between.
  bool per_tap = false;
  int64_t step = 0;

  int64_t extent(const SlidingAxis& a, int64_t outputs) const {
    return per_tap ? outputs * a.taps : (outputs - 1) * a.stride + a.reach();
  }
  int64_t output_step(const SlidingAxis& a) const { return step * (per_tap ? a.taps : a.stride); }
  int64_t tap_step(const SlidingAxis& a) const { return step * (per_tap ? 1 : a.dilation); }
  /// The input position of entry `i` in the patch that starts at that output.
  int64_t position(const SlidingAxis& a, int64_t output, int64_t i) const {
    return per_tap ? a.origin(output + i / a.taps) + i % a.taps * a.dilation : a.origin(output) + i;
  }
};

struct DirectConv {
  Sliding g;
  Epilogue epilogue;
  PackedWeights weights;
  PadMode pad_mode;
  bool planar, uses_patch, offsets_in_fours;
  ReadAxis z, y, x;
  int64_t channel_step;
  size_t patch;
  const int32_t* offsets;
  int64_t group_inputs, group_outputs;
  Split rows, row_pixels, groups, columns, depth;

  void copy_patch_row(const Tile& t, const float* from, int64_t first_output, int64_t extent, float* to) const {
    const int64_t width = planar ? 1 : g.channels;
    if (!from) return void(std::memset(to, 0, extent * width * sizeof(float)));
    const auto copy_one = [&](int64_t i) {
      const int64_t source = padded_index(x.position(g.x, first_output, i), g.x.in, pad_mode);
      source < 0 ? std::memset(to + i * width, 0, width * sizeof(float))
                 : std::memcpy(to + i * width, from + source * g.x.step, width * sizeof(float));
    };
    // The entries from `first` to `last` are adjacent pixels of the input.
    const int64_t origin = g.x.origin(first_output);
    const int64_t first = x.per_tap ? extent : std::clamp<int64_t>(-origin, 0, extent);
    const int64_t last = std::clamp(g.x.in - origin, first, extent);
    if (pad_mode == PadMode::constant && !x.per_tap) {
      if (first > 0) std::memset(to, 0, first * width * sizeof(float));
      if (last < extent) std::memset(to + last * width, 0, (extent - last) * width * sizeof(float));
    } else {
      for (int64_t i = 0; i < first; ++i) copy_one(i);
      for (int64_t i = last; i < extent; ++i) copy_one(i);
    }
    if (first == last) return;
    from += (origin + first) * g.x.step;
    g.x.step == width ? void(std::memcpy(to + first * width, from, (last - first) * width * sizeof(float)))
                      : copy_floats(t, last - first, width, from, {g.x.step, 1}, to + first * width, width);
  }

  void copy_patch(const Tile& t, const PixelRun& at, int64_t row_count) const {
    for (int64_t i = 0; i < z.extent(g.z, 1); ++i) {
      const int64_t plane = padded_index(z.position(g.z, at.z, i), g.z.in, pad_mode);
      for (int64_t j = 0; j < y.extent(g.y, row_count); ++j) {
        const int64_t row = padded_index(y.position(g.y, at.y, j), g.y.in, pad_mode);
        for (int64_t channel = 0; channel < (planar ? g.channels : 1); ++channel) {
          const int64_t from = at.image * g.image_step + plane * g.z.step + row * g.y.step + channel * g.channel_step;
          copy_patch_row(t, plane < 0 || row < 0 ? nullptr : t.in(0) + from, at.x, x.extent(g.x, at.count),
                         t.local(patch) + i * z.step + j * y.step + channel * channel_step);
        }
      }
    }
  }

  void operator()(const Tile& t, int64_t tile) const {
    const int64_t column_tile = tile % columns.tiles, group_tile = tile / columns.tiles % groups.tiles;
    const int64_t area = tile / (columns.tiles * groups.tiles);
    const int64_t x_tile = area % row_pixels.tiles, y_tile = area / row_pixels.tiles % rows.tiles;
    const int64_t plane = area / (row_pixels.tiles * rows.tiles), row_count = rows.length(y_tile);
    const int64_t pixel = (plane * g.y.out + rows.begin(y_tile)) * g.x.out + row_pixels.begin(x_tile);
    const PixelRun at = g.run_at(pixel, pixel + row_pixels.length(x_tile));

    const float* a = t.local(patch);
    if (!uses_patch) {
      a = t.in(0) + at.image * g.image_step + at.z * z.output_step(g.z) + at.y * y.output_step(g.y) +
          at.x * x.output_step(g.x);
    } else if (!t.still_holds(area)) {
      copy_patch(t, at, row_count);
    }

    const int64_t k = depth.begin(t.round), first = columns.begin(column_tile);
    const int64_t next = column_tile + 1 < columns.tiles ? columns.end(column_tile) : 0;
    for (int64_t group = groups.begin(group_tile); group < groups.end(group_tile); ++group) {
      const int64_t column = group * group_outputs + first;
      const int64_t start = group * round_up(group_outputs, kPanel) * depth.count + k * kPanel;
      kernels::Gemm gemm = {
          .rows = row_count * at.count,
          .columns = columns.length(column_tile),
          .depth = depth.length(t.round),
          .a = a + group * group_inputs * channel_step,
          .row_step = x.output_step(g.x),
          .line_rows = at.count,
          .line_step = y.output_step(g.y),
          .offsets = offsets + k,
          .weights = weights.at(t, start + first * depth.count),
          .panel_stride = depth.count * kPanel,
          .upcoming = weights.at(t, start + next * depth.count),
          .bias = t.in(2) + column,
          .weight_type = weights.type,
          .offsets_in_fours = offsets_in_fours,
      };
      epilogue.multiply(t, gemm, pixel, column, depth.tiles);
    }
  }

  /// Sets the steps of what the product reads, and returns how many floats they span.
  int64_t lay_out() {
    if (!uses_patch) {
      z.step = g.z.step, y.step = g.y.step, x.step = g.x.step;
      channel_step = g.channel_step;
      return g.image_step;
    }
    int64_t size = planar ? 1 : g.channels;
    const auto add = [&](ReadAxis& axis, const SlidingAxis& a, int64_t outputs) {
      axis.per_tap = outputs * a.taps < axis.extent(a, outputs);
      axis.step = size;
      size = capped_product({size, axis.extent(a, outputs)});
    };
    add(x, g.x, row_pixels.size);
    add(y, g.y, rows.size);
    add(z, g.z, 1);
    channel_step = planar ? size : 1;
    return planar ? capped_product({size, g.channels}) : size;
  }
};

}  // namespace

void prepare_direct_conv(Prepare& c, const ConvParams& p) {
  const Sliding g = conv_geometry(c, p);
  const int64_t groups = c.in(1)[0];
  DirectConv conv = {g, Epilogue(c, Epilogue::kResidualAndClamp), PackedWeights(c), p.pad_mode, p.planar_input != 0};
  conv.uses_patch = g.z.pads() || g.y.pads() || g.x.pads() || g.image_step > INT32_MAX;
  conv.group_inputs = g.channels / groups;
  conv.group_outputs = c.in(2)[0] / groups;

  // A tile is whole rows or a part of one, so that its pixels are adjacent in the output.
  const int64_t depth = g.taps() * conv.group_inputs, planes = g.images * g.z.out;
  const ProductTiles product(g.y.out * g.x.out, conv.group_outputs, depth, conv.epilogue.work(), g.z.out * groups);
  const int64_t full_tile = tile_work(c.multiply_adds / g.images),
                pixel_work = product.work / std::max<int64_t>(product.rows.size, 8);
  const int64_t pixels =
      std::max(product.rows.size, std::min<int64_t>(full_tile / (pixel_work * groups * product.columns.tiles), 1024));
  conv.row_pixels = Split::at_most(g.x.out, pixels + pixels / 2, 12);
  conv.rows = Split::at_most(g.y.out, conv.row_pixels.tiles > 1 ? 1 : (pixels + g.x.out / 2) / g.x.out);
  const int64_t group_work = conv.rows.size * conv.row_pixels.size * pixel_work;
  conv.groups = Split::at_most(groups, full_tile / group_work);
  conv.columns = product.columns;
  conv.depth = product.depth;

  const int64_t span = conv.lay_out();
  if (span > INT32_MAX) return c.refuse("the convolution's window is too large");
  if (conv.uses_patch) conv.patch = c.local(span);
  int32_t* offset = c.table<int32_t>(depth);
  if (!offset) return;
  conv.offsets = offset;
  for (int64_t tap = 0; tap < g.taps(); ++tap) {
    const int64_t start = tap / (g.y.taps * g.x.taps) * conv.z.tap_step(g.z) +
                          tap / g.x.taps % g.y.taps * conv.y.tap_step(g.y) + tap % g.x.taps * conv.x.tap_step(g.x);
    for (int64_t i = 0; i < conv.group_inputs; ++i) *offset++ = static_cast<int32_t>(start + i * conv.channel_step);
  }
  conv.offsets_in_fours = true;
  for (int64_t k = 0; k < depth / 4 * 4; ++k)
    conv.offsets_in_fours &= conv.offsets[k] - conv.offsets[k / 4 * 4] == k % 4;
  c.phase(planes * conv.rows.tiles * conv.row_pixels.tiles * conv.groups.tiles * conv.columns.tiles,
          group_work * conv.groups.size, conv, conv.depth.tiles);
}

}  // namespace sennet::runtime
