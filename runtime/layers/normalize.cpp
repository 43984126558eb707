#include <cmath>

#include "layers/line_tiles.h"

namespace sennet::runtime {
namespace {

using kernels::Reduction;

bool check_normalize(const Layer& layer) {
  const auto p = layer.as<NormalizeParams>();
  return up_to(p.kind, NormalizeParams::length) && in_range(p.groups, 0, kMaxSize);
}

void infer_normalize(Infer& c) {
  const auto p = c.layer.as<NormalizeParams>();
  const Dims x = c.in(0);
  const int first = c.axis(p.first, x.rank()), last = c.axis(p.last, x.rank());
  c.require(first <= last, "the axes to normalize are out of order");
  if (p.groups)
    c.same(x.product(last + 1), x.product(last + 1) / p.groups * p.groups, "channels, a multiple of the groups");
  c.require(c.layer.program.empty() || first == x.rank() - 1 || last == x.rank() - 2,
            "these axes cannot take a program");
  c.set_with_program(x);
}

struct Normalization {
  NormalizeParams p;
  Epilogue epilogue;
  int64_t row_length;

  /// Each line's mean (0 unless it is subtracted), and its sum of squares around that.
  void measure(const Tile& t, const LineBlock& b, float* means, float* squares) const {
    if (p.kind == NormalizeParams::standard) {
      b.reduce(Reduction::sum, t.in(0), means);
      const auto length = static_cast<float>(b.length);
      b.line_mapper()({means, 0}, Op::div, {means}, {&length, 0, true});
    } else {
      std::fill_n(means, b.lines, 0.0f);
    }
    b.reduce(Reduction::sum_squares, t.in(0), squares, means);
  }

  float scale_for(float squares, float count) const {
    const auto epsilon = static_cast<float>(p.epsilon);
    if (p.kind != NormalizeParams::length) return 1 / std::sqrt(squares / count + epsilon);
    const float length = std::max(std::sqrt(squares), epsilon);
    return length == 0 ? 0 : 1 / length;
  }

  void apply(const Tile& t, const LineBlock& b, const float* means, const float* scales) const {
    // A few rows at a time, so that the program finds them in the first-level cache.
    const Mapper whole = b.mapper();
    const int64_t step = std::max<int64_t>(4096 / whole.columns, 1);
    for (int64_t row = 0; row < whole.rows; row += step) {
      const Mapper map = {b.kernels, std::min(step, whole.rows - row), whole.columns};
      const int64_t at = b.offset + row * b.stride, line = b.down_columns ? 0 : row;
      map({t.out() + at, b.stride}, Op::normalize, {t.in(0) + at, b.stride}, b.spread(means + line),
          b.spread(scales + line));
      epilogue.apply(t, at / row_length, at % row_length, map.rows, map.columns);
    }
  }
};

/// Merges the statistics of chunks, and of the channels in a group, as Chan, Golub and LeVeque describe.
void prepare_in_chunks(Prepare& c, const LineTiles& tiles, const Normalization& n) {
  const int64_t lines = tiles.lines().count(), chunks = tiles.chunks();
  const int64_t group = n.p.groups ? tiles.lines().inner / n.p.groups : 1;
  const size_t means = c.scratch(chunks * lines), squares = c.scratch(chunks * lines);
  tiles.phase(c, [=](const Tile& t, const LineBlock& b) {
    const int64_t at = b.chunk * lines + b.first_line;
    n.measure(t, b, t.scratch(means) + at, t.scratch(squares) + at);
  });
  c.ranges(lines / group, group * chunks * 8 * kScalarWork, [=](const Tile& t, int64_t begin, int64_t end) {
    for (int64_t first = begin * group; first < end * group; first += group) {
      double count = 0, mean = 0, total = 0;
      for (int64_t chunk = 0; chunk < chunks; ++chunk) {
        const auto added = static_cast<double>(tiles.chunk_length(chunk));
        for (int64_t at = chunk * lines + first; at < chunk * lines + first + group; ++at) {
          const double difference = t.scratch(means)[at] - mean, share = added / (count + added);
          total += t.scratch(squares)[at] + difference * difference * count * share;
          mean += difference * share;
          count += added;
        }
      }
      std::fill_n(t.scratch(means) + first, group, static_cast<float>(mean));
      std::fill_n(t.scratch(squares) + first, group, n.scale_for(static_cast<float>(total), static_cast<float>(count)));
    }
  });
  tiles.phase(c, [=](const Tile& t, const LineBlock& b) {
    n.apply(t, b, t.scratch(means) + b.first_line, t.scratch(squares) + b.first_line);
  });
}

void prepare_normalize(Prepare& c) {
  const auto p = c.layer.as<NormalizeParams>();
  const int rank = c.out().rank(), first = Prepare::wrapped(p.first, rank), last = Prepare::wrapped(p.last, rank);
  const Normalization n = {p, Epilogue(c, Epilogue::kNothing), c.out()[rank - 1]};
  const LineTiles tiles(Lines(c.out(), first, last), 2 * kElementWork + n.epilogue.work(),
                        !c.layer.program.empty() && last < rank - 1);
  if (tiles.chunks() > 1 || p.groups) return prepare_in_chunks(c, tiles, n);
  tiles.phase(c, [n](const Tile& t, const LineBlock& b) {
    float means[LineBlock::kMostLines], scales[LineBlock::kMostLines];
    n.measure(t, b, means, scales);
    for (int64_t i = 0; i < b.lines; ++i) scales[i] = n.scale_for(scales[i], static_cast<float>(b.length));
    n.apply(t, b, means, scales);
  });
}

}  // namespace

const LayerDef kNormalizeLayer = {
    .inputs = {kFloat},
    .outputs = {kFloat},
    .traits = kHasProgram | kInPlace,
    .check = check_normalize,
    .infer = infer_normalize,
    .prepare = prepare_normalize,
};

}  // namespace sennet::runtime
