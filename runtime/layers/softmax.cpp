#include <limits>

#include "kernels/scalar_math.h"
#include "layers/line_tiles.h"

// Softmax is e^(x - maximum) over the sum of those along a line. Subtracting the line's maximum changes nothing but
// keeps the powers from overflowing. A line that fits into one chunk is done by one tile. Longer lines take three
// phases: a maximum and a sum for each chunk, those of the whole line, and the result.
namespace sennet::runtime {
namespace {

using kernels::Reduction;

/// For each element: four passes over it.
constexpr int64_t kSoftmaxElementWork = 4 * kElementWork;
/// Merging one chunk's sum takes a scalar exponential in double.
constexpr int64_t kSoftmaxMergeWork = 16 * kScalarWork;
/// The floats of a typical vector. Rows no longer than this are turned into columns, if there are as many to fill it.
constexpr int64_t kSoftmaxShortRow = 8;

/// Given each line's maximum, and its sum of e^(x - maximum).
void write_softmax(const Tile& tile, const LineBlock& block, bool logarithm, const float* maxima, const float* sums) {
  const Mapper map = block.mapper();
  const kernels::Source values = block.of(tile.in(kOnlyInput));
  const Mapper::Rows out = block.of(tile.out());
  if (logarithm) {
    float logs[LineBlock::kMostLines];
    block.line_mapper()({logs, 0}, Op::log, {sums});
    map(out, Op::sub, values, block.spread(maxima));
    map(out, Op::sub, out, block.spread(logs));
  } else {
    map(out, Op::exp_difference, values, block.spread(maxima));
    map(out, Op::div, out, block.spread(sums));
  }
}

void measure_softmax(const Tile& tile, const LineBlock& block, float* maxima, float* sums) {
  block.reduce(Reduction::max, tile.in(kOnlyInput), maxima);
  block.reduce(Reduction::sum_exp, tile.in(kOnlyInput), sums, maxima);
}

/// Replaces the first chunk's maximum and sum with those of the whole line. Chunks lie `stride` floats apart.
void merge_softmax_chunks(float* maxima, float* sums, int64_t chunks, int64_t stride) {
  float highest = maxima[0];
  for (int64_t chunk = 1; chunk < chunks; ++chunk) highest = std::max(highest, maxima[chunk * stride]);
  double total = 0;
  for (int64_t chunk = 0; chunk < chunks; ++chunk) {
    // A chunk that is masked out entirely has a NaN for its sum.
    const float maximum = maxima[chunk * stride];
    if (maximum == -std::numeric_limits<float>::infinity()) continue;
    total += sums[chunk * stride] * kernels::scalar::exp(double{maximum} - highest);
  }
  maxima[0] = highest;
  sums[0] = static_cast<float>(total);
}

void softmax_in_chunks(Prepare& prepare, const LineTiles& tiles, bool logarithm) {
  const int64_t lines = tiles.lines().count();
  const int64_t chunks = tiles.chunks();
  const size_t maxima = prepare.scratch(chunks * lines);
  const size_t sums = prepare.scratch(chunks * lines);
  tiles.phase(prepare, [=](const Tile& tile, const LineBlock& block) {
    const int64_t first = block.chunk * lines + block.first_line;
    measure_softmax(tile, block, tile.scratch(maxima) + first, tile.scratch(sums) + first);
  });
  prepare.ranges(lines, chunks * kSoftmaxMergeWork, [=](const Tile& tile, int64_t begin, int64_t end) {
    for (int64_t line = begin; line < end; ++line) {
      merge_softmax_chunks(tile.scratch(maxima) + line, tile.scratch(sums) + line, chunks, lines);
    }
  });
  tiles.phase(prepare, [=](const Tile& tile, const LineBlock& block) {
    write_softmax(tile, block, logarithm, tile.scratch(maxima) + block.first_line,
                  tile.scratch(sums) + block.first_line);
  });
}

/// For rows such as a detector's two classes.
void softmax_short_rows(const Tile& tile, const LineBlock& rows) {
  float turned[kSoftmaxShortRow * LineBlock::kMostLines];
  const LineBlock columns = {
      .kernels = rows.kernels, .down_columns = true, .lines = rows.lines, .length = rows.length, .stride = rows.lines};
  rows.kernels.transpose(tile.in(kOnlyInput) + rows.offset, rows.stride, turned, rows.lines, rows.lines, rows.length);
  softmax_lines(columns, turned, turned);
  rows.kernels.transpose(turned, rows.lines, tile.out() + rows.offset, rows.stride, rows.length, rows.lines);
}

void softmax_whole_lines(const Tile& tile, const LineBlock& block, bool logarithm) {
  if (logarithm) {
    float maxima[LineBlock::kMostLines];
    float sums[LineBlock::kMostLines];
    measure_softmax(tile, block, maxima, sums);
    write_softmax(tile, block, logarithm, maxima, sums);
  } else if (!block.down_columns && block.length <= kSoftmaxShortRow && block.lines >= kSoftmaxShortRow) {
    softmax_short_rows(tile, block);
  } else {
    softmax_lines(block, tile.in(kOnlyInput), tile.out());
  }
}

void infer_softmax(Infer& infer) {
  infer.axis(infer.layer.as<SoftmaxParams>().axis, infer.in(kOnlyInput).rank());
  infer_same_shape(infer);
}

void prepare_softmax(Prepare& prepare) {
  const auto params = prepare.layer.as<SoftmaxParams>();
  const bool logarithm = params.logarithm != 0;
  const LineTiles tiles(Lines(prepare.out(), params.axis), kSoftmaxElementWork);
  if (tiles.chunks() > 1) {
    softmax_in_chunks(prepare, tiles, logarithm);
    return;
  }
  tiles.phase(prepare,
              [logarithm](const Tile& tile, const LineBlock& block) { softmax_whole_lines(tile, block, logarithm); });
}

void needs_of_softmax(Needs& needs) {
  needs.add(Kernel::reduce);
  needs.add({Op::log, Op::sub, Op::exp_difference, Op::div});
}

}  // namespace

void softmax_lines(const LineBlock& block, const float* values, float* out) {
  SENNET_ASSERT(block.lines <= LineBlock::kMostLines);
  const Mapper map = block.mapper();
  // First each line's maximum, then its sum.
  float per_line[LineBlock::kMostLines];
  block.reduce(Reduction::max, values, per_line);
  map(block.of(out), Op::exp_difference, block.of(values), block.spread(per_line));
  block.reduce(Reduction::sum, out, per_line);
  map(block.of(out), Op::div, block.of(out), block.spread(per_line));
}

const LayerDef kSoftmaxLayer = {
    .inputs = {kFloat},
    .outputs = {kFloat},
    .traits = kInPlace,
    .infer = infer_softmax,
    .prepare = prepare_softmax,
    .needs = needs_of_softmax,
};

}  // namespace sennet::runtime
