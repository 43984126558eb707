#include "kernels/shuffles.h"
#include "layers/rectangles.h"
#include "layers/resize_axis.h"

// One pass of an interpolating Resize. The kernels' lanes go along what lies behind the resized axis. Where that is
// only a few elements, as in a plane or a picture, a tile transposes several lines so that they become the lanes. Each
// output is the same sum either way.
namespace sennet::runtime {
namespace {

/// Fewer channels than the floats of a typical vector cost as much to blend as a full one.
constexpr int64_t kBlendedPerVector = 8;
/// The lines that are transposed together. With fewer than the least, the transposes cost more than they gain.
constexpr int64_t kTurnedLines = 32;
constexpr int64_t kLeastTurnedLines = 4;
/// The elements of each such line that a tile aims to hold, which makes 16 KB of floats, and the most that it may.
constexpr int64_t kTurnedElements = 128;
constexpr int64_t kMostTurnedElements = 1024;

struct FilterPass {
  AxisTaps taps;
  Lines lines;
  PassTensor from;
  PassTensor to;
  /// All passes over a tensor of uint8 use the kernel that never fuses, also those between floats.
  bool is_of_bytes;

  /// Each tap is a load and a multiply-add.
  int64_t element_work() const { return 2 * taps.count + (is_of_bytes ? 2 : 1) * kElementWork; }

  /// The output indices from `first` on.
  void blend(const Tile& tile, int64_t first, int64_t count, int64_t channels, const std::byte* x, int64_t stride,
             std::byte* out) const {
    const int32_t* indices = taps.indices + first * taps.count;
    const float* weights = taps.weights + first * taps.count;
    if (is_of_bytes) {
      SENNET_ASSERT(taps.count == 2 && !taps.is_outside);
      kernels::shuffle_kernels().blend({.count = count,
                                        .channels = channels,
                                        .x = x,
                                        .reads_bytes = from.element_bytes == 1,
                                        .stride = stride,
                                        .indices = indices,
                                        .weights = weights,
                                        .out = out,
                                        .writes_bytes = to.element_bytes == 1});
      return;
    }
    auto* floats = reinterpret_cast<float*>(out);
    tile.kernels->blend({.count = count,
                         .taps = taps.count,
                         .channels = channels,
                         .x = reinterpret_cast<const float*>(x),
                         .stride = stride,
                         .indices = indices,
                         .weights = weights,
                         .out = floats});
    for (int64_t i = 0; taps.is_outside && i < count; ++i) {
      if (taps.is_outside[first + i]) std::fill_n(floats + i * channels, channels, taps.outside_value);
    }
  }
};

/// Its items are the output's elements, and a row is the `lines.inner` of one index.
struct RowPass : FilterPass {
  void operator()(const Tile& tile, int64_t begin, int64_t end) const {
    const auto blend_rows = [&](int64_t row, int64_t rows, int64_t channel, int64_t channels) {
      const int64_t source = row / taps.out_size * lines.length * lines.inner + channel;
      blend(tile, row % taps.out_size, rows, channels, from.place.in(tile) + source * from.element_bytes, lines.inner,
            to.place.in(tile) + (row * lines.inner + channel) * to.element_bytes);
    };
    for_each_rectangle(begin, end, lines.inner, taps.out_size, blend_rows);
  }
};

/// The input indices that a piece of the output indices reads.
struct SourceSpan {
  int64_t first;
  int64_t count;
};

/// Its items are the pieces of each group of lines. A piece's indices count from the start of its span.
struct TurnedPass : FilterPass {
  Split groups;
  Split pieces;
  const SourceSpan* spans;
  size_t inputs_offset;
  size_t outputs_offset;

  void operator()(const Tile& tile, int64_t begin, int64_t end) const {
    std::byte* inputs = tile.local<std::byte>(inputs_offset);
    std::byte* outputs = tile.local<std::byte>(outputs_offset);
    for (int64_t item = begin; item < end; ++item) {
      const int64_t line = groups.begin(item / pieces.tiles);
      const int64_t count = groups.length(item / pieces.tiles);
      const int64_t piece = item % pieces.tiles;
      const int64_t source = (line * lines.length + spans[piece].first) * lines.inner;
      const int64_t target = (line * taps.out_size + pieces.begin(piece)) * lines.inner;
      copy_block(tile, from.element_bytes, spans[piece].count * lines.inner, count,
                 from.place.in(tile) + source * from.element_bytes, {1, lines.length * lines.inner}, inputs,
                 {count, 1});
      blend(tile, pieces.begin(piece), pieces.length(piece), lines.inner * count, inputs, lines.inner * count, outputs);
      copy_block(tile, to.element_bytes, count, pieces.length(piece) * lines.inner, outputs, {1, count},
                 to.place.in(tile) + target * to.element_bytes, {taps.out_size * lines.inner, 1});
    }
  }
};

/// False if transposing does not suit the pass.
bool add_turned_pass(Prepare& prepare, const FilterPass& pass) {
  const AxisTaps& taps = pass.taps;
  const Lines& lines = pass.lines;
  const int64_t full_vector = pass.is_of_bytes ? kernels::kShuffleBytes : kBlendedPerVector;
  const int64_t shrinking = divide_up(lines.length, taps.out_size);
  // A pass that skips most of its input would transpose that for nothing.
  const bool reads_most = shrinking * lines.inner <= 2 * taps.count * kBlendedPerVector;
  if (lines.inner >= full_vector || lines.outer < kLeastTurnedLines || !reads_most) return false;

  const Split pieces = Split::at_most(taps.out_size, kTurnedElements / (shrinking * lines.inner), kBlendedPerVector);
  SourceSpan* spans = prepare.table<SourceSpan>(pieces.tiles);
  if (!spans) return false;
  int64_t longest = 0;
  for (int64_t piece = 0; piece < pieces.tiles; ++piece) {
    const auto [least, most] = std::minmax_element(taps.indices + pieces.begin(piece) * taps.count,
                                                   taps.indices + pieces.end(piece) * taps.count);
    spans[piece] = {.first = *least, .count = *most - *least + 1};
    longest = std::max(longest, spans[piece].count);
  }
  if (longest * lines.inner > kMostTurnedElements) return false;
  for (int64_t i = 0; i < taps.out_size * taps.count; ++i) {
    taps.indices[i] -= static_cast<int32_t>(spans[i / taps.count / pieces.size].first);
  }

  const Split groups = Split::at_most(lines.outer, kTurnedLines, kTurnedLines / 2);
  const int64_t inputs = longest * lines.inner * groups.size;
  const int64_t outputs = pieces.size * lines.inner * groups.size;
  const TurnedPass body = {pass, groups, pieces, spans, prepare.local(inputs), prepare.local(outputs)};
  const int64_t work = (inputs + outputs) * kElementWork + outputs * pass.element_work();
  prepare.ranges(groups.tiles * pieces.tiles, work, body);
  return true;
}

}  // namespace

void add_filter_pass(Prepare& prepare, const AxisTaps& taps, const Lines& lines, PassTensor from, PassTensor to) {
  const FilterPass pass = {
      .taps = taps, .lines = lines, .from = from, .to = to, .is_of_bytes = prepare.output().type == DataType::uint8};
  if (add_turned_pass(prepare, pass)) return;
  const int64_t work = pass.element_work() * round_up(lines.inner, kBlendedPerVector) / lines.inner;
  prepare.ranges(lines.outer * taps.out_size * lines.inner, work, RowPass{pass}, tile_step_for_rows(lines.inner, work));
}

}  // namespace sennet::runtime
