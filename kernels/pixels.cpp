#include "kernel_set.h"
#include "simd.h"

// Conversions between a texture's bytes and planes of floats, and the mixing of such planes. Planes hold whole vectors,
// so no loop has a tail. Nothing is fused, so both families of kernel sets give the same bits.
namespace sennet::kernels::SENNET_ISA {
namespace {

/// From 2^23 on, floats are whole numbers, and their low bits count up. That converts in both directions.
constexpr float kWholeNumbers = 8388608.0f;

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

SENNET_INLINE Bits pack_low_byte(const float* from) {
  // In this order, NaN becomes 0.
  const Vec unit = pick_smaller(pick_larger(load(from), Vec(0.0f)), Vec(1.0f));
  return to_bits(unit * Vec(255.0f) + Vec(kWholeNumbers)) & Bits(255);
}

void pack(const PixelPlane* planes, int channels, int count, int32_t* words) {
  SENNET_ASSERT(channels == 1 || channels == kChannelsInWord);
  SENNET_ASSERT(count <= kPixelRun);
  for (int i = 0; i < count; i += kLanes) {
    Bits word = pack_low_byte(planes[0].values + i);
    if (channels > 1) {
      unrolled<kChannelsInWord - 1>([&]<int kIndex>() SENNET_INLINE_LAMBDA {
        constexpr int kChannel = kIndex + 1;
        word |= pack_low_byte(planes[kChannel].values + i) << (kChannel * kBitsInChannel);
      });
    }
    word.store_unaligned(words + i);
  }
}

SENNET_INLINE Vec between(Vec a, Vec b, Vec share) { return a + (b - a) * share; }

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
    .pack = pack,
    .blend_each = blend_each,
    .blend = blend,
    .weigh = weigh,
};

}  // namespace sennet::kernels::SENNET_ISA
