#include "kernel_set.h"
#include "levels.h"

// Between floats and 8-bit levels. Each takes a panel at a time, which is what one store of narrowed lanes holds.
namespace sennet::kernels::SENNET_ISA {

void quantize(const Quantize& call) {
  const Vec scale(call.scale);
  const Vec low(static_cast<float>(-call.zero));
  const Vec high(static_cast<float>(kMostSteps - call.zero));
  const Bits rounder_less_zero(kRounderBits - call.zero);
  const float* x = call.x;
  uint8_t* out = call.levels;
  for (int64_t first = 0, count = call.count; first < count; first += kPanel) {
    PanelBits levels;
    unrolled<kPanelVectors>([&]<int kPart>() SENNET_INLINE_LAMBDA {
      const Vec steps = divide(load_up_to(x, first + kPart * kLanes, count), scale);
      const Vec inside = pick_smaller(pick_larger(steps, low), high);
      levels.part[kPart] = to_bits(inside + Vec(kRounder)) - rounder_less_zero;
    });
    narrow_levels(out + first, levels, count - first);
  }
}

namespace {

/// Stores the floats from `first` on that lie below `count`.
SENNET_INLINE void store_up_to(float* to, int64_t first, int64_t count, Vec values) {
  if (count - first >= kLanes) {
    store(to + first, values);
  } else if (count > first) {
    store_first(to + first, values, count - first);
  }
}

}  // namespace

void dequantize(const Dequantize& call) {
  // An int8 is the uint8 with its top bit flipped, less 128.
  const Bits top_bit(call.is_signed ? 128 : 0);
  const Vec zero(call.is_signed ? call.zero + 128 : call.zero);
  const Vec scale(call.scale);
  const uint8_t* from = call.levels;
  float* out = call.out;
  for (int64_t first = 0, count = call.count; first < count; first += kPanel) {
    const PanelBits levels = widen_levels(from + first, count - first);
    unrolled<kPanelVectors>([&]<int kPart>() SENNET_INLINE_LAMBDA {
      store_up_to(out, first + kPart * kLanes, count, (xsimd::to_float(levels.part[kPart] ^ top_bit) - zero) * scale);
    });
  }
}

void scale_sums(const ScaleSums& call) {
  // Neither changes a bit, not even the sign of a zero.
  const Vec no_scale(1.0f);
  const Vec no_offset(-0.0f);
  const ScaleSums own = call;
  for (int64_t column = 0; column < own.columns; column += kLanes) {
    const Vec scale = own.scales.data ? load_columns(own.scales, column, own.columns) : no_scale;
    const Vec offset = own.offsets.data ? load_columns(own.offsets, column, own.columns) : no_offset;
    for (int64_t row = 0; row < own.rows; ++row) {
      const Vec sums = xsimd::to_float(load_bits(own.sums.data + row * own.sums.stride + column));
      store_up_to(own.out + row * own.out_stride, column, own.columns, sums * scale + offset);
    }
  }
}

void find_range(const FindRange& call) {
  // Enough chains to hide the latency of a comparison.
  constexpr int kChains = 2;
  Vec low[kChains] = {0.0f, 0.0f};
  Vec high[kChains] = {0.0f, 0.0f};
  Bits any_nan(0);
  for (int64_t first = 0; first < call.count; first += kChains * kLanes) {
    unrolled<kChains>([&]<int kChain>() SENNET_INLINE_LAMBDA {
      const Vec x = load_up_to(call.x, first + kChain * kLanes, call.count);
      low[kChain] = pick_smaller(x, low[kChain]);
      high[kChain] = pick_larger(x, high[kChain]);
      any_nan = any_nan | to_bits(magnitude(x) * Vec(0.0f));
    });
  }
  float lows[kLanes];
  float highs[kLanes];
  int32_t flags[kLanes];
  store(lows, smaller(low[0], low[1]));
  store(highs, larger(high[0], high[1]));
  store_bits(flags, any_nan);
  Range range = {0, 0};
  int32_t flag = 0;
  for (int lane = 0; lane < kLanes; ++lane) {
    range.low = lows[lane] < range.low ? lows[lane] : range.low;
    range.high = highs[lane] > range.high ? highs[lane] : range.high;
    flag |= flags[lane];
  }
  *call.out = flag == 0 ? range : Range{kNan, kNan};
}

}  // namespace sennet::kernels::SENNET_ISA
