#include "layers/pool.h"

#include "layers/copy.h"
#include "layers/rows.h"

// Pool takes the maximum, the average or the sum under a sliding window. Neighbours whose windows are cut alike by
// the image's edges go to the kernel together: the middle of some rows, and each column beside it.
namespace sennet::runtime {
namespace {

/// Along one axis. The product of three such counts does not overflow.
constexpr int64_t kMostPoolTaps = 1 << 20;
/// What starting and storing a window costs, counted in taps.
constexpr int64_t kWindowOverheadTaps = 4;
/// As many as the kernel takes side by side.
constexpr int64_t kRowsAtOnce = 4;
/// With more channels than this, dropping windows costs more than idle lanes do.
constexpr int64_t kMostSpreadChannels = 3;
/// The results that wait to be dropped or kept (8 KB), which should stay in the first-level cache.
constexpr int64_t kSpreadFloats = 2048;

bool check_pool(const Layer& layer) {
  const auto params = layer.as<PoolParams>();
  const auto fits = [](int64_t taps) { return in_range(taps, 1, kMostPoolTaps); };
  return check_window(params.window) && up_to(params.kind, PoolParams::sum) &&
         std::all_of(params.taps, params.taps + params.window.rank, fits);
}

void infer_pool(Infer& infer) {
  const auto params = infer.layer.as<PoolParams>();
  const int rank = static_cast<int>(params.window.rank);
  const WindowEdges edges = {.ceil_mode = params.ceil_mode != 0};
  Dims shape = infer.in(kOnlyInput, rank + 2, rank + 2);
  for (int i = 0; i < rank; ++i) {
    shape[1 + i] = window_positions(infer, params.window, i, shape[1 + i], params.taps[i], edges);
  }
  infer.set(PoolOutput::kValues, shape);
  infer.set(PoolOutput::kIndices, shape);
}

/// How the kernel's lanes are filled.
enum class PoolLanes : uint8_t {
  channels,  ///< With those of one pixel.
  row,       ///< With the floats of a row, where a stride of 1 makes the next pixel's window start behind this one's.
  spread,    ///< The same for a larger stride. The windows between are pooled too, and then dropped.
};

struct SmallWindows {
  Pooling pooling;
  PoolLanes lanes;
  /// In the thread's scratch, kSpreadFloats.
  size_t spread = 0;

  /// `down` pools one column, and this also those to its right.
  void pool_spread(const Tile& tile, kernels::Pool down, int64_t pixels, int64_t pixel_step) const {
    const int64_t channels = down.channels;
    const int64_t most_pixels = std::min(pixels, kSpreadFloats / kRowsAtOnce / pixel_step);
    const int64_t most_rows = kSpreadFloats / (most_pixels * pixel_step);
    for (int64_t row = 0; row < down.pixels; row += most_rows) {
      for (int64_t pixel = 0; pixel < pixels; pixel += most_pixels) {
        const int64_t count = std::min(most_pixels, pixels - pixel);
        kernels::Pool all = down;
        all.pixels = std::min(most_rows, down.pixels - row);
        all.channels = (count - 1) * pixel_step + channels;
        all.x += row * down.pixel_step + pixel * pixel_step;
        all.out = tile.local(spread);
        all.out_stride = count * pixel_step;
        tile.kernels->pool(all);
        float* out = down.out + row * down.out_stride + pixel * pooling.out_stride;
        // Whole rows follow each other on both sides.
        const int64_t joined = down.out_stride == count * pooling.out_stride ? all.pixels : 1;
        for (int64_t i = 0; i < all.pixels; i += joined) {
          copy_floats(tile, joined * count, channels, all.out + i * all.out_stride, {pixel_step, 1},
                      out + i * down.out_stride, pooling.out_stride);
        }
      }
    }
  }

  /// `across` pools the first of these rows.
  void pool_rows(const Tile& tile, const Sliding& geometry, kernels::Pool across, int64_t rows) const {
    kernels::Pool down = across;
    down.pixels = rows;
    down.pixel_step = geometry.y.stride * geometry.y.step;
    down.out_stride = geometry.x.out * across.out_stride;
    if (across.pixels == 1 || lanes == PoolLanes::row) {
      down.channels *= across.pixels;
      tile.kernels->pool(down);
    } else if (lanes == PoolLanes::spread) {
      pool_spread(tile, down, across.pixels, across.pixel_step);
    } else {
      const kernels::Pool first = across;
      for (int64_t row = 0; row < rows; ++row) {
        across.x = first.x + row * down.pixel_step;
        across.out = first.out + row * down.out_stride;
        tile.kernels->pool(across);
      }
    }
  }

