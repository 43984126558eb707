#include <cmath>

#include "core/tuning.h"
#include "layers/line_tiles.h"

// Normalize gives (x - mean) x scale, with a mean and a scale for each line. Squares are summed around the mean, in a
// second pass, since subtracting two large sums would lose a small variance. A line that fits into one chunk is
// measured and written by one tile. Longer lines, and channels that share statistics, take three phases.
namespace sennet::runtime {
namespace {

using kernels::Reduction;

/// Of an element, for its line's mean and squares. The second pass finds it in the cache.
constexpr int64_t kMeasuringWork = kElementWork;
/// Merging one chunk's statistics is a division and a few more steps in double.
constexpr int64_t kStatisticsMergeWork = 8 * kScalarWork;
/// Chunks that one round merges for a group, so that a run can pause within a very large one.
constexpr int64_t kStatisticsPerRound = 2048;

struct Normalization {
  NormalizeParams params;
  Epilogue epilogue;
  /// The size of the last axis, by which the program finds its operands.
  int64_t row_length;

  /// Each line's mean (0 unless it is subtracted), and its sum of squares around that.
  void measure(const Tile& tile, const LineBlock& block, float* means, float* squares) const {
    const float* values = tile.in(kOnlyInput);
    if (params.kind == NormalizeParams::standard) {
      block.reduce(Reduction::sum, values, means);
      const auto length = static_cast<float>(block.length);
      block.line_mapper()({means, 0}, Op::div, {means}, {.data = &length, .splat = true});
    } else {
      std::fill_n(means, block.lines, 0.0f);
    }
    block.reduce(Reduction::sum_squares, values, squares, means);
  }

  float scale_for(float squares, float count) const {
    const auto epsilon = static_cast<float>(params.epsilon);
    if (params.kind != NormalizeParams::length) return 1 / std::sqrt(squares / count + epsilon);
    const float length = std::max(std::sqrt(squares), epsilon);
    return length == 0 ? 0 : 1 / length;
  }

  void write(const Tile& tile, const LineBlock& block, const float* means, const float* scales) const {
    const Mapper whole = block.mapper();
    const int64_t rows_at_once = std::max<int64_t>(tuning::kNormalizedAtOnce / whole.columns, 1);
    for (int64_t row = 0; row < whole.rows; row += rows_at_once) {
      const Mapper map = {block.kernels, std::min(rows_at_once, whole.rows - row), whole.columns};
      const int64_t offset = block.offset + row * block.stride;
      const int64_t line = block.down_columns ? 0 : row;
      map({tile.out() + offset, block.stride}, Op::normalize, {tile.in(kOnlyInput) + offset, block.stride},
          block.spread(means + line), block.spread(scales + line));
      epilogue.apply(tile, offset / row_length, offset % row_length, map.rows, map.columns);
    }
  }

  /// For a block of whole lines.
  void operator()(const Tile& tile, const LineBlock& block) const {
    float means[LineBlock::kMostLines];
    float scales[LineBlock::kMostLines];
    measure(tile, block, means, scales);
    for (int64_t i = 0; i < block.lines; ++i) scales[i] = scale_for(scales[i], static_cast<float>(block.length));
    write(tile, block, means, scales);
  }
};

/// Merges the statistics of chunks, and of the lines in a group, as Chan, Golub and LeVeque describe. Both arrays are
/// [chunks, lines]. Each line's mean and scale replace its first chunk's mean and squares.
struct StatisticsMerge {
  Normalization normalization;
  LineTiles tiles;
  int64_t group_lines;
  Split groups;
  /// One for each round.
  Split chunks;
  size_t means_offset;
  size_t squares_offset;
  /// Of what each group's rounds so far have found.
  size_t progress_offset;

  struct Progress {
    double count;
    double mean;
    double squares;
  };

  void merge_group(const Tile& tile, int64_t group) const {
    const int64_t lines = tiles.lines().count();
    float* means = tile.scratch(means_offset) + group * group_lines;
    float* squares = tile.scratch(squares_offset) + group * group_lines;
    Progress* saved = tile.scratch<Progress>(progress_offset) + group;
    Progress all = tile.round == 0 ? Progress{} : *saved;
    for (int64_t chunk = chunks.begin(tile.round); chunk < chunks.end(tile.round); ++chunk) {
      const auto added = static_cast<double>(tiles.chunk_length(chunk));
      for (int64_t i = chunk * lines; i < chunk * lines + group_lines; ++i) {
        const double difference = means[i] - all.mean;
        const double share = added / (all.count + added);
        all.squares += squares[i] + difference * difference * all.count * share;
        all.mean += difference * share;
        all.count += added;
      }
    }
    *saved = all;
    const float scale = normalization.scale_for(static_cast<float>(all.squares), static_cast<float>(all.count));
    std::fill_n(means, group_lines, static_cast<float>(all.mean));
    std::fill_n(squares, group_lines, scale);
  }

  void operator()(const Tile& tile, int64_t index) const {
    for (int64_t group = groups.begin(index); group < groups.end(index); ++group) merge_group(tile, group);
  }
};

/// Writes a range of the rows that lines down the columns cross, with the lines' statistics from the scratch.
struct RowWriter {
  Normalization normalization;
  Lines lines;
  size_t means_offset;
  size_t scales_offset;

