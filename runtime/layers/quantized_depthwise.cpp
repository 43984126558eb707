#include "layers/quantized_product.h"

// A QuantizedConv in which each channel has a filter of its own. For a block of pixels and channels, it first
// interleaves the window's rows four at a time into strips, so that one dot product takes four taps of each channel.
namespace sennet::runtime {
namespace {

using kernels::kDepthwisePixels;
using kernels::kPanel;
using kernels::kWordBytes;

/// Up to this many channels are one block, whose rows interleave without gaps. More go in blocks of the second number,
/// so that a block still has a few pixels to share its constants.
constexpr int64_t kMostUncutChannels = 192;
constexpr int64_t kBlockChannels = 128;

/// The words that a block's strips aim to hold. At 16 KB they fit the first-level cache beside the sums.
constexpr int64_t kStripWords = 4096;

struct QuantizedDepthwise {
  ByteProduct product;
  /// A window's rows, in all its planes, make this many words.
  int64_t row_words;
  /// Where windows lie far apart or are dilated, each tap along a row has strips of its own, with one entry for each
  /// pixel. Else a strip holds adjacent columns.
  bool per_tap;
  Split channels;
  /// Of a block, and the entries of its strips.
  int64_t pixels;
  int64_t strip_entries;
  /// The words' offsets for a whole block of channels, and then for the last block.
  const int32_t* offsets = nullptr;
  size_t strips = 0;

  int64_t strip_count(const Sliding& geometry) const { return row_words * (per_tap ? geometry.x.taps : 1); }

  /// Fills `entries` of a strip from the columns `first_column`, `first_column + step` and so on.
  static void fill_strip(const Tile& tile, const SlidingAxis& x, kernels::Interleave call, int64_t first_column,
                         int64_t step, int64_t entries) {
    const auto entries_before = [&](int64_t column) {
      const int64_t distance = std::max<int64_t>(column - first_column, 0);
      return std::min(step == 1 ? distance : divide_up(distance, step), entries);
    };
    const int64_t first = entries_before(0);
    const int64_t last = entries_before(x.in);
    const int64_t entry_bytes = call.channels * kWordBytes;
    uint8_t* strip = call.out;
    if (first < last) {
      for (const uint8_t*& row : call.rows) {
        if (row) row += (first_column + first * step) * x.step;
      }
      call.pixels = last - first;
      call.pixel_step = step * x.step;
      call.out += first * entry_bytes;
      tile.kernels->interleave(call);
    }
    if (first > 0) std::memset(strip, call.fill, first * entry_bytes);
    if (last < entries) std::memset(strip + last * entry_bytes, call.fill, (entries - last) * entry_bytes);
  }

  void fill_strips(const Tile& tile, const Sliding& geometry, const PixelRun& run, int64_t channel, int64_t width,
                   uint8_t zero) const {
    const SlidingAxis& x = geometry.x;
    const uint8_t* image = tile.in<uint8_t>(QuantizedInput::kValues) + run.image * geometry.image_step + channel;
    kernels::Interleave call = {.fill = zero, .channels = width, .out = tile.local<uint8_t>(strips)};
    int64_t plane_tap = 0;
    int64_t row_tap = 0;
    for (int64_t word = 0; word < row_words; ++word) {
      for (const uint8_t*& start : call.rows) {
        const int64_t plane = geometry.z.origin(run.z) + plane_tap * geometry.z.dilation;
        const int64_t row = geometry.y.origin(run.y) + row_tap * geometry.y.dilation;
        const bool is_inside = plane_tap < geometry.z.taps && in_range(plane, 0, geometry.z.in - 1) &&
                               in_range(row, 0, geometry.y.in - 1) && x.in > 0;
        start = is_inside ? image + plane * geometry.z.step + row * geometry.y.step : nullptr;
        if (++row_tap == geometry.y.taps) {
          row_tap = 0;
          ++plane_tap;
        }
      }
      for (int64_t tap = 0; tap < (per_tap ? x.taps : 1); ++tap) {
        if (per_tap) {
          fill_strip(tile, x, call, x.origin(run.x) + tap * x.dilation, x.stride, run.count);
        } else {
          fill_strip(tile, x, call, x.origin(run.x), 1, (run.count - 1) * x.stride + x.reach());
        }
        call.out += strip_entries * width * kWordBytes;
      }
    }
  }

