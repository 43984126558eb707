#include "kernels/shuffles.h"

#include <cstring>

#include "platform/assert.h"
#include "sixteen_bytes.h"

// Shuffles, transposes and blends of narrow elements. Where a row does not end with a whole vector, its last vector
// overlaps the one before, so no target may overlap its source.
namespace sennet::kernels::SENNET_ISA {
namespace {

/// Stretches that are shuffled side by side, and the bytes of each. That is at most 16 KB of the target, which stays in
/// the first-level cache. With fewer than the least, loading a window once for all of them gains nothing.
constexpr int64_t kStretchesAtOnce = 32;
constexpr int64_t kLeastStretchesAtOnce = 4;
constexpr int64_t kLongestStretchAtOnce = 512;
/// Up to this many rows or columns beyond the last whole square move faster one by one than as another square.
constexpr int64_t kMostLinesBeyondSquares = 2;

/// The start of the vector of `lanes` that covers `next`, in a row of `length`.
SENNET_INLINE int64_t start_within(int64_t next, int64_t lanes, int64_t length) {
  return next + lanes <= length ? next : length - lanes;
}

SENNET_INLINE ByteVector through_windows(const std::byte* from, const ShuffleWindow* windows, int64_t count) {
  ByteVector result = pick_bytes(load_vector(from + windows[0].offset), load_vector(windows[0].picks));
  for (int64_t i = 1; i < count; ++i) {
    result = merge_bytes(result, pick_bytes(load_vector(from + windows[i].offset), load_vector(windows[i].picks)));
  }
  return result;
}

/// Stretch by stretch. A kWindows of 0 stands for any number.
template <int kWindows>
SENNET_KERNEL void shuffle_across(const Shuffle& arguments) {
  const Shuffle call = arguments;  // A copy that the stores cannot alias.
  const int64_t count = kWindows > 0 ? kWindows : call.windows_per_vector;
  const int64_t last = call.bytes - kShuffleBytes;
  for (int64_t stretch = 0; stretch < call.count; ++stretch) {
    const std::byte* from = call.from + stretch * call.from_step;
    std::byte* to = call.to + stretch * call.to_step;
    const ShuffleWindow* windows = call.windows;
    for (int64_t at = 0; at < last; at += kShuffleBytes) {
      store_vector(to + at, through_windows(from, windows, count));
      windows += count;
    }
    store_vector(to + last, through_windows(from, windows, count));
  }
}

/// One vector of several stretches at a time, so that its windows stay in registers.
template <int kWindows>
SENNET_KERNEL void shuffle_down(const Shuffle& arguments) {
  const Shuffle call = arguments;
  for (int64_t first = 0; first < call.count; first += kStretchesAtOnce) {
    const int64_t count = call.count - first < kStretchesAtOnce ? call.count - first : kStretchesAtOnce;
    const ShuffleWindow* windows = call.windows;
    for (int64_t next = 0; next < call.bytes; next += kShuffleBytes) {
      ByteVector picks[kWindows];
      const std::byte* from[kWindows];
      unrolled<kWindows>([&]<int kIndex>() SENNET_INLINE_LAMBDA {
        picks[kIndex] = load_vector(windows[kIndex].picks);
        from[kIndex] = call.from + first * call.from_step + windows[kIndex].offset;
      });
      std::byte* to = call.to + first * call.to_step + start_within(next, kShuffleBytes, call.bytes);
      for (int64_t i = 0; i < count; ++i) {
        ByteVector result = pick_bytes(load_vector(from[0] + i * call.from_step), picks[0]);
        unrolled<kWindows - 1>([&]<int kIndex>() SENNET_INLINE_LAMBDA {
          const ByteVector loaded = load_vector(from[kIndex + 1] + i * call.from_step);
          result = merge_bytes(result, pick_bytes(loaded, picks[kIndex + 1]));
        });
        store_vector(to + i * call.to_step, result);
      }
      windows += kWindows;
    }
  }
}

void shuffle_bytes(const Shuffle& call) {
  SENNET_ASSERT(call.bytes >= kShuffleBytes && call.windows_per_vector > 0);
  const bool goes_down = call.count >= kLeastStretchesAtOnce && call.bytes <= kLongestStretchAtOnce;
  switch (call.windows_per_vector) {
    case 1: return goes_down ? shuffle_down<1>(call) : shuffle_across<1>(call);
    case 2: return goes_down ? shuffle_down<2>(call) : shuffle_across<2>(call);
    case 3: return goes_down ? shuffle_down<3>(call) : shuffle_across<0>(call);
    case 4: return goes_down ? shuffle_down<4>(call) : shuffle_across<0>(call);
    default: return shuffle_across<0>(call);
  }
}

/// Zipping each row of the first half with its twin in the second turns the bits of an element's position by one. After
/// as many rounds as the side has bits, rows and columns have changed places.
template <int kSize, int kSide, int kRounds>
SENNET_INLINE void zip_rounds(ByteVector (&rows)[kSide]) {
  ByteVector zipped[kSide];
  unrolled<kSide / 2>([&]<int kRow>() SENNET_INLINE_LAMBDA {
    zipped[2 * kRow] = zip_front<kSize>(rows[kRow], rows[kRow + kSide / 2]);
    zipped[2 * kRow + 1] = zip_back<kSize>(rows[kRow], rows[kRow + kSide / 2]);
  });
  unrolled<kSide>([&]<int kRow>() SENNET_INLINE_LAMBDA { rows[kRow] = zipped[kRow]; });
  if constexpr (kRounds > 1) zip_rounds<kSize, kSide, kRounds - 1>(rows);
}

/// Reads `rows` whole vectors and writes `columns`, in order. Steps count bytes.
template <int kSize>
SENNET_INLINE void transpose_square(const std::byte* from, int64_t from_step, std::byte* to, int64_t to_step,
                                    int64_t rows, int64_t columns) {
  constexpr int kSide = kShuffleBytes / kSize;
  ByteVector square[kSide];
  square[0] = load_vector(from);
  unrolled<kSide - 1>([&]<int kIndex>() SENNET_INLINE_LAMBDA {
    if (kIndex + 1 < rows) from += from_step;
    square[kIndex + 1] = load_vector(from);
  });
  zip_rounds<kSize, kSide, kSize == 1 ? 4 : 3>(square);
  unrolled<kSide>([&]<int kColumn>() SENNET_INLINE_LAMBDA {
    if (kColumn < columns) store_vector(to + kColumn * to_step, square[kColumn]);
  });
}

/// Both sides hold a square at least. A band of rows makes whole cache lines of the target.
template <int kSize>
SENNET_KERNEL void transpose_squares(const NarrowTranspose& arguments) {
  constexpr int64_t kSide = kShuffleBytes / kSize;
  constexpr int64_t kBandRows = 4 * kSide;
  const NarrowTranspose call = arguments;
  for (int64_t band = 0; band < call.rows; band += kBandRows) {
    for (int64_t next_column = 0; next_column < call.columns; next_column += kSide) {
      const int64_t column = start_within(next_column, kSide, call.columns);
      for (int64_t next_row = band; next_row < band + kBandRows && next_row < call.rows; next_row += kSide) {
        const int64_t row = start_within(next_row, kSide, call.rows);
        transpose_square<kSize>(call.from + (row * call.from_stride + column) * kSize, call.from_stride * kSize,
                                call.to + (column * call.to_stride + row) * kSize, call.to_stride * kSize, kSide,
                                kSide);
      }
    }
  }
}

/// One side is shorter than a square. Where it makes dense pixels, a vector may reach into the pixels that follow, so
/// only the last few are moved element by element.
template <int kSize>
SENNET_KERNEL void transpose_narrow_side(const NarrowTranspose& arguments) {
  constexpr int64_t kSide = kShuffleBytes / kSize;
  const NarrowTranspose call = arguments;
  const bool reads_pixels = call.columns < call.rows;
  const int64_t channels = reads_pixels ? call.columns : call.rows;
  const int64_t pixels = reads_pixels ? call.rows : call.columns;
  const int64_t from_step = call.from_stride * kSize;
  const int64_t to_step = call.to_stride * kSize;
  const int64_t from_pixel = reads_pixels ? from_step : kSize;
  const int64_t to_pixel = reads_pixels ? kSize : to_step;

  int64_t done = 0;
  if ((reads_pixels ? call.from_stride : call.to_stride) == channels) {
    for (; (done + kSide - 1) * channels + kSide <= pixels * channels; done += kSide) {
      transpose_square<kSize>(call.from + done * from_pixel, from_step, call.to + done * to_pixel, to_step,
                              reads_pixels ? kSide : channels, reads_pixels ? channels : kSide);
    }
  }
  for (int64_t channel = 0; channel < channels; ++channel) {
    const std::byte* from = call.from + channel * (reads_pixels ? kSize : from_step);
    std::byte* to = call.to + channel * (reads_pixels ? to_step : kSize);
    for (int64_t i = done; i < pixels; ++i) std::memcpy(to + i * to_pixel, from + i * from_pixel, kSize);
  }
}

template <int kSize>
void transpose_elements(NarrowTranspose call) {
  constexpr int64_t kSide = kShuffleBytes / kSize;
  if (call.rows < kSide || call.columns < kSide) return transpose_narrow_side<kSize>(call);
  // Of the shorter side, such as 17 channels.
  const bool has_fewer_rows = call.rows < call.columns;
  int64_t& side = has_fewer_rows ? call.rows : call.columns;
  if (const int64_t beyond = side % kSide; beyond > 0 && beyond <= kMostLinesBeyondSquares) {
    NarrowTranspose rest = call;
    (has_fewer_rows ? rest.rows : rest.columns) = beyond;
    side -= beyond;
    rest.from += side * (has_fewer_rows ? call.from_stride : 1) * kSize;
    rest.to += side * (has_fewer_rows ? 1 : call.to_stride) * kSize;
    transpose_narrow_side<kSize>(rest);
  }
  transpose_squares<kSize>(call);
}

void transpose_narrow(const NarrowTranspose& call) {
  SENNET_ASSERT(call.element_bytes == 1 || call.element_bytes == 2);
  if (call.rows <= 0 || call.columns <= 0) return;
  return call.element_bytes == 1 ? transpose_elements<1>(call) : transpose_elements<2>(call);
}

SENNET_INLINE SixteenFloats get_sixteen(const uint8_t* from) { return widen_sixteen(load_vector(from)); }
SENNET_INLINE SixteenFloats get_sixteen(const float* from) {
  return {
      {load_four_floats(from), load_four_floats(from + 4), load_four_floats(from + 8), load_four_floats(from + 12)}};
}
SENNET_INLINE void put_sixteen(uint8_t* to, const SixteenFloats& v) { store_vector(to, round_sixteen(v)); }
SENNET_INLINE void put_sixteen(float* to, const SixteenFloats& v) {
  unrolled<4>([&]<int kFour>() SENNET_INLINE_LAMBDA { store_four_floats(to + 4 * kFour, v.fours[kFour]); });
}

template <class In, class Out>
SENNET_INLINE void blend_sixteen(const In* first, float first_weight, const In* second, float second_weight, Out* out) {
  SixteenFloats sums = get_sixteen(first);
  const SixteenFloats others = get_sixteen(second);
  unrolled<4>([&]<int kFour>() SENNET_INLINE_LAMBDA {
    sums.fours[kFour] = weighted_pair(sums.fours[kFour], first_weight, others.fours[kFour], second_weight);
  });
  put_sixteen(out, sums);
}

template <class In, class Out>
SENNET_KERNEL void blend_pairs(const ByteBlend& arguments) {
  const ByteBlend call = arguments;
  for (int64_t pixel = 0; pixel < call.count; ++pixel) {
    const In* first = reinterpret_cast<const In*>(call.x) + call.indices[2 * pixel] * call.stride;
    const In* second = reinterpret_cast<const In*>(call.x) + call.indices[2 * pixel + 1] * call.stride;
    const float first_weight = call.weights[2 * pixel];
    const float second_weight = call.weights[2 * pixel + 1];
    Out* out = reinterpret_cast<Out*>(call.out) + pixel * call.channels;
    if (call.channels < kShuffleBytes) {
      // From 2^23 on, floats are whole numbers, so adding that rounds.
      constexpr float kRounding = sizeof(Out) == 1 ? 8388608.0f : 0.0f;
      for (int64_t i = 0; i < call.channels; ++i) {
        const float sum = static_cast<float>(first[i]) * first_weight + static_cast<float>(second[i]) * second_weight;
        out[i] = static_cast<Out>(sum + kRounding - kRounding);
      }
      continue;
    }
    for (int64_t next = 0; next < call.channels; next += kShuffleBytes) {
      const int64_t at = start_within(next, kShuffleBytes, call.channels);
      blend_sixteen(first + at, first_weight, second + at, second_weight, out + at);
    }
  }
}

void blend_bytes(const ByteBlend& call) {
  if (call.reads_bytes)
    return call.writes_bytes ? blend_pairs<uint8_t, uint8_t>(call) : blend_pairs<uint8_t, float>(call);
  return call.writes_bytes ? blend_pairs<float, uint8_t>(call) : blend_pairs<float, float>(call);
}

}  // namespace

extern const ShuffleKernels kShuffleKernels;
constinit const ShuffleKernels kShuffleKernels = {
    .shuffle = shuffle_bytes, .transpose = transpose_narrow, .blend = blend_bytes};

}  // namespace sennet::kernels::SENNET_ISA
