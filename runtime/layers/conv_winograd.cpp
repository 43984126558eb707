#include "core/tuning.h"
#include "layers/conv.h"
#include "layers/conv_winograd_products.h"
#include "layers/copy.h"

// A convolution in squares of m x m outputs. A tile transforms a block of squares, multiplies once at each of the
// side^2 positions, and transforms back, all within the second-level cache. Squares are counted row by row through all
// images, and each is computed alone, so the cut into blocks changes no bit.
//
// With a dilation of d, a square's pixels lie d apart, and d squares in a row interleave to cover m d adjacent pixels.
namespace sennet::runtime {
namespace {

/// The longest side of a square of inputs, in any layout.
constexpr int kLongestSide = 6;
/// Blocks hold a multiple of this many squares, since most kernel sets take that many rows at a time.
constexpr int64_t kSquareStep = 6;
/// The work of transforming one weight, which is written beyond the first-level cache.
constexpr int64_t kTransformedWeightWork = 6;

/// Squares that cover adjacent pixels in one row of squares.
struct SquareRun {
  /// Of the first one, in its block.
  int64_t index;
  int64_t count;
  /// Of the first one's first output.
  int64_t image;
  int64_t y;
  int64_t x;
};

struct WinogradConv {
  Sliding geometry;
  Epilogue epilogue;
  WinogradProducts multiplier;
  PadMode pad_mode;
  int m;
  int side;
  int positions;
  int64_t squares_down;
  int64_t squares_across;

  Split squares = {};
  Split columns = {};
  SquareFloats transformed = {};
  SquareFloats products = {};

  /// The first output of that square along an axis.
  int64_t origin_of(const SlidingAxis& axis, int64_t square) const {
    const int64_t phase = square % axis.dilation;
    return (square - phase) * m + phase;
  }
  /// How many outputs of the square that starts there lie inside the image.
  int outputs_inside(const SlidingAxis& axis, int64_t origin) const {
    if (origin + (m - 1) * axis.dilation < axis.out) return m;
    return static_cast<int>(divide_up(std::max<int64_t>(axis.out - origin, 0), axis.dilation));
  }

  /// The run that starts at that square of a block, and ends with its row or with the block.
  SquareRun run_at(int64_t block, int64_t index) const {
    const int64_t square = squares.begin(block) + index;
    const int64_t row = square / squares_across;
    const int64_t column = square % squares_across;
    return {
        .index = index,
        .count = std::min(squares_across - column, squares.length(block) - index),
        .image = row / squares_down,
        .y = origin_of(geometry.y, row % squares_down),
        .x = column * m,
    };
  }

  /// The input position behind a position of the padded image, or -1 for zeros.
  int64_t source_of(const SlidingAxis& axis, int64_t padded) const {
    // What only outputs beyond the image would read is zero in every padding mode.
    if (padded >= axis.out + axis.reach() - 1) return -1;
    const int64_t position = padded - axis.before;
    return in_range(position, 0, axis.in - 1) ? position : padded_index(position, axis.in, pad_mode);
  }

  void transform_input(const Tile& tile, const SquareRun& run) const {
    const float* rows[kLongestSide];
    for (int i = 0; i < side; ++i) {
      const int64_t row = source_of(geometry.y, run.y + i * geometry.y.dilation);
      const int64_t offset = run.image * geometry.image_step + row * geometry.y.step;
      rows[i] = row < 0 ? nullptr : tile.in(ProductInput::kValues) + offset;
    }
    for (int64_t square = 0; square < run.count; ++square) {
      const int64_t x = run.x + origin_of(geometry.x, square);
      int64_t offsets[kLongestSide];
      for (int i = 0; i < side; ++i) offsets[i] = source_of(geometry.x, x + i * geometry.x.dilation) * geometry.x.step;
      tile.kernels->winograd_input({
          .side = side,
          .channels = geometry.channels,
          .rows = rows,
          .columns = offsets,
          .positions = tile.local(transformed.offset) + (run.index + square) * positions * transformed.stride,
          .position_stride = transformed.stride,
      });
    }
  }

  void transform_output(const Tile& tile, const SquareRun& run, int64_t column, int64_t width) const {
    // The last squares may hang over the image's edges.
    const int64_t image_width = geometry.x.out;
    const int64_t first_pixel = (run.image * geometry.y.out + run.y) * image_width + run.x;
    const int64_t row_pixels = std::min(run.count * m, image_width - run.x);
    const int rows = outputs_inside(geometry.y, run.y);
    if (rows == 0) return;
    // Both axes have the same dilation, so the kernel can count pixels in steps of it.
    const int64_t pixel_step = geometry.x.dilation;
    for (int64_t square = 0; square < run.count; ++square) {
      const int64_t x = origin_of(geometry.x, square);
      if (x >= row_pixels) break;
      const int64_t pixel = first_pixel + x;
      kernels::Finish finish = epilogue.finish(tile, pixel, column);
      finish.residual_stride *= pixel_step;
      tile.kernels->winograd_output({
          .m = m,
          .side = side,
          .channels = width,
          .positions = tile.local(products.offset) + (run.index + square) * positions * products.stride,
          .position_stride = products.stride,
          .bias = tile.in(ProductInput::kBias) + column,
          .finish = finish,
          .rows = rows,
          .columns = outputs_inside(geometry.x, run.x + x),
          .width = image_width,
          .out = epilogue.out(tile, pixel, column),
          .out_stride = epilogue.out_stride() * pixel_step,
      });
    }
    for (int row = 0; row < rows; ++row)
      epilogue.apply(tile, first_pixel + row * geometry.y.dilation * image_width, column, row_pixels, width);
  }