  void run_block(const Tile& tile, const Sliding& geometry, const PixelRun& run, int64_t channel_block) const {
    const int64_t channel = channels.begin(channel_block);
    const int64_t width = channels.length(channel_block);
    const int32_t zero = zero_point_in(tile, QuantizedInput::kZero);
    fill_strips(tile, geometry, run, channel, width, static_cast<uint8_t>(zero));

    alignas(kAlignment) int32_t block[kBlockSums];
    const kernels::Sums sums = {block, round_up(width, kPanel)};
    const int64_t words = geometry.x.taps * row_words;
    tile.kernels->byte_depthwise({
        .extension = tile.extension,
        .pixels = run.count,
        .patch = tile.local<uint8_t>(strips),
        .pixel_step = per_tap ? width : geometry.x.stride * width,
        .offsets = width == channels.size ? offsets : offsets + words,
        .words = words,
        .zero = zero,
        .weights = product.weights(tile, {.matrix = 0, .first = channel, .count = width, .out_column = channel}),
        .out = sums,
    });
    product.finish(tile, sums, run.index, channel, run.count, width);
  }

  /// In the order of the packed weights: by tap along the row, and then by word.
  void list_offsets(const SlidingAxis& x, int64_t width, int32_t* to) const {
    for (int64_t tap = 0; tap < x.taps; ++tap) {
      for (int64_t word = 0; word < row_words; ++word) {
        const int64_t entry = per_tap ? (word * x.taps + tap) * strip_entries : word * strip_entries + tap * x.dilation;
        *to++ = static_cast<int32_t>(entry * width);
      }
    }
  }
};

/// Chooses the size of a block, and the form of its strips.
void cut_into_blocks(QuantizedDepthwise& conv, const Sliding& geometry, int64_t element_work) {
  const SlidingAxis& x = geometry.x;
  const int64_t affordable = TileWork::kMost / (kDepthwisePixels * element_work) / kPanel * kPanel;
  const int64_t most_channels = geometry.channels <= kMostUncutChannels ? kMostUncutChannels : kBlockChannels;
  conv.channels = Split::at_most(geometry.channels, std::clamp<int64_t>(affordable, kPanel, most_channels), kPanel);
  const int64_t padded_width = round_up(conv.channels.size, kPanel);

  const int64_t entries_per_pixel = conv.row_words * std::min(x.stride, x.taps);
  const int64_t elements = std::min({kBlockSums, kStripWords / entries_per_pixel, TileWork::kMost / element_work});
  const int64_t most_pixels = std::max<int64_t>(elements / padded_width / kDepthwisePixels, 1) * kDepthwisePixels;
  conv.pixels = round_up(Split::at_most(x.out, most_pixels, kDepthwisePixels).size, kDepthwisePixels);

  const int64_t adjacent_entries = (conv.pixels - 1) * x.stride + x.reach();
  conv.per_tap = conv.pixels * x.taps < adjacent_entries;
  conv.strip_entries = conv.per_tap ? conv.pixels : adjacent_entries;
}

}  // namespace

void prepare_quantized_depthwise(Prepare& prepare, const Sliding& geometry) {
  QuantizedDepthwise conv = {.product = ByteProduct(prepare),
                             .row_words = divide_up(geometry.z.taps * geometry.y.taps, kWordBytes)};
  const int64_t words = geometry.x.taps * conv.row_words;
  // A word is loaded for each product, and about every other one was interleaved for it.
  const int64_t element_work = 4 * words + kStagesWork + conv.product.epilogue_work();
  cut_into_blocks(conv, geometry, element_work);

  const int64_t strip_words = conv.strip_count(geometry) * conv.strip_entries * conv.channels.size;
  conv.strips = prepare.local<uint8_t>(strip_words * kWordBytes + kernels::kInterleaveSlack);
  int32_t* offsets = prepare.table<int32_t>(2 * words);
  if (!offsets) return;
  conv.list_offsets(geometry.x, conv.channels.size, offsets);
  conv.list_offsets(geometry.x, conv.channels.length(conv.channels.tiles - 1), offsets + words);
  conv.offsets = offsets;

  // Blocks are counted by row, then along it, and last by their channels.
  const int64_t row_blocks = divide_up(geometry.x.out, conv.pixels);
  const int64_t blocks = geometry.pixels() / geometry.x.out * row_blocks * conv.channels.tiles;
  const int64_t block_work = conv.pixels * round_up(conv.channels.size, kPanel) * element_work;
  prepare.ranges(blocks, block_work, [conv, geometry, row_blocks](const Tile& tile, int64_t begin, int64_t end) {
    while (begin < end) {
      const int64_t stretch = begin / conv.channels.tiles;
      const int64_t pixel = stretch / row_blocks * geometry.x.out + stretch % row_blocks * conv.pixels;
      const PixelRun run = geometry.run_at(pixel, std::min(pixel + conv.pixels, geometry.pixels()));
      const int64_t first_block = stretch * conv.channels.tiles;
      for (; begin < std::min(end, first_block + conv.channels.tiles); ++begin) {
        conv.run_block(tile, geometry, run, begin - first_block);
      }
    }
  });
}

}  // namespace sennet::runtime
