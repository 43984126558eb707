#include "dot_product.h"
#include "extensions.h"

// A depthwise convolution of 8-bit levels. Interleaving has put four of a channel's taps into each word, so the dot
// product that serves matrices serves here too, with other levels in each lane.
namespace sennet::kernels::SENNET_ISA {
namespace {

SENNET_INLINE const int8_t* taps_of(const ByteDepthwise& call, int64_t channel) {
  return call.weights.panels + channel / kPanel * call.words * kPanelRowBytes + channel % kPanel * kWordBytes;
}

/// Calls finish(sums, address) for each pixel of one vector of channels.
template <class Finish>
SENNET_INLINE void sum_windows(const ByteDepthwise& call, int64_t channel, Bits start, const int8_t* weights,
                               int64_t weight_step, Finish finish) {
  const int64_t pixel_bytes = call.pixel_step * kWordBytes;
  const int64_t stride = call.out.stride;
  const int64_t words = call.words;
  const int32_t* offsets = call.offsets;
  const uint8_t* patch = call.patch + channel * kWordBytes;
  int32_t* out = call.out.data + channel;
  for (int64_t pixel = 0, pixels = call.pixels; pixel < pixels; pixel += kDepthwisePixels) {
    Bits sums[kDepthwisePixels];
    unrolled<kDepthwisePixels>([&]<int kPixel>() SENNET_INLINE_LAMBDA { sums[kPixel] = start; });
    for (int64_t word = 0; word < words; ++word) {
      const auto taps = AnyDot::weights(load_bits(weights + word * weight_step));
      const uint8_t* levels = patch + pixel * pixel_bytes + int64_t{offsets[word]} * kWordBytes;
      unrolled<kDepthwisePixels>([&]<int kPixel>() SENNET_INLINE_LAMBDA {
        sums[kPixel] = AnyDot::add(sums[kPixel], AnyDot::levels(load_bits(levels + kPixel * pixel_bytes)), taps);
      });
    }
    unrolled<kDepthwisePixels>([&]<int kPixel>()
                                   SENNET_INLINE_LAMBDA { finish(sums[kPixel], out + (pixel + kPixel) * stride); });
  }
}

/// A window of 3 x 3 is three words, whose weights stay in registers. Each column's levels are loaded once.
template <int kStride>
SENNET_KERNEL void convolve_three_words(const ByteDepthwise& call) {
  constexpr int kWords = 3;
  const ByteWeights& weights = call.weights;
  const int64_t column_bytes = int64_t{call.offsets[1]} * kWordBytes;
  const int64_t stride = call.out.stride;
  const int64_t pixels = call.pixels;
  for (int64_t channel = 0; channel < weights.columns; channel += kLanes) {
    const int8_t* first_tap = taps_of(call, channel);
    decltype(AnyDot::weights(Bits())) taps[kWords];
    unrolled<kWords>([&]<int kWord>() SENNET_INLINE_LAMBDA {
      taps[kWord] = AnyDot::weights(load_bits(first_tap + kWord * kPanelRowBytes));
    });
    const Bits start = first_sums<AnyDot>(weights, channel, call.zero);
    const uint8_t* column = call.patch + channel * kWordBytes;
    int32_t* out = call.out.data + channel;
    auto left = AnyDot::levels(load_bits(column));
    auto middle = AnyDot::levels(load_bits(column + column_bytes));
    for (int64_t pixel = 0; pixel < pixels; pixel += kDepthwisePixels) {
      unrolled<kDepthwisePixels>([&]<int>() SENNET_INLINE_LAMBDA {
        if constexpr (kStride == 2) middle = AnyDot::levels(load_bits(column + column_bytes));
        const auto right = AnyDot::levels(load_bits(column + 2 * column_bytes));
        store_bits(out, AnyDot::add(AnyDot::add(AnyDot::add(start, left, taps[0]), middle, taps[1]), right, taps[2]));
        left = kStride == 1 ? middle : right;
        middle = right;
        column += kStride * column_bytes;
        out += stride;
      });
    }
  }
}

SENNET_KERNEL void convolve_byte_channels(const ByteDepthwise& call) {
  const ByteWeights& weights = call.weights;
  for (int64_t channel = 0; channel < weights.columns; channel += kLanes) {
    sum_windows(call, channel, first_sums<AnyDot>(weights, channel, call.zero), taps_of(call, channel), kPanelRowBytes,
                [](Bits sums, int32_t* out) SENNET_INLINE_LAMBDA { store_bits(out, sums); });
  }
}

/// Each window's own sum is its product with weights of 1.
SENNET_KERNEL void subtract_channel_zeros(const ByteDepthwise& call) {
  int8_t ones[kVectorBytes];
  store_bits(ones, splat_level(1));
  const Bits start(static_cast<int32_t>(call.words * kWordBytes * (AnyDot::kOffset - call.zero)));
  for (int64_t channel = 0; channel < call.weights.columns; channel += kLanes) {
    const Bits zeros = load_up_to(call.weights.weight_zeros, channel, call.weights.columns);
    sum_windows(call, channel, start, ones, 0,
                [&](Bits sums, int32_t* out) SENNET_INLINE_LAMBDA { store_bits(out, load_bits(out) - zeros * sums); });
  }
}

void convolve_bytes(const ByteDepthwise& call) {
  const bool has_three_columns =
      call.words == 3 && call.offsets[0] == 0 && call.offsets[2] == 2 * int64_t{call.offsets[1]};
  if (has_three_columns && call.pixel_step == call.offsets[1]) {
    convolve_three_words<1>(call);
  } else if (has_three_columns && call.pixel_step == call.offsets[2]) {
    convolve_three_words<2>(call);
  } else {
    convolve_byte_channels(call);
  }
  if (call.weights.weight_zeros) subtract_channel_zeros(call);
}

}  // namespace
}  // namespace sennet::kernels::SENNET_ISA

namespace sennet::kernels {
SENNET_EXTENDED_KERNEL(byte_depthwise, ByteDepthwise, convolve_bytes)
}
