#include <cmath>

#include "layers/program.h"

// Layers that make a tensor out of a few numbers.
namespace sennet::runtime {
namespace {

/// Negative if there is no such number.
int64_t float_range_count(float start, float limit, float step) {
  const double count = std::ceil(double{limit - start} / step);
  return count <= kMaxSize ? static_cast<int64_t>(std::max(count, 0.0)) : -1;
}

void infer_range(Infer& c) {
  const Dim start = c.scalar(0), limit = c.scalar(1), step = c.scalar(2);
  if (c.failed()) return;
  if (c.type(0) == DataType::int64) {
    c.require(step != 0, "the step is 0");
    return c.set(0, {step.known() ? max(0 - (start - limit) / step, 0) : c.unknown()});
  }
  float numbers[3];
  for (int i = 0; i < 3; ++i) {
    if (!c.data(i)) return c.set(0, {c.unknown()});
    std::memcpy(numbers + i, c.data(i), sizeof(float));
  }
  c.require(numbers[2] != 0, "the step is 0");
  c.require(std::all_of(numbers, numbers + 3, [](float number) { return std::isfinite(number); }),
            "the start, the limit or the step is NaN or infinite");
  c.set(0, {float_range_count(numbers[0], numbers[1], numbers[2])});
}

void prepare_range(Prepare& c) {
  with_number_type(c.output().type, [&]<class T>(T) {
    c.ranges(c.out().count(), kScalarWork,
             [start = c.value<T>(0), step = c.value<T>(2)](const Tile& t, int64_t begin, int64_t end) {
               for (int64_t i = begin; i < end; ++i) t.out<T>()[i] = plus(start, times(static_cast<T>(i), step));
             });
  });
}

/// SplitMix64's output function, applied to a key and a counter.
uint64_t mixed(uint64_t key, uint64_t counter) {
  uint64_t x = key + (counter + 1) * 0x9e3779b97f4a7c15;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

void infer_random(Infer& c) {
  Dims shape;
  if (c.list(0, shape)) c.set(0, shape);
}

/// A draw is a hash of the seed, the run, the node, the iterations of the loops around it, the row's stream and the
/// place in the row.
void prepare_random(Prepare& c) {
  const auto p = c.layer.as<RandomParams>();
  const int64_t width = product(c.out(), 1);
  c.ranges(c.out().count(), 4 * kScalarWork, [=](const Tile& t, int64_t begin, int64_t end) {
    const RunState& run = *t.run;
    const uint64_t key = mixed(mixed(mixed(mixed(run.seed, 0), run.completed_runs), p.salt), run.loop_place);
    constexpr int64_t kBlock = 256;
    float angles[kBlock];
    for (; begin < end; begin += kBlock) {
      const Mapper map = {*t.kernels, 1, std::min(kBlock, end - begin)};
      const Mapper::Rows out = {t.out() + begin, 0}, angle = {angles, 0};
      for (int64_t i = 0; i < map.columns; ++i) {
        const auto row = static_cast<size_t>((begin + i) / width);
        const uint64_t bits = mixed(mixed(key, row < run.streams.size() ? run.streams[row] : row), (begin + i) % width);
        out.data[i] = static_cast<float>(bits >> 40) * 0x1p-24f;
        angles[i] = static_cast<float>(bits & 0xffffff) * (6.28318531f * 0x1p-24f);
      }
      if (!p.normal) continue;
      // Box and Muller: sqrt(-2 log(1 - u)) cos(angle).
      map.unary(out, Op::affine, out, -1, 1);
      map(out, Op::log, out);
      map.unary(out, Op::affine, out, -2);
      map(out, Op::sqrt, out);
      map(angle, Op::cos, angle);
      map(out, Op::mul, out, angle);
    }
  });
}

}  // namespace

const LayerDef kRangeLayer = {
    .inputs = {by_value(kFloatOrInt64), by_value(kLikeFirstInput), by_value(kLikeFirstInput)},
    .outputs = {kLikeFirstInput},
    .infer = infer_range,
    .prepare = prepare_range,
};

const LayerDef kRandomLayer = {
    .inputs = {by_value(kInt64)},
    .outputs = {kFloat},
    .traits = kImpure,
    .infer = infer_random,
    .prepare = prepare_random,
};

}  // namespace sennet::runtime
