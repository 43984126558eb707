#include "kernel_set.h"
#include "levels.h"
#include "tuning.h"

// Conversions between a texture's bytes and planes of floats, and the mixing of such planes. Planes hold whole vectors,
// so no loop has a tail. Nothing is fused, so both families of kernel sets give the same bits.
namespace sennet::kernels::SENNET_ISA {
namespace {

/// From 2^23 on, floats are whole numbers, and their low bits count up. That converts in both directions.
constexpr float kWholeNumbers = 8388608.0f;

static_assert(kPaintedPixels == kPanel);

constexpr int kCacheLineBytes = kCacheLineFloats * sizeof(float);
constexpr int kChannelsInWord = 4;
constexpr int kBitsInChannel = 8;

SENNET_INLINE void unpack_low_byte(Bits word, float* to) {
  const Vec level = from_bits((word & Bits(255)) | to_bits(Vec(kWholeNumbers))) - Vec(kWholeNumbers);
  store(to, divide(level, Vec(255.0f)));  // A true division, as training pipelines do it.
}

void unpack(const int32_t* words, int channels, int count, PixelPlane* planes) {
  SENNET_ASSERT(channels == 1 || channels == kChannelsInWord);
  SENNET_ASSERT(count <= kPixelRun);
  for (int i = 0; i < count; i += kLanes) {
    const Bits word = Bits::load_unaligned(words + i);
    unpack_low_byte(word, planes[0].values + i);
    if (channels == 1) continue;
    unrolled<kChannelsInWord - 1>([&]<int kIndex>() SENNET_INLINE_LAMBDA {
      constexpr int kChannel = kIndex + 1;
      unpack_low_byte(word >> (kChannel * kBitsInChannel), planes[kChannel].values + i);
    });
  }
}

SENNET_INLINE Vec between(Vec a, Vec b, Vec share) { return a + (b - a) * share; }

/// One channel of a PixelPaint.
struct PaintedChannel {
  const float* upper;
  const float* lower;
  Vec weight;
  Vec bias;

  static SENNET_INLINE PaintedChannel of(const PixelPaint& call, int channel) {
    const int plane = call.planes[channel];
    return {call.upper[plane].values, call.lower ? call.lower[plane].values : nullptr, Vec(call.weights[channel]),
            Vec(call.biases[channel])};
  }

  SENNET_INLINE Bits level(int pixel, Vec share) const {
    Vec value = load(upper + pixel);
    if (lower) value = between(value, load(lower + pixel), share);
    // In this order, NaN becomes 0.
    const Vec unit = pick_smaller(pick_larger(value * weight + bias, Vec(0.0f)), Vec(1.0f));
    return to_bits(unit * Vec(255.0f) + Vec(kWholeNumbers)) & Bits(255);
  }
};

SENNET_KERNEL void paint(const PixelPaint& arguments) {
  const PixelPaint call = arguments;  // A copy that the stores cannot alias.
  SENNET_ASSERT(call.count <= kPixelRun && call.count % kPaintedPixels == 0);
  const Bits opaque(static_cast<int32_t>(0xff000000));
  const bool is_grey = call.channels == 1;
  const PaintedChannel first = PaintedChannel::of(call, 0);
  const PaintedChannel second = PaintedChannel::of(call, is_grey ? 0 : 1);
  const PaintedChannel third = PaintedChannel::of(call, is_grey ? 0 : 2);
  const PaintedChannel last = PaintedChannel::of(call, call.channels - 1);
  for (int row = 0; row < call.rows; ++row) {
    uint8_t* out = call.out + row * call.pitch;
    // A strip's rows are too short for the CPU to see where the next strip's lie.
    const int row_bytes = call.count * call.pixel_bytes;
    for (int at = 0; at < row_bytes; at += kCacheLineBytes) prefetch_for_writing(out + row_bytes + at);
    const Vec share(call.lower ? call.shares[row] : 0.0f);
    for (int i = 0; call.pixel_bytes == 1 && i < call.count; i += kPaintedPixels) {
      PanelBits levels;
      unrolled<kPanelVectors>(
          [&]<int kPart>() SENNET_INLINE_LAMBDA { levels.part[kPart] = first.level(i + kPart * kLanes, share); });
      narrow_panel(out + i, levels);
    }
    for (int i = 0; call.pixel_bytes == kChannelsInWord && i < call.count; i += kLanes) {
      const Bits low = first.level(i, share);
      const Bits middle = is_grey ? low : second.level(i, share);
      const Bits high = is_grey ? low : third.level(i, share);
      const Bits alpha = call.channels == kChannelsInWord ? last.level(i, share) << (3 * kBitsInChannel) : opaque;
      store_bits(out + i * kChannelsInWord, low | middle << kBitsInChannel | high << (2 * kBitsInChannel) | alpha);
    }
  }
}

void blend_each(const PixelPlane& a, const PixelPlane& b, const PixelPlane& shares, int count, PixelPlane& out) {
  SENNET_ASSERT(count <= kPixelRun);
  for (int i = 0; i < count; i += kLanes) {
    store(out.values + i, between(load(a.values + i), load(b.values + i), load(shares.values + i)));
  }
}

void blend(const PixelPlane& a, const PixelPlane& b, float share, int count, PixelPlane& out) {
  SENNET_ASSERT(count <= kPixelRun);
  for (int i = 0; i < count; i += kLanes) {
    store(out.values + i, between(load(a.values + i), load(b.values + i), Vec(share)));
  }
}

void weigh(const PixelPlane* planes, const float* weights, int terms, float bias, int count, PixelPlane& out) {
  SENNET_ASSERT(count <= kPixelRun);
  SENNET_ASSERT(terms > 0);
  const Vec first(weights[0]);
  for (int i = 0; i < count; i += kLanes) store(out.values + i, load(planes[0].values + i) * first + Vec(bias));
  for (int term = 1; term < terms; ++term) {
    const Vec weight(weights[term]);
    for (int i = 0; i < count; i += kLanes) {
      store(out.values + i, load(planes[term].values + i) * weight + load(out.values + i));
    }
  }
}

}  // namespace

constinit const PixelKernels kPixelKernels = {
    .unpack = unpack,
    .paint = paint,
    .blend_each = blend_each,
    .blend = blend,
    .weigh = weigh,
};

}  // namespace sennet::kernels::SENNET_ISA