  void operator()(const Tile& tile, const Sliding& geometry, const PixelRun& run) const {
    for (int64_t done = 0; done < run.count;) {
      PoolWindow window = pooling.window_at(tile, geometry, run, done);
      if (pooling.writes_indices) {
        tile.kernels->pool(window.call);
        int64_t* indices = tile.out<int64_t>(PoolOutput::kIndices) + (run.index + done) * geometry.channels;
        std::fill_n(indices, geometry.channels, 0);
        pooling.find_maxima(geometry, window, 0, window.taps(), indices);
      } else {
        window.call.pixels = std::clamp<int64_t>(geometry.x.unpadded_from(run.x + done), 1, run.count - done);
        pool_rows(tile, geometry, window.call, run.rows);
      }
      done += window.call.pixels;
    }
  }
};

PoolLanes choose_lanes(const Sliding& geometry, const Pooling& pooling) {
  const int64_t channels = geometry.channels;
  if (pooling.writes_indices || geometry.x.step != channels || channels % kernels::kPanel == 0) {
    return PoolLanes::channels;
  }
  if (geometry.x.stride == 1 && pooling.out_stride == channels) return PoolLanes::row;
  const bool spreads = channels <= kMostSpreadChannels && geometry.x.stride * channels <= kCountedVectorFloats;
  return spreads ? PoolLanes::spread : PoolLanes::channels;
}

void prepare_pool(Prepare& prepare) {
  const auto params = prepare.layer.as<PoolParams>();
  const Sliding geometry(prepare, params.window, params.taps);
  const Pooling pooling = {
      .kind = params.kind,
      .writes_indices = prepare.layer.has_output(PoolOutput::kIndices),
      .column_major = params.column_major_indices != 0,
      .out_stride = row_stride(prepare.output(PoolOutput::kValues)),
  };
  const auto most_inside = [](const SlidingAxis& axis) { return std::min(axis.taps, axis.in); };
  const int64_t taps = capped_product({most_inside(geometry.z), most_inside(geometry.y), most_inside(geometry.x)});
  const int64_t tap_work = pooling.writes_indices ? kScalarWork : kPoolTapWork;
  const auto work_of = [&](int64_t floats) { return capped_product({floats, taps + kWindowOverheadTaps, tap_work}); };
  const int64_t lone_pixel_work = work_of(round_up(geometry.channels, kCountedVectorFloats));
  if (lone_pixel_work > TileWork::kMost && taps > 0) {
    pool_large_windows(prepare, geometry, pooling, taps);
    return;
  }

  SmallWindows body = {.pooling = pooling, .lanes = choose_lanes(geometry, pooling)};
  if (body.lanes == PoolLanes::spread) body.spread = prepare.local(kSpreadFloats);
  // Pixels at the edges go alone, so full lanes pay only in rows that are much longer than the window.
  const bool fills_lanes =
      body.lanes != PoolLanes::channels && geometry.x.out / kCountedVectorFloats >= geometry.x.reach();
  const int64_t pixel_work = fills_lanes ? work_of(geometry.channels * geometry.x.stride) : lone_pixel_work;
  const bool goes_down = body.lanes != PoolLanes::channels || geometry.x.pads();
  geometry.for_each_run(prepare, pixel_work, body, goes_down && !pooling.writes_indices ? kRowsAtOnce : 1);
}

void needs_of_pool(Needs& needs) { needs.add(Kernel::pool); }

bool rows_of_pool(const Prepare& prepare, RowRule& rule) {
  const auto params = prepare.layer.as<PoolParams>();
  return rows_of_window(params.window, Sliding(prepare, params.window, params.taps), PadMode::constant, rule);
}

}  // namespace

const LayerDef kPoolLayer = {
    .inputs = {kFloat},
    .outputs = {kFloat, if_given(kInt64)},
    .traits = kReadsPitched | kWritesPitched,
    .check = check_pool,
    .infer = infer_pool,
    .prepare = prepare_pool,
    .needs = needs_of_pool,
    .rows = rows_of_pool,
};

}  // namespace sennet::runtime
