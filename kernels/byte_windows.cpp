#include "kernel_set.h"
#include "levels.h"

// What windows over 8-bit images need beside dot products: pools, and the interleaving that makes words of taps.
namespace sennet::kernels::SENNET_ISA {
namespace {

/// Calls visit(levels) with the address of each tap of the window at `first`.
template <class Visit>
SENNET_INLINE void for_each_byte_tap(const BytePool& call, const uint8_t* first, Visit visit) {
  for (int64_t plane = 0; plane < call.counts[0]; ++plane) {
    for (int64_t row = 0; row < call.counts[1]; ++row) {
      const uint8_t* taps = first + plane * call.steps[0] + row * call.steps[1];
      for (int64_t column = 0; column < call.counts[2]; ++column) visit(taps + column * call.steps[2]);
    }
  }
}

// These take their call by value, since a store of bytes could change anything that a pointer leads to.

SENNET_KERNEL void pool_maxima(const BytePool call) {
  for (int64_t pixel = 0; pixel < call.pixels; ++pixel) {
    for (int64_t channel = 0; channel < call.channels; channel += kVectorBytes) {
      const int64_t count = call.channels - channel;
      Bits largest(0);
      for_each_byte_tap(call, call.x + pixel * call.pixel_step + channel, [&](const uint8_t* tap) SENNET_INLINE_LAMBDA {
        largest = larger_levels(largest, load_levels(tap, count));
      });
      store_levels(call.maxima + pixel * call.maxima_stride + channel, largest, count);
    }
  }
}

SENNET_INLINE void add_panel(PanelBits& sums, const PanelBits& levels) {
  unrolled<kPanelVectors>([&]<int kPart>() SENNET_INLINE_LAMBDA { sums.part[kPart] += levels.part[kPart]; });
}

SENNET_KERNEL void pool_sums(const BytePool call) {
  const Bits start(static_cast<int32_t>(-call.zero * call.counts[0] * call.counts[1] * call.counts[2]));
  for (int64_t pixel = 0; pixel < call.pixels; ++pixel) {
    for (int64_t channel = 0; channel < call.channels; channel += kPanel) {
      int32_t* out = call.sums.data + pixel * call.sums.stride + channel;
      PanelBits sums;
      unrolled<kPanelVectors>([&]<int kPart>() SENNET_INLINE_LAMBDA {
        sums.part[kPart] = call.resumes ? start + load_bits(out + kPart * kLanes) : start;
      });
      for_each_byte_tap(call, call.x + pixel * call.pixel_step + channel, [&](const uint8_t* tap) SENNET_INLINE_LAMBDA {
        add_panel(sums, widen_levels(tap, call.channels - channel));
      });
      unrolled<kPanelVectors>([&]<int kPart>()
                                  SENNET_INLINE_LAMBDA { store_bits(out + kPart * kLanes, sums.part[kPart]); });
    }
  }
}

SENNET_KERNEL void interleave_pixels(const Interleave call) {
  const Bits fill = splat_level(call.fill);
  for (int64_t pixel = 0; pixel < call.pixels; ++pixel) {
    for (int64_t channel = 0; channel < call.channels; channel += kVectorBytes) {
      const int64_t at = pixel * call.pixel_step + channel;
      Bits rows[kWordBytes];
      unrolled<kWordBytes>([&]<int kRow>() SENNET_INLINE_LAMBDA {
        rows[kRow] = call.rows[kRow] ? load_levels(call.rows[kRow] + at, call.channels - channel) : fill;
      });
      store_interleaved(call.out + (pixel * call.channels + channel) * kWordBytes, rows[0], rows[1], rows[2], rows[3]);
    }
  }
}

}  // namespace

void byte_pool(const BytePool& call) {
  if (call.maxima) {
    pool_maxima(call);
  } else {
    pool_sums(call);
  }
}

void interleave(const Interleave& call) {
  static_assert(kWordBytes * kVectorBytes <= kInterleaveSlack);
  Interleave joined = call;
  // Pixels without gaps are one long row, which wastes no lanes at their ends.
  if (call.pixel_step == call.channels) {
    joined.channels *= call.pixels;
    joined.pixels = 1;
  }
  interleave_pixels(joined);
}

}  // namespace sennet::kernels::SENNET_ISA
