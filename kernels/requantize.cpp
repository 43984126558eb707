#include "kernel_set.h"
#include "level_table.h"

// Makes 8-bit levels from sums or from other levels. It goes down one panel of columns at a time, so that the columns'
// constants stay in registers. Between stages a value is "rounded": the bits of its steps plus kRounder.
namespace sennet::kernels::SENNET_ISA {
namespace {

struct RoundedBounds {
  Bits low;
  Bits high;

  SENNET_INLINE explicit RoundedBounds(StepBounds bounds)
      : low(kRounderBits + bounds.low), high(kRounderBits + bounds.high) {}
  SENNET_INLINE Bits rounded(Vec steps) const { return clamp_lanes(to_bits(steps + Vec(kRounder)), low, high); }
};

SENNET_INLINE Vec steps_of(Bits rounded) { return from_bits(rounded) - Vec(kRounder); }

/// One of a Rescale's lists of constants, for one panel. Zeros where there is none.
struct PanelFloats {
  Vec part[kPanelVectors];

  SENNET_INLINE PanelFloats(const ColumnFloats& all, int64_t column, int64_t columns) {
    unrolled<kPanelVectors>([&]<int kPart>() SENNET_INLINE_LAMBDA {
      part[kPart] = all.data ? load_columns(all, column + kPart * kLanes, columns) : Vec(0.0f);
    });
  }
};

SENNET_INLINE PanelBits levels_at(const LevelSource& source, int64_t row, int64_t column, int64_t count) {
  const uint8_t* first = source.data + row * source.row_stride;
  if (!source.splat) return widen_levels(first + column, count);
  PanelBits levels;
  unrolled<kPanelVectors>([&]<int kPart>() SENNET_INLINE_LAMBDA { levels.part[kPart] = Bits(*first); });
  return levels;
}

/// Takes its call by value, since a store of bytes could change anything that a pointer leads to.
template <bool kFromSums, bool kCombines>
SENNET_KERNEL void run_stages(const Requantize call) {
  const Combine& combine = call.combine;
  const RoundedBounds first_bounds(call.first.bounds);
  const RoundedBounds second_bounds(call.second.bounds);
  const RoundedBounds combined_bounds(combine.bounds);
  const Bits level_to_rounded(kRounderBits - call.levels.zero);
  const Bits rounded_to_level(call.zero - kRounderBits);
  const Bits other_zero(combine.other.zero);
  const Vec own_scale(combine.scale);
  const Vec other_scale(combine.other_scale);
  const Vec combined_offset(combine.offset);
  const bool has_first_offsets = call.first.offsets.data != nullptr;
  const bool rescales = call.second.scales.data != nullptr;
  const bool has_kink = call.second.negative_scales.data != nullptr;

  for (int64_t column = 0; column < call.columns; column += kPanel) {
    const int64_t count = call.columns - column;
    const PanelFloats first_scales(call.first.scales, column, call.columns);
    const PanelFloats first_offsets(call.first.offsets, column, call.columns);
    const PanelFloats scales(call.second.scales, column, call.columns);
    const PanelFloats negative_scales(call.second.negative_scales, column, call.columns);
    const PanelFloats offsets(call.second.offsets, column, call.columns);
    for (int64_t row = 0; row < call.rows; ++row) {
      PanelBits values;
      PanelBits others;
      if constexpr (!kFromSums) values = levels_at(call.levels, row, column, count);
      if constexpr (kCombines) others = levels_at(combine.other, row, column, count);
      unrolled<kPanelVectors>([&]<int kPart>() SENNET_INLINE_LAMBDA {
        Bits rounded;
        if constexpr (kFromSums) {
          const Bits sums = load_bits(call.sums.data + row * call.sums.stride + column + kPart * kLanes);
          Vec steps = xsimd::to_float(sums) * first_scales.part[kPart];
          if (has_first_offsets) steps += first_offsets.part[kPart];
          rounded = first_bounds.rounded(steps);
        } else {
          rounded = values.part[kPart] + level_to_rounded;
        }
        if (rescales) {
          const Vec steps = steps_of(rounded);
          Vec scale = scales.part[kPart];
          if (has_kink) scale = xsimd::select(steps < Vec(0.0f), negative_scales.part[kPart], scale);
          rounded = second_bounds.rounded(steps * scale + offsets.part[kPart]);
        }
        if constexpr (kCombines) {
          const Vec steps = steps_of(rounded);
          const Vec other = xsimd::to_float(others.part[kPart] - other_zero);
          rounded =
              combined_bounds.rounded(combine.multiplies ? steps * other * own_scale + combined_offset
                                                         : steps * own_scale + (other * other_scale + combined_offset));
        }
        values.part[kPart] = rounded + rounded_to_level;
      });
      narrow_levels(call.out + row * call.out_stride + column, values, count);
    }
  }
}

/// Stores steps_from(sums, part), rounded and clamped, for each row of a panel.
template <bool kIsWhole, class Steps>
SENNET_INLINE void round_panel(const Requantize& call, int64_t column, const PanelBits& low, const PanelBits& high,
                               Steps steps_from) {
  const Bits rounded_to_level(call.zero - kRounderBits);
  const int64_t count = call.columns - column;
  const int64_t sums_stride = call.sums.stride;
  const int64_t out_stride = call.out_stride;
  const int32_t* sums = call.sums.data + column;
  uint8_t* out = call.out + column;
  for (int64_t row = 0, rows = call.rows; row < rows; ++row) {
    PanelBits levels;
    unrolled<kPanelVectors>([&]<int kPart>() SENNET_INLINE_LAMBDA {
      const Vec steps = steps_from(xsimd::to_float(load_bits(sums + row * sums_stride + kPart * kLanes)), kPart);
      levels.part[kPart] =
          clamp_lanes(to_bits(steps + Vec(kRounder)), low.part[kPart], high.part[kPart]) + rounded_to_level;
    });
    if constexpr (kIsWhole) {
      narrow_panel(out + row * out_stride, levels);
    } else {
      narrow_first(out + row * out_stride, levels, count);
    }
  }
}

/// The two forms that nearly every convolution has, in fewer instructions: the first stage alone, or without offsets
/// and before a second without a kink. That one never turns back, so its results at the first's bounds are its own
/// bounds, and one clamp serves both.
template <bool kRescales>
SENNET_KERNEL void run_common_stages(const Requantize& call) {
  const Rescale& last = kRescales ? call.second : call.first;
  const RoundedBounds bounds(last.bounds);
  for (int64_t column = 0; column < call.columns; column += kPanel) {
    const PanelFloats first_scales(kRescales ? call.first.scales : ColumnFloats{}, column, call.columns);
    const PanelFloats scales(last.scales, column, call.columns);
    const PanelFloats offsets(last.offsets, column, call.columns);
    PanelBits low;
    PanelBits high;
    unrolled<kPanelVectors>([&]<int kPart>() SENNET_INLINE_LAMBDA {
      low.part[kPart] = bounds.low;
      high.part[kPart] = bounds.high;
      if constexpr (kRescales) {
        const Vec a = Vec(static_cast<float>(call.first.bounds.low)) * scales.part[kPart] + offsets.part[kPart];
        const Vec b = Vec(static_cast<float>(call.first.bounds.high)) * scales.part[kPart] + offsets.part[kPart];
        low.part[kPart] = bounds.rounded(pick_smaller(a, b));
        high.part[kPart] = bounds.rounded(pick_larger(a, b));
      }
    });
    const auto steps_from = [&](Vec sums, int part) SENNET_INLINE_LAMBDA {
      if constexpr (kRescales) sums = round_to_even(sums * first_scales.part[part]);
      return sums * scales.part[part] + offsets.part[part];
    };
    if (call.columns - column >= kPanel) {
      round_panel<true>(call, column, low, high, steps_from);
    } else {
      round_panel<false>(call, column, low, high, steps_from);
    }
  }
}

void run_present_stages(const Requantize& call) {
  if (call.combine.other.data) {
    (call.sums.data ? run_stages<true, true> : run_stages<false, true>)(call);
  } else if (!call.sums.data) {
    run_stages<false, false>(call);
  } else if (!call.second.scales.data) {
    run_common_stages<false>(call);
  } else if (!call.second.negative_scales.data && !call.first.offsets.data) {
    run_common_stages<true>(call);
  } else {
    run_stages<true, false>(call);
  }
}

SENNET_INLINE bool varies(const ColumnFloats& constants) { return constants.data && !constants.splat; }

/// Takes one long row of levels as rows of one panel and a rest, so that its constants are set up once.
void run_folded_row(const Requantize& call) {
  const int64_t whole = call.columns / kPanel * kPanel;
  Requantize part = call;
  part.rows = call.columns / kPanel;
  part.columns = kPanel;
  part.out_stride = kPanel;
  LevelSource* const sources[] = {&part.levels, &part.combine.other};
  for (LevelSource* source : sources) source->row_stride = source->splat ? 0 : kPanel;
  run_present_stages(part);

  part.rows = 1;
  part.columns = call.columns - whole;
  part.out += whole;
  for (LevelSource* source : sources) {
    if (source->data && !source->splat) source->data += whole;
  }
  run_present_stages(part);
}

SENNET_KERNEL void look_up(const uint8_t* entries, int64_t rows, int64_t columns, const uint8_t* from,
                           int64_t from_stride, uint8_t* to, int64_t to_stride) {
  if (from_stride == columns && to_stride == columns) {
    columns *= rows;
    rows = 1;
  }
  const LevelTable table(entries);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; column += kVectorBytes) {
      const Bits levels = load_levels(from + row * from_stride + column, columns - column);
      store_levels(to + row * to_stride + column, table[levels], columns - column);
    }
  }
}

}  // namespace

void requantize(const Requantize& call) {
  const Rescale& second = call.second;
  const bool has_stages = call.sums.data || second.scales.data || call.combine.other.data;
  if (call.table && !has_stages && !call.levels.splat && call.levels.zero == call.zero) {
    look_up(call.table, call.rows, call.columns, call.levels.data, call.levels.row_stride, call.out, call.out_stride);
    return;
  }
  const bool is_uniform =
      !call.sums.data && !varies(second.scales) && !varies(second.negative_scales) && !varies(second.offsets);
  if (call.rows == 1 && is_uniform) {
    run_folded_row(call);
  } else {
    run_present_stages(call);
  }
  if (call.table) look_up(call.table, call.rows, call.columns, call.out, call.out_stride, call.out, call.out_stride);
}

}  // namespace sennet::kernels::SENNET_ISA