  void operator()(const Tile& tile, int64_t begin, int64_t end) const {
    LineBlock block = {.kernels = *tile.kernels, .down_columns = true, .lines = lines.inner, .stride = lines.inner};
    for (int64_t row = begin; row < end; row += block.length) {
      const int64_t first_line = row / lines.length * lines.inner;
      block.length = std::min(end - row, lines.length - row % lines.length);
      block.offset = row * lines.inner;
      normalization.write(tile, block, tile.scratch(means_offset) + first_line,
                          tile.scratch(scales_offset) + first_line);
    }
  }
};

/// `writing` cuts the same lines as `tiles`, for `element_work`.
void normalize_in_chunks(Prepare& prepare, const LineTiles& tiles, const LineTiles& writing, int64_t element_work,
                         const Normalization& normalization) {
  const int64_t lines = tiles.lines().count();
  const int64_t groups = normalization.params.groups;
  const int64_t group_lines = groups ? tiles.lines().inner / groups : 1;
  SENNET_ASSERT(group_lines > 0 && lines % group_lines == 0);
  const size_t means = prepare.scratch(tiles.chunks() * lines);
  const size_t squares = prepare.scratch(tiles.chunks() * lines);
  const size_t progress = prepare.scratch<StatisticsMerge::Progress>(lines / group_lines);

  tiles.phase(prepare, [=](const Tile& tile, const LineBlock& block) {
    const int64_t first = block.chunk * lines + block.first_line;
    normalization.measure(tile, block, tile.scratch(means) + first, tile.scratch(squares) + first);
  });

  const Split chunks = Split::at_most(tiles.chunks(), kStatisticsPerRound / group_lines);
  const int64_t group_work = group_lines * chunks.size * kStatisticsMergeWork;
  const StatisticsMerge merge = {.normalization = normalization,
                                 .tiles = tiles,
                                 .group_lines = group_lines,
                                 .groups = Split::by_work(lines / group_lines, group_work),
                                 .chunks = chunks,
                                 .means_offset = means,
                                 .squares_offset = squares,
                                 .progress_offset = progress};
  prepare.phase(merge.groups.tiles, merge.groups.size * group_work, merge, chunks.tiles);

  // A long program leaves a chunk's tile only a narrow strip of columns. Writing needs no chunks, and takes whole rows.
  const Lines& all = tiles.lines();
  if (all.inner > 1 && all.inner <= TileWork::kLeast / element_work) {
    const int64_t row_work = round_up(all.inner, kCountedVectorFloats) * element_work;
    prepare.ranges(all.outer * all.length, row_work, RowWriter{normalization, all, means, squares});
    return;
  }
  writing.phase(prepare, [=](const Tile& tile, const LineBlock& block) {
    normalization.write(tile, block, tile.scratch(means) + block.first_line, tile.scratch(squares) + block.first_line);
  });
}

bool check_normalize(const Layer& layer) {
  const auto params = layer.as<NormalizeParams>();
  return up_to(params.kind, NormalizeParams::length) && in_range(params.groups, 0, kMaxSize);
}

void infer_normalize(Infer& infer) {
  const auto params = infer.layer.as<NormalizeParams>();
  const Dims shape = infer.in(kOnlyInput);
  const int first = infer.axis(params.first, shape.rank());
  const int last = infer.axis(params.last, shape.rank());
  infer.require(first <= last, "the axes to normalize are out of order");
  if (params.groups) {
    const Dim channels = shape.product(last + 1);
    infer.same(channels, channels / params.groups * params.groups, "channels, a multiple of the groups");
  }
  // A program works on rows of the last axis, so a block's rows must be such rows.
  const bool has_plain_rows = first == shape.rank() - 1 || last == shape.rank() - 2;
  infer.require(infer.layer.program.empty() || has_plain_rows, "these axes cannot take a program");
  infer.set_with_program(shape);
}

void prepare_normalize(Prepare& prepare) {
  const auto params = prepare.layer.as<NormalizeParams>();
  const int rank = prepare.out().rank();
  const int first = Prepare::wrapped(params.first, rank);
  const int last = Prepare::wrapped(params.last, rank);
  const Normalization normalization = {
      .params = params, .epilogue = Epilogue(prepare, Epilogue::kNothing), .row_length = prepare.out()[rank - 1]};

  // Lines before a last axis of size 1 are contiguous, but the program still needs that axis as its rows.
  const bool force_columns = !prepare.layer.program.empty() && last < rank - 1;
  const int64_t element_work = 2 * kElementWork + normalization.epilogue.work();
  const LineTiles tiles(Lines(prepare.out(), first, last), element_work, force_columns);
  if (tiles.chunks() > 1 || params.groups) {
    const LineTiles measuring(tiles.lines(), kMeasuringWork, force_columns);
    normalize_in_chunks(prepare, measuring, tiles, element_work, normalization);
  } else {
    tiles.phase(prepare, normalization);
  }
}

void needs_of_normalize(Needs& needs) {
  needs.add(Kernel::reduce);
  needs.add({Op::div, Op::normalize});
}

}  // namespace

const LayerDef kNormalizeLayer = {
    .inputs = {kFloat},
    .outputs = {kFloat},
    .traits = kHasProgram | kInPlace,
    .check = check_normalize,
    .infer = infer_normalize,
    .prepare = prepare_normalize,
    .needs = needs_of_normalize,
};

}  // namespace sennet::runtime
