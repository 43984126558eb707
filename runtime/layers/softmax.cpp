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
/// Chunks of a line that one round merges, so that a run can pause within a very long one.
constexpr int64_t kSoftmaxChunksPerRound = 512;
/// The floats of the widest vector. Rows no longer than this are turned into columns, if there are as many to fill it.
constexpr int64_t kSoftmaxShortRow = 16;
/// Rows that are turned at a time. They take at most 8 KB of the stack.
constexpr int64_t kSoftmaxTurnedRows = 128;
/// From this length on, one loop over a row for all passes outweighs having to wait for the row's sum.
constexpr int64_t kSoftmaxLongRow = 64;

/// Given each line's maximum, and its sum of e^(x - maximum).
void write_softmax(const LineBlock& block, const float* from, float* to, bool logarithm, const float* maxima,
                   const float* sums) {
  const Mapper map = block.mapper();
  const kernels::Source values = block.of(from);
  const Mapper::Rows out = block.of(to);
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

void measure_softmax(const LineBlock& block, const float* values, float* maxima, float* sums) {
  block.reduce(Reduction::max, values, maxima);
  block.reduce(Reduction::sum_exp, values, sums, maxima);
}

/// Replaces each line's first maximum and sum with those of the whole line. Both arrays are [chunks, lines].
struct SoftmaxMerge {
  Split lines;
  /// One for each round.
  Split chunks;
  size_t maxima_offset;
  size_t sums_offset;
  /// Of what each line's rounds so far have found.
  size_t progress_offset;

  struct Progress {
    double total;
    float highest;
  };

  void merge_line(const Tile& tile, int64_t line) const {
    float* maxima = tile.scratch(maxima_offset) + line;
    float* sums = tile.scratch(sums_offset) + line;
    Progress& progress = tile.scratch<Progress>(progress_offset)[line];
    if (tile.round == 0) {
      float highest = maxima[0];
      for (int64_t chunk = 1; chunk < chunks.count; ++chunk) highest = std::max(highest, maxima[chunk * lines.count]);
      progress = {.total = 0, .highest = highest};
    }
    for (int64_t chunk = chunks.begin(tile.round); chunk < chunks.end(tile.round); ++chunk) {
      // A chunk that is masked out entirely has a NaN for its sum.
      const float maximum = maxima[chunk * lines.count];
      if (maximum == -std::numeric_limits<float>::infinity()) continue;
      progress.total += sums[chunk * lines.count] * kernels::scalar::exp(double{maximum} - progress.highest);
    }
    maxima[0] = progress.highest;
    sums[0] = static_cast<float>(progress.total);
  }

  void operator()(const Tile& tile, int64_t index) const {
    for (int64_t line = lines.begin(index); line < lines.end(index); ++line) merge_line(tile, line);
  }
};

void softmax_in_chunks(Prepare& prepare, const LineTiles& tiles, bool logarithm) {
  const int64_t lines = tiles.lines().count();
  const size_t maxima = prepare.scratch(tiles.chunks() * lines);
  const size_t sums = prepare.scratch(tiles.chunks() * lines);
  const size_t progress = prepare.scratch<SoftmaxMerge::Progress>(lines);
  tiles.phase(prepare, [=](const Tile& tile, const LineBlock& block) {
    const int64_t first = block.chunk * lines + block.first_line;
    measure_softmax(block, tile.in(kOnlyInput), tile.scratch(maxima) + first, tile.scratch(sums) + first);
  });

  const Split chunks = Split::at_most(tiles.chunks(), kSoftmaxChunksPerRound);
  const int64_t line_work = chunks.size * kSoftmaxMergeWork;
  const SoftmaxMerge merge = {.lines = Split::by_work(lines, line_work),
                              .chunks = chunks,
                              .maxima_offset = maxima,
                              .sums_offset = sums,
                              .progress_offset = progress};
  prepare.phase(merge.lines.tiles, merge.lines.size * line_work, merge, chunks.tiles);

  tiles.phase(prepare, [=](const Tile& tile, const LineBlock& block) {
    write_softmax(block, tile.in(kOnlyInput), tile.out(), logarithm, tile.scratch(maxima) + block.first_line,
                  tile.scratch(sums) + block.first_line);
  });
}

void softmax_as_it_lies(const LineBlock& block, const float* values, float* out, bool logarithm) {
  if (!logarithm) {
    softmax_lines(block, values, out);
    return;
  }
  float maxima[LineBlock::kMostLines];
  float sums[LineBlock::kMostLines];
  measure_softmax(block, values, maxima, sums);
  write_softmax(block, values, out, logarithm, maxima, sums);
}

/// For rows such as a detector's few classes.
void softmax_short_rows(const Tile& tile, const LineBlock& rows, bool logarithm) {
  float turned[kSoftmaxShortRow * kSoftmaxTurnedRows];
  for (int64_t first = 0; first < rows.lines; first += kSoftmaxTurnedRows) {
    const int64_t count = std::min(kSoftmaxTurnedRows, rows.lines - first);
    const int64_t offset = rows.offset + first * rows.stride;
    const LineBlock columns = {
        .kernels = rows.kernels, .down_columns = true, .lines = count, .length = rows.length, .stride = count};
    rows.kernels.transpose(tile.in(kOnlyInput) + offset, rows.stride, turned, count, count, rows.length);
    softmax_as_it_lies(columns, turned, turned, logarithm);
    rows.kernels.transpose(turned, count, tile.out() + offset, rows.stride, rows.length, count);
  }
}

void softmax_long_rows(const Tile& tile, const LineBlock& rows) {
  SENNET_ASSERT(rows.stride == rows.length);
  float maxima[LineBlock::kMostLines];
  rows.reduce(Reduction::max, tile.in(kOnlyInput), maxima);
  rows.kernels.softmax_rows({.rows = rows.lines,
                             .length = rows.length,
                             .x = tile.in(kOnlyInput) + rows.offset,
                             .maxima = maxima,
                             .out = tile.out() + rows.offset});
}

void softmax_whole_lines(const Tile& tile, const LineBlock& block, bool logarithm) {
  if (!block.down_columns && block.length <= kSoftmaxShortRow && block.lines >= kSoftmaxShortRow) {
    softmax_short_rows(tile, block, logarithm);
  } else if (!block.down_columns && block.length >= kSoftmaxLongRow && !logarithm) {
    softmax_long_rows(tile, block);
  } else {
    softmax_as_it_lies(block, tile.in(kOnlyInput), tile.out(), logarithm);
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
  needs.add(Kernel::softmax_rows);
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