  template <class Visit>
  void for_each_run(int64_t block, Visit visit) const {
    for (int64_t index = 0; index < squares.length(block);) {
      const SquareRun run = run_at(block, index);
      visit(run);
      index += run.count;
    }
  }

  void operator()(const Tile& tile, int64_t index) const {
    // Columns change fastest, so that a thread's next tile is likely to need the same transformed inputs.
    const int64_t block = index / columns.tiles;
    const int64_t column = columns.begin(index % columns.tiles);
    const int64_t width = columns.length(index % columns.tiles);
    multiplier.begin_tile(tile);
    if (!tile.still_holds(block)) for_each_run(block, [&](const SquareRun& run) { transform_input(tile, run); });
    multiplier.multiply(tile, transformed, products, squares.length(block), column, width);
    for_each_run(block, [&](const SquareRun& run) { transform_output(tile, run, column, width); });
  }
};

int64_t most_squares_in_block(const WinogradConv& conv, int64_t outputs) {
  const int64_t inputs = conv.geometry.channels;
  const int64_t square_floats = conv.positions * (inputs + std::min(outputs, tuning::kWinogradCountedOutputs));
  int64_t fitting = std::min(tuning::kWinogradBlockFloats / square_floats, tuning::kMostWinogradSquares);
  if (conv.multiplier.transforms_for_each_block()) {
    const int64_t affordable = tuning::kMostWinogradTileWork / (conv.positions * inputs * kWinogradColumnStep);
    fitting = std::min(affordable, tuning::kMostSquaresPerTransform);
  }
  return std::max(fitting / kSquareStep * kSquareStep, tuning::kFewestWinogradSquares);
}

}  // namespace

void prepare_winograd_conv(Prepare& prepare, const ConvParams& params, const Sliding& geometry) {
  const WinogradShape shape = winograd_shape(params.layout);
  SENNET_ASSERT(shape.m > 0 && shape.side <= kLongestSide);
  WinogradConv conv = {
      .geometry = geometry,
      .epilogue = Epilogue(prepare, Epilogue::kResidualAndClamp),
      .multiplier = WinogradProducts(prepare, params, geometry.channels),
      .pad_mode = params.pad_mode,
      .m = shape.m,
      .side = shape.side,
      .positions = shape.side * shape.side,
      .squares_down = winograd_squares(geometry.y.out, shape.m, geometry.y.dilation),
      .squares_across = winograd_squares(geometry.x.out, shape.m, geometry.x.dilation),
  };

  // The cache decides how many squares a block has.
  const int64_t outputs = prepare.in(ProductInput::kBias)[0];
  const int64_t square_step = round_up(kSquareStep, geometry.x.dilation);
  const int64_t most_squares = round_up(most_squares_in_block(conv, outputs), square_step);
  conv.squares = Split::at_most(geometry.images * conv.squares_down * conv.squares_across, most_squares, square_step);

  // The work decides how many columns a tile has. It gets twice the usual share, since threads that split a block
  // each transform its inputs.
  const int64_t position_work = geometry.channels + 2 * kElementWork;
  const int64_t square_work = conv.positions * position_work + int64_t{shape.m} * shape.m * conv.epilogue.work();
  const int64_t made_weights = conv.multiplier.transforms_for_each_block() ? conv.positions * geometry.channels : 0;
  const int64_t column_work = conv.squares.size * square_work + made_weights * kTransformedWeightWork;
  const int64_t total_work = capped_product({conv.squares.tiles, column_work, outputs});
  conv.columns = Split::at_most(outputs, 2 * tile_work(total_work) / column_work, kWinogradColumnStep);

  // All batches above 1 ask for the same number of squares, so that reserving for the largest covers the others.
  const int64_t scratch_squares = geometry.images == 1 ? conv.squares.size : most_squares;
  SENNET_ASSERT(conv.squares.size <= scratch_squares);
  conv.transformed.stride = spread_stride(geometry.channels);
  conv.products.stride = spread_stride(conv.columns.size);
  conv.transformed.offset = prepare.local(scratch_squares * conv.positions * conv.transformed.stride);
  conv.products.offset = prepare.local(scratch_squares * conv.positions * conv.products.stride);
  conv.multiplier.take_scratch(prepare);
  prepare.phase(conv.squares.tiles * conv.columns.tiles, column_work * conv.columns.size, conv);
}

}  // namespace sennet::runtime
