#include <limits>

#include "kernels/scalar_math.h"
#include "layers/line_tiles.h"

namespace sennet::runtime {

using kernels::Reduction;

void softmax_lines(const LineBlock& b, const float* x, float* out) {
  float numbers[LineBlock::kMostLines];
  b.reduce(Reduction::max, x, numbers);
  b.mapper()(b.of(out), Op::exp_difference, b.of(x), b.spread(numbers));
  b.reduce(Reduction::sum, out, numbers);
  b.mapper()(b.of(out), Op::div, b.of(out), b.spread(numbers));
}

namespace {

constexpr int64_t kSoftmaxWork = 48;

/// Given each line's maximum, and its sum of e^(x - maximum).
void finish_lines(const Tile& t, const LineBlock& b, bool logarithm, const float* maxima, const float* sums) {
  const Mapper map = b.mapper();
  const Mapper::Rows out = b.of(t.out());
  float logs[LineBlock::kMostLines];
  if (logarithm) b.line_mapper()({logs, 0}, Op::log, {sums});
  map(out, logarithm ? Op::sub : Op::exp_difference, b.of(t.in(0)), b.spread(maxima));
  map(out, logarithm ? Op::sub : Op::div, out, b.spread(logarithm ? logs : sums));
}

void prepare_in_chunks(Prepare& c, const LineTiles& tiles, bool logarithm) {
  const int64_t lines = tiles.lines().count(), chunks = tiles.chunks();
  const size_t maxima = c.scratch(chunks * lines), sums = c.scratch(chunks * lines);
  tiles.phase(c, [=](const Tile& t, const LineBlock& b) {
    const int64_t at = b.chunk * lines + b.first_line;
    b.reduce(Reduction::max, t.in(0), t.scratch(maxima) + at);
    b.reduce(Reduction::sum_exp, t.in(0), t.scratch(sums) + at, t.scratch(maxima) + at);
  });
  c.ranges(lines, chunks * 16 * kScalarWork, [=](const Tile& t, int64_t begin, int64_t end) {
    for (int64_t line = begin; line < end; ++line) {
      float *maximum = t.scratch(maxima) + line, *sum = t.scratch(sums) + line;
      float highest = *maximum;
      for (int64_t i = 1; i < chunks; ++i) highest = std::max(highest, maximum[i * lines]);
      double total = 0;
      for (int64_t i = 0; i < chunks; ++i) {
        // A chunk that is masked out entirely has a NaN for its sum.
        if (maximum[i * lines] == -std::numeric_limits<float>::infinity()) continue;
        total += sum[i * lines] * kernels::scalar::exp(double{maximum[i * lines]} - highest);
      }
      *maximum = highest;
      *sum = static_cast<float>(total);
    }
  });
  tiles.phase(c, [=](const Tile& t, const LineBlock& b) {
    finish_lines(t, b, logarithm, t.scratch(maxima) + b.first_line, t.scratch(sums) + b.first_line);
  });
}

/// Rows shorter than a vector, such as a detector's two classes, are turned into columns first.
void softmax_short_rows(const Tile& t, const LineBlock& b) {
  float columns[8 * LineBlock::kMostLines];
  t.kernels->transpose(t.in(0) + b.offset, b.stride, columns, b.lines, b.lines, b.length);
  softmax_lines({b.kernels, true, b.lines, b.length, b.lines}, columns, columns);
  t.kernels->transpose(columns, b.lines, t.out() + b.offset, b.stride, b.length, b.lines);
}

void prepare_softmax(Prepare& c) {
  const auto p = c.layer.as<SoftmaxParams>();
  const LineTiles tiles(Lines(c.out(), p.axis), kSoftmaxWork);
  if (tiles.chunks() > 1) return prepare_in_chunks(c, tiles, p.logarithm);
  tiles.phase(c, [logarithm = p.logarithm](const Tile& t, const LineBlock& b) {
    if (!logarithm && !b.down_columns && b.length <= 8 && b.lines >= 8) return softmax_short_rows(t, b);
    if (!logarithm) return softmax_lines(b, t.in(0), t.out());
    float maxima[LineBlock::kMostLines], sums[LineBlock::kMostLines];
    b.reduce(Reduction::max, t.in(0), maxima);
    b.reduce(Reduction::sum_exp, t.in(0), sums, maxima);
    finish_lines(t, b, true, maxima, sums);
  });
}

void infer_softmax(Infer& c) {
  c.axis(c.layer.as<SoftmaxParams>().axis, c.in(0).rank());
  infer_same_shape(c);
}

}  // namespace

const LayerDef kSoftmaxLayer = {
    .inputs = {kFloat},
    .outputs = {kFloat},
    .traits = kInPlace,
    .infer = infer_softmax,
    .prepare = prepare_softmax,
};

}  // namespace sennet::runtime
