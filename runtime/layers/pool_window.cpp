#include "layers/pool.h"

// One window of a Pool. A very large one is cut by channels into tiles and by taps into rounds. A round resumes what
// the one before left in the output, so no cut changes a bit.
namespace sennet::runtime {
namespace {

/// The channels of a tile, at most: as many as the widest kernel takes side by side.
constexpr int64_t kLargeWindowChannels = 128;
/// A tap costs at least as much as on this many channels, since each addition waits for the one before.
constexpr int64_t kLeastCountedChannels = 64;

/// Sets the taps and the divisor along one axis.
void cut_window(PoolWindow& window, PoolWindow::Axis which, const SlidingAxis& axis, int64_t output,
                PoolParams::Kind kind) {
  kernels::Pool& call = window.call;
  const SlidingAxis::Inside inside = axis.taps_inside(output);
  call.counts[which] = inside.count;
  call.steps[which] = axis.dilation * axis.step;
  if (kind == PoolParams::average) {
    call.divisor *= static_cast<float>(inside.count);
  } else if (kind == PoolParams::average_with_padding) {
    // With ceil_mode, a window may reach beyond even the padding. That part does not count.
    call.divisor *= static_cast<float>(axis.taps_within(output, -axis.before, axis.in + axis.after).count);
  }
  window.origin[which] = inside.count > 0 ? axis.origin(output) + inside.first * axis.dilation : 0;
  call.x += window.origin[which] * axis.step;
}

/// One of the taps inside the image, which are counted by plane, row and column.
struct PoolTap {
  int64_t plane;
  int64_t row;
  int64_t column;
  const float* pixel;

  PoolTap(const kernels::Pool& call, int64_t tap)
      : plane(tap / (call.counts[PoolWindow::kY] * call.counts[PoolWindow::kX])),
        row(tap / call.counts[PoolWindow::kX] % call.counts[PoolWindow::kY]),
        column(tap % call.counts[PoolWindow::kX]),
        pixel(call.x + plane * call.steps[PoolWindow::kZ] + row * call.steps[PoolWindow::kY] +
              column * call.steps[PoolWindow::kX]) {}
};

struct LargeWindows {
  Sliding geometry;
  Pooling pooling;
  Split channels;
  Split taps;

  void take_taps(const Tile& tile, const PoolWindow& window) const {
    if (window.taps() == 0 && tile.round == 0) tile.kernels->pool(window.call);
    const int64_t row_taps = window.call.counts[PoolWindow::kX];
    const int64_t end = std::min(taps.end(tile.round), window.taps());
    for (int64_t tap = taps.begin(tile.round); tap < end;) {
      const PoolTap first(window.call, tap);
      const int64_t count = std::min(row_taps - first.column, end - tap);
      // Whole rows go together, up to the end of their plane.
      const int64_t rows_left = window.call.counts[PoolWindow::kY] - first.row;
      const int64_t rows = count == row_taps ? std::min(rows_left, (end - tap) / row_taps) : 1;
      kernels::Pool call = window.call;
      call.x = first.pixel;
      call.counts[PoolWindow::kZ] = 1;
      call.counts[PoolWindow::kY] = rows;
      call.counts[PoolWindow::kX] = count;
      call.resumes = tap > 0;
      tap += rows * count;
      if (tap < window.taps()) call.divisor = 1;
      tile.kernels->pool(call);
    }
  }

  void operator()(const Tile& tile, int64_t index) const {
    const int64_t pixel = index / channels.tiles;
    const int64_t channel = channels.begin(index % channels.tiles);
    PoolWindow window = pooling.window_at(tile, geometry, geometry.run_at(pixel, pixel + 1), 0);
    window.call.x += channel;
    window.call.out += channel;
    window.call.channels = channels.length(index % channels.tiles);
    if (tile.round < taps.tiles) {
      take_taps(tile, window);
      return;
    }
    // As many rounds again go back through the taps.
    const int64_t part = 2 * taps.tiles - 1 - tile.round;
    int64_t* indices = tile.out<int64_t>(PoolOutput::kIndices) + pixel * geometry.channels + channel;
    if (tile.round == taps.tiles) std::fill_n(indices, window.call.channels, 0);
    pooling.find_maxima(geometry, window, taps.begin(part), std::min(taps.end(part), window.taps()), indices);
  }
};

}  // namespace

PoolWindow Pooling::window_at(const Tile& tile, const Sliding& geometry, const PixelRun& run, int64_t column) const {
  PoolWindow window = {.call = {
                           .pixels = 1,
                           .channels = geometry.channels,
                           .x = tile.in(kOnlyInput) + run.image * geometry.image_step,
                           .pixel_step = geometry.x.stride * geometry.x.step,
                           .takes_max = kind == PoolParams::maximum,
                           .divisor = 1,
                           .out = tile.out(PoolOutput::kValues) + (run.index + column) * out_stride,
                           .out_stride = out_stride,
                       }};
  cut_window(window, PoolWindow::kZ, geometry.z, run.z, kind);
  cut_window(window, PoolWindow::kY, geometry.y, run.y, kind);
  cut_window(window, PoolWindow::kX, geometry.x, run.x + column, kind);
  return window;
}

void Pooling::find_maxima(const Sliding& geometry, const PoolWindow& window, int64_t first_tap, int64_t end_tap,
                          int64_t* indices) const {
  for (int64_t number = end_tap - 1; number >= first_tap; --number) {
    const PoolTap tap(window.call, number);
    const int64_t z = window.origin[PoolWindow::kZ] + tap.plane * geometry.z.dilation;
    const int64_t y = window.origin[PoolWindow::kY] + tap.row * geometry.y.dilation;
    const int64_t x = window.origin[PoolWindow::kX] + tap.column * geometry.x.dilation;
    const int64_t index =
        column_major ? (x * geometry.y.in + y) * geometry.z.in + z : (z * geometry.y.in + y) * geometry.x.in + x;
    for (int64_t channel = 0; channel < window.call.channels; ++channel) {
      indices[channel] = tap.pixel[channel] == window.call.out[channel] ? index : indices[channel];
    }
  }
}

void pool_large_windows(Prepare& prepare, const Sliding& geometry, const Pooling& pooling, int64_t most_taps) {
  const Split channels = Split::at_most(geometry.channels, kLargeWindowChannels, kernels::kPanel);
  const int64_t tap_work = pooling.writes_indices ? round_up(channels.size, kCountedVectorFloats) * kScalarWork
                                                  : std::max(channels.size, kLeastCountedChannels) * kPoolTapWork;
  const LargeWindows body = {geometry, pooling, channels, Split::at_most(most_taps, TileWork::kMost / tap_work)};
  const int64_t rounds = pooling.writes_indices ? 2 * body.taps.tiles : body.taps.tiles;
  prepare.phase(geometry.pixels() * channels.tiles, body.taps.size * tap_work, body, rounds);
}

}  // namespace sennet::runtime
