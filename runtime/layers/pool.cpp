#include "layers/program.h"
#include "layers/window.h"

namespace sennet::runtime {
namespace {

bool check_pool(const Layer& layer) {
  const auto p = layer.as<PoolParams>();
  return check_window(p.window) && up_to(p.kind, PoolParams::sum) &&
         std::all_of(p.taps, p.taps + p.window.rank, [](int64_t taps) { return in_range(taps, 1, 1 << 20); });
}

void infer_pool(Infer& c) {
  const auto p = c.layer.as<PoolParams>();
  const int rank = static_cast<int>(p.window.rank);
  Dims shape = c.in(0, rank + 2, rank + 2);
  for (int i = 0; i < rank; ++i) shape[i + 1] = window_positions(c, p.window, i, shape[i + 1], p.taps[i], p.ceil_mode);
  c.set(0, shape);
  c.set(1, shape);
}

struct Pooling {
  PoolParams::Kind kind;
  bool writes_indices, column_major;
  int64_t out_stride;

  /// For one pixel. `origin` is the position of the first tap inside the image.
  void write_indices(const Sliding& g, const kernels::Pool& pool, const int64_t* origin, int64_t* out) const {
    const int64_t taps = pool.counts[0] * pool.counts[1] * pool.counts[2];
    std::fill_n(out, g.channels, 0);
    // Backwards, so that the first of equal maxima stays.
    for (int64_t tap = taps - 1; tap >= 0; --tap) {
      const int64_t i = tap / (pool.counts[1] * pool.counts[2]), j = tap / pool.counts[2] % pool.counts[1],
                    k = tap % pool.counts[2];
      const int64_t z = origin[0] + i * g.z.dilation, y = origin[1] + j * g.y.dilation,
                    x = origin[2] + k * g.x.dilation;
      const int64_t index = column_major ? (x * g.y.in + y) * g.z.in + z : (z * g.y.in + y) * g.x.in + x;
      const float* pixel = pool.x + i * pool.steps[0] + j * pool.steps[1] + k * pool.steps[2];
      for (int64_t c = 0; c < g.channels; ++c) out[c] = pixel[c] == pool.out[c] ? index : out[c];
    }
  }

  void operator()(const Tile& t, const Sliding& g, const PixelRun& run) const {
    const SlidingAxis* axes[] = {&g.z, &g.y, &g.x};
    for (int64_t done = 0; done < run.count;) {
      const int64_t at[] = {run.z, run.y, run.x + done};
      kernels::Pool pool = {.pixels = 1,
                            .channels = g.channels,
                            .pixel_step = g.x.stride * g.x.step,
                            .takes_max = kind == PoolParams::maximum,
                            .divisor = 1,
                            .out = t.out() + (run.index + done) * out_stride,
                            .out_stride = out_stride};
      int64_t origin[3], offset = run.image * g.image_step;
      for (int i = 0; i < 3; ++i) {
        const SlidingAxis& a = *axes[i];
        const SlidingAxis::Inside inside = a.taps_inside(at[i]);
        origin[i] = inside.count ? a.origin(at[i]) + inside.first * a.dilation : 0;
        offset += origin[i] * a.step;
        pool.counts[i] = inside.count;
        pool.steps[i] = a.dilation * a.step;
        if (kind == PoolParams::average) pool.divisor *= static_cast<float>(inside.count);
        if (kind == PoolParams::average_with_padding)
          pool.divisor *= static_cast<float>(a.taps_within(at[i], -a.before, a.in + a.after).count);
      }
      pool.x = t.in(0) + offset;
      if (writes_indices) {
        t.kernels->pool(pool);
        write_indices(g, pool, origin, t.out<int64_t>(1) + (run.index + done) * g.channels);
      } else {
        // All windows from here that lie wholly inside the row are alike.
        if (pool.counts[2] == g.x.taps)
          pool.pixels = std::min((g.x.in - g.x.reach() - origin[2]) / g.x.stride + 1, run.count - done);
        t.kernels->pool(pool);
      }
      done += pool.pixels;
    }
  }
};

void prepare_pool(Prepare& c) {
  const auto p = c.layer.as<PoolParams>();
  const Sliding g(c, p.window, p.taps);
  const Pooling pooling = {p.kind, c.layer.has_output(1), p.column_major_indices != 0, row_stride(c.output())};
  const int64_t taps =
      capped_product({std::min(g.z.taps, g.z.in), std::min(g.y.taps, g.y.in), std::min(g.x.taps, g.x.in)});
  g.for_each_run(c, capped_product({round_up(g.channels, 8), taps + 4, pooling.writes_indices ? kScalarWork : 3}),
                 pooling);
}

void prepare_lrn(Prepare& c) {
  const auto p = c.layer.as<LrnParams>();
  const int64_t channels = c.out()[c.out().rank() - 1];
  const int64_t below = std::min((p.size - 1) / 2, channels - 1), above = std::min(p.size / 2, channels - 1);
  c.ranges(c.out().count() / channels, capped_product({channels, below + above + 8, kElementWork}),
           [=](const Tile& t, int64_t begin, int64_t end) {
             const float* x = t.in(0) + begin * channels;
             const Mapper::Rows out = {t.out() + begin * channels, channels};
             std::fill_n(out.data, (end - begin) * channels, 0.0f);
             for (int64_t shift = -below; shift <= above; ++shift) {
               const int64_t first = std::max<int64_t>(-shift, 0);
               const Mapper::Rows sums = {out.data + first, channels};
               const kernels::Source neighbours = {x + first + shift, channels};
               Mapper{*t.kernels, end - begin, channels - std::max(shift, -shift)}(sums, Op::mul_add, neighbours,
                                                                                   neighbours, sums);
             }
             const Mapper map = {*t.kernels, end - begin, channels};
             map.unary(out, Op::affine, out, static_cast<float>(p.alpha / static_cast<double>(p.size)),
                       static_cast<float>(p.bias));
             map.unary(out, Op::pow_fraction, out, static_cast<float>(-p.beta));
             map(out, Op::mul, out, {x, channels});
           });
}

}  // namespace

const LayerDef kPoolLayer = {
    .inputs = {kFloat},
    .outputs = {kFloat, if_given(kInt64)},
    .traits = kReadsPitched | kWritesPitched,
    .check = check_pool,
    .infer = infer_pool,
    .prepare = prepare_pool,
};

const LayerDef kLrnLayer = {
    .inputs = {kFloat},
    .outputs = {kFloat},
    .check = [](const Layer& layer) { return layer.as<LrnParams>().size >= 1; },
    .infer = [](Infer& c) { c.set(0, c.in(0, 1, kMaxRank)); },
    .prepare = prepare_lrn,
};

}  // namespace sennet::runtime
