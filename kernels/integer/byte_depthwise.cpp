#include "dot_product.h"
#include "extensions.h"

// A depthwise convolution of 8-bit levels. Interleaving has put four of a channel's taps into each word, so the dot
// product that serves matrices serves here too, with other levels in each lane.
namespace sennet::kernels::SENNET_ISA {
namespace {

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

SENNET_KERNEL void convolve_byte_channels(const ByteDepthwise& call) {
  const ByteWeights& weights = call.weights;
  for (int64_t channel = 0; channel < weights.columns; channel += kLanes) {
    const int8_t* taps =
        weights.panels + channel / kPanel * call.words * kPanelRowBytes + channel % kPanel * kWordBytes;
    sum_windows(call, channel, first_sums<AnyDot>(weights, channel, call.zero), taps, kPanelRowBytes,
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
  convolve_byte_channels(call);
  if (call.weights.weight_zeros) subtract_channel_zeros(call);
}

}  // namespace
}  // namespace sennet::kernels::SENNET_ISA

namespace sennet::kernels {
SENNET_EXTENDED_KERNEL(byte_depthwise, ByteDepthwise, convolve_bytes)
}
