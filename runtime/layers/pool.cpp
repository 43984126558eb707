#include "layers/window.h"

// Pool takes the maximum, the average or the sum under a sliding window. Padding is never read: each window is cut down
// to its taps inside the image, and neighbours that are cut alike go to the kernel together.
namespace sennet::runtime {
namespace {

/// Along one axis. The product of three such counts does not overflow.
constexpr int64_t kMostPoolTaps = 1 << 20;
/// The work of one tap on one channel, which is a load and an addition or a maximum.
constexpr int64_t kPoolTapWork = 3;
/// What starting and storing a window costs, counted in taps.
constexpr int64_t kWindowOverheadTaps = 4;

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

struct Pooling {
  /// Indexes the arrays that have an entry for each spatial axis.
  enum Axis : uint8_t { kZ, kY, kX, kAxes };

  PoolParams::Kind kind;
  bool writes_indices;
  bool column_major;
  int64_t out_stride;

  /// Sets the taps and the divisor of `pool` along one axis. Returns the position of the first tap inside the image.
  int64_t cut_window(const SlidingAxis& axis, int64_t output, Axis which, kernels::Pool& pool) const {
    const SlidingAxis::Inside inside = axis.taps_inside(output);
    pool.counts[which] = inside.count;
    pool.steps[which] = axis.dilation * axis.step;
    if (kind == PoolParams::average) {
      pool.divisor *= static_cast<float>(inside.count);
    } else if (kind == PoolParams::average_with_padding) {
      // With ceil_mode, a window may reach beyond even the padding. That part does not count.
      pool.divisor *= static_cast<float>(axis.taps_within(output, -axis.before, axis.in + axis.after).count);
    }
    return inside.count > 0 ? axis.origin(output) + inside.first * axis.dilation : 0;
  }

  /// Finds where the maxima of one pixel came from. `origin` is the position of the first tap inside the image.
  void write_indices(const Sliding& geometry, const kernels::Pool& pool, const int64_t* origin, int64_t* out) const {
    const int64_t plane_taps = pool.counts[kY] * pool.counts[kX];
    std::fill_n(out, geometry.channels, 0);
    // Backwards, so that the first of equal maxima stays.
    for (int64_t tap = pool.counts[kZ] * plane_taps - 1; tap >= 0; --tap) {
      const int64_t i = tap / plane_taps;
      const int64_t j = tap / pool.counts[kX] % pool.counts[kY];
      const int64_t k = tap % pool.counts[kX];
      const int64_t z = origin[kZ] + i * geometry.z.dilation;
      const int64_t y = origin[kY] + j * geometry.y.dilation;
      const int64_t x = origin[kX] + k * geometry.x.dilation;
      const int64_t index =
          column_major ? (x * geometry.y.in + y) * geometry.z.in + z : (z * geometry.y.in + y) * geometry.x.in + x;
      const float* pixel = pool.x + i * pool.steps[kZ] + j * pool.steps[kY] + k * pool.steps[kX];
      for (int64_t channel = 0; channel < geometry.channels; ++channel) {
        out[channel] = pixel[channel] == pool.out[channel] ? index : out[channel];
      }
    }
  }

  void operator()(const Tile& tile, const Sliding& geometry, const PixelRun& run) const {
    const SlidingAxis& x = geometry.x;
    for (int64_t done = 0; done < run.count;) {
      const int64_t pixel = run.index + done;
      kernels::Pool pool = {
          .pixels = 1,
          .channels = geometry.channels,
          .pixel_step = x.stride * x.step,
          .takes_max = kind == PoolParams::maximum,
          .divisor = 1,
          .out = tile.out(PoolOutput::kValues) + pixel * out_stride,
          .out_stride = out_stride,
      };
      int64_t origin[kAxes];
      origin[kZ] = cut_window(geometry.z, run.z, kZ, pool);
      origin[kY] = cut_window(geometry.y, run.y, kY, pool);
      origin[kX] = cut_window(x, run.x + done, kX, pool);
      pool.x = tile.in(kOnlyInput) + run.image * geometry.image_step + origin[kZ] * geometry.z.step +
               origin[kY] * geometry.y.step + origin[kX] * x.step;

      // All windows from here that lie wholly inside the row are alike.
      if (!writes_indices && pool.counts[kX] == x.taps) {
        pool.pixels = std::min((x.in - x.reach() - origin[kX]) / x.stride + 1, run.count - done);
      }
      tile.kernels->pool(pool);
      if (writes_indices) {
        write_indices(geometry, pool, origin, tile.out<int64_t>(PoolOutput::kIndices) + pixel * geometry.channels);
      }
      done += pool.pixels;
    }
  }
};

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
  const int64_t pixel_work =
      capped_product({round_up(geometry.channels, kCountedVectorFloats), taps + kWindowOverheadTaps, tap_work});
  geometry.for_each_run(prepare, pixel_work, pooling);
}

void needs_of_pool(Needs& needs) { needs.add(Kernel::pool); }

}  // namespace

const LayerDef kPoolLayer = {
    .inputs = {kFloat},
    .outputs = {kFloat, if_given(kInt64)},
    .traits = kReadsPitched | kWritesPitched,
    .check = check_pool,
    .infer = infer_pool,
    .prepare = prepare_pool,
    .needs = needs_of_pool,
};

}  // namespace sennet::runtime
