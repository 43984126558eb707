#include "layers/conv.h"
#include "layers/copy.h"
#include "layers/program.h"

// A convolution in squares of m x m outputs. A tile transforms a block of squares, multiplies once at each of the
// side^2 positions, and transforms back, all within the second-level cache.
namespace sennet::runtime {
namespace {

using kernels::kPanel;

/// Keeps the positions of one square from falling into the same cache sets.
int64_t spread_stride(int64_t channels) { return round_up(channels, kPanel) | kPanel; }

struct WinogradConv {
  Sliding g;
  Epilogue epilogue;
  PadMode pad_mode;
  int m, side, positions;
  int64_t squares_down, squares_across;
  Split squares, columns;
  int64_t in_stride, out_stride;
  size_t transformed, products;

  /// Calls visit(index in the block, image, y, x, count) for each run of squares in one row.
  template <class Visit>
  void for_each_run(int64_t block, Visit visit) const {
    for (int64_t i = 0; i < squares.length(block);) {
      const int64_t square = squares.begin(block) + i, row = square / squares_across, column = square % squares_across;
      const int64_t count = std::min(squares_across - column, squares.length(block) - i);
      visit(i, row / squares_down, row % squares_down * m, column * m, count);
      i += count;
    }
  }

  void transform_input(const Tile& t, int64_t block) const {
    // What only outputs beyond the image would read is zero in every padding mode.
    const auto source = [&](const SlidingAxis& a, int64_t at) {
      return at >= a.out + a.taps - 1               ? -1
             : in_range(at - a.before, 0, a.in - 1) ? at - a.before
                                                    : padded_index(at - a.before, a.in, pad_mode);
    };
    for_each_run(block, [&](int64_t first, int64_t image, int64_t y, int64_t x, int64_t count) {
      const float* rows[6];
      int64_t offsets[6];
      for (int i = 0; i < side; ++i) {
        const int64_t row = source(g.y, y + i);
        rows[i] = row < 0 ? nullptr : t.in(0) + image * g.image_step + row * g.y.step;
      }
      for (int64_t square = first; square < first + count; ++square, x += m) {
        for (int i = 0; i < side; ++i) offsets[i] = source(g.x, x + i) * g.x.step;
        t.kernels->winograd_input(
            {side, g.channels, rows, offsets, t.local(transformed) + square * positions * in_stride, in_stride});
      }
    });
  }

  void transform_output(const Tile& t, int64_t block, int64_t column, int64_t width) const {
    for_each_run(block, [&](int64_t first, int64_t image, int64_t y, int64_t x, int64_t count) {
      const int64_t pixel = (image * g.y.out + y) * g.x.out + x, pixels = std::min(count * m, g.x.out - x);
      const int rows = static_cast<int>(std::min<int64_t>(m, g.y.out - y));
      for (int64_t i = 0; i < count; ++i) {
        t.kernels->winograd_output({m, side, width, t.local(products) + (first + i) * positions * out_stride,
                                    out_stride, t.in(2) + column, epilogue.finish(t, pixel + i * m, column), rows,
                                    static_cast<int>(std::min<int64_t>(m, pixels - i * m)), g.x.out,
                                    epilogue.out(t, pixel + i * m, column), epilogue.out_stride()});
      }
      for (int row = 0; row < rows; ++row) epilogue.apply(t, pixel + row * g.x.out, column, pixels, width);
    });
  }

  void operator()(const Tile& t, int64_t tile) const {
    const int64_t block = tile / columns.tiles, column_tile = tile % columns.tiles;
    const int64_t column = columns.begin(column_tile), width = columns.length(column_tile);
    if (!t.still_holds(block)) transform_input(t, block);
    const int64_t position_size = g.channels * kPanel, panel_stride = positions * position_size;
    const float* weights = t.in(1) + column / kPanel * panel_stride;
    const float* next_tile = t.in(1) + (column_tile + 1 < columns.tiles ? column + width : 0) / kPanel * panel_stride;
    for (int position = 0; position < positions; ++position, weights += position_size) {
      t.kernels->gemm({
          .rows = squares.length(block),
          .columns = round_up(width, 8),
          .depth = g.channels,
          .a = t.local(transformed) + position * in_stride,
          .row_step = positions * in_stride,
          .weights = weights,
          .panel_stride = panel_stride,
          .upcoming = position + 1 < positions ? weights + position_size : next_tile,
          .out = t.local(products) + position * out_stride,
          .out_stride = positions * out_stride,
      });
    }
    transform_output(t, block, column, width);
  }
};

}  // namespace

void prepare_winograd_conv(Prepare& c, const ConvParams& p) {
  const Sliding g = conv_geometry(c, p);
  const int m = winograd_shape(p.layout).m, side = winograd_shape(p.layout).side;
  WinogradConv conv = {g,
                       Epilogue(c, Epilogue::kResidualAndClamp),
                       p.pad_mode,
                       m,
                       side,
                       side * side,
                       divide_up(g.y.out, m),
                       divide_up(g.x.out, m)};
  const int64_t outputs = c.in(2)[0], squares = g.images * conv.squares_down * conv.squares_across;
  // Large weights come from memory for every block, so a block must be long enough to hide that.
  constexpr int64_t kCachedFloats = 48 << 10, kFewestSquares = 18;
  const int64_t fitting = kCachedFloats / (conv.positions * (g.channels + std::min<int64_t>(outputs, 64))) / 6 * 6;
  const int64_t most = std::clamp<int64_t>(fitting, kFewestSquares, 48);
  conv.squares = Split::at_most(squares, most, 6);
  const int64_t column_work =
      conv.squares.size * (conv.positions * (g.channels + 2 * kElementWork) + int64_t{m} * m * conv.epilogue.work());
  const int64_t total = capped_product({conv.squares.tiles, column_work, outputs});
  conv.columns = Split::at_most(outputs, 2 * tile_work(total) / column_work, 32);
  conv.in_stride = spread_stride(g.channels);
  conv.out_stride = spread_stride(conv.columns.size);
  const int64_t longest =
      g.images == 1 ? conv.squares.size : most;  // The same for every batch, so reserving covers all.
  conv.transformed = c.local(longest * conv.positions * conv.in_stride);
  conv.products = c.local(longest * conv.positions * conv.out_stride);
  c.phase(conv.squares.tiles * conv.columns.tiles, column_work * conv.columns.size, conv);
}

}  // namespace sennet::runtime
