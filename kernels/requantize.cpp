#include "kernel_set.h"
#include "levels.h"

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

/// Each stage is one long chain of dependent steps, so this many vectors go through it side by side.
constexpr int kGroupVectors = 4;
constexpr int kGroupRows = kGroupVectors / kPanelVectors;

/// A panel of some rows. If fewer are left, the last one is repeated.
struct StageGroup {
  int64_t rows[kGroupRows];
  PanelBits rounded[kGroupRows];

  /// Calls visit<row, part>(vector) for each.
  template <class Visit>
  SENNET_INLINE void each(Visit visit) {
    each_of(visit, std::make_integer_sequence<int, kGroupVectors>{});
  }

 private:
  template <class Visit, int... kIndex>
  SENNET_INLINE void each_of(Visit& visit, std::integer_sequence<int, kIndex...>) {
    (visit.template operator()<kIndex / kPanelVectors, kIndex % kPanelVectors>(
         rounded[kIndex / kPanelVectors].part[kIndex % kPanelVectors]),
     ...);
  }
};

/// A Rescale, for one panel of columns.
struct PanelRescale {
  PanelFloats scales;
  PanelFloats negative_scales;
  PanelFloats offsets;
  RoundedBounds bounds;
  bool has_kink;
  bool has_offsets;

  SENNET_INLINE PanelRescale(const Rescale& stage, int64_t column, int64_t columns)
      : scales(stage.scales, column, columns),
        negative_scales(stage.negative_scales, column, columns),
        offsets(stage.offsets, column, columns),
        bounds(stage.bounds),
        has_kink(stage.negative_scales.data != nullptr),
        has_offsets(stage.offsets.data != nullptr) {}

  /// The group holds the bits of floats before, and rounded values after.
  SENNET_INLINE void apply(StageGroup& group) const {
    if (has_kink) {
      group.each([&]<int, int kPart>(Bits& v) SENNET_INLINE_LAMBDA {
        const Vec steps = from_bits(v);
        v = to_bits(steps * xsimd::select(steps < Vec(0.0f), negative_scales.part[kPart], scales.part[kPart]));
      });
    } else {
      group.each([&]<int, int kPart>(Bits& v) SENNET_INLINE_LAMBDA { v = to_bits(from_bits(v) * scales.part[kPart]); });
    }
    if (has_offsets) {
      group.each([&]<int, int kPart>(Bits& v)
                     SENNET_INLINE_LAMBDA { v = to_bits(from_bits(v) + offsets.part[kPart]); });
    }
    group.each([&]<int, int>(Bits& v) SENNET_INLINE_LAMBDA { v = bounds.rounded(from_bits(v)); });
  }
};

SENNET_INLINE void combine_group(const Combine& stage, int64_t column, int64_t count, StageGroup& group) {
  const RoundedBounds bounds(stage.bounds);
  PanelBits others[kGroupRows];
  unrolled<kGroupRows>(
      [&]<int kRow>() SENNET_INLINE_LAMBDA { others[kRow] = levels_at(stage.other, group.rows[kRow], column, count); });
  const Bits zero(stage.other.zero);
  const Vec scale(stage.scale);
  const Vec offset(stage.offset);
  if (stage.multiplies) {
    group.each([&]<int kRow, int kPart>(Bits& v) SENNET_INLINE_LAMBDA {
      v = bounds.rounded(steps_of(v) * xsimd::to_float(others[kRow].part[kPart] - zero) * scale + offset);
    });
  } else {
    group.each([&]<int kRow, int kPart>(Bits& v) SENNET_INLINE_LAMBDA {
      const Vec share = xsimd::to_float(others[kRow].part[kPart] - zero) * Vec(stage.other_scale) + offset;
      v = bounds.rounded(steps_of(v) * scale + share);
    });
  }
}

/// Takes its call by value, since a store of bytes could change anything that a pointer leads to.
template <bool kFromSums, bool kRescales, bool kCombines>
SENNET_KERNEL void run_stages(const Requantize call) {
  const Bits level_to_rounded(kRounderBits - call.levels.zero);
  const Bits rounded_to_level(call.zero - kRounderBits);
  // With a zero point of 0, as behind a Relu, the low byte is the level as it stands.
  const bool adds_zero = !kNarrowingTruncates || call.zero != 0;
  for (int64_t column = 0; column < call.columns; column += kPanel) {
    const int64_t count = call.columns - column;
    const PanelRescale first({.scales = call.first.scales, .offsets = call.first.offsets, .bounds = call.first.bounds},
                             column, call.columns);
    const PanelRescale second(call.second, column, call.columns);
    for (int64_t row = 0; row < call.rows; row += kGroupRows) {
      StageGroup group;
      unrolled<kGroupRows>([&]<int kRow>() SENNET_INLINE_LAMBDA {
        group.rows[kRow] = kRow == 0 ? row : least(row + kRow, call.rows - 1);
        if constexpr (!kFromSums) group.rounded[kRow] = levels_at(call.levels, group.rows[kRow], column, count);
      });
      if constexpr (kFromSums) {
        group.each([&]<int kRow, int kPart>(Bits& v) SENNET_INLINE_LAMBDA {
          v = to_bits(xsimd::to_float(
              load_bits(call.sums.data + group.rows[kRow] * call.sums.stride + column + kPart * kLanes)));
        });
        first.apply(group);
      } else {
        group.each([&]<int, int>(Bits& v) SENNET_INLINE_LAMBDA { v += level_to_rounded; });
      }
      if constexpr (kRescales) {
        group.each([]<int, int>(Bits& v) SENNET_INLINE_LAMBDA { v = to_bits(steps_of(v)); });
        second.apply(group);
      }
      if constexpr (kCombines) combine_group(call.combine, column, count, group);
      if (adds_zero) group.each([&]<int, int>(Bits& v) SENNET_INLINE_LAMBDA { v += rounded_to_level; });

      uint8_t* out = call.out + column;
      if (count >= kPanel) {
        unrolled<kGroupRows>([&]<int kRow>() SENNET_INLINE_LAMBDA {
          narrow_panel(out + group.rows[kRow] * call.out_stride, group.rounded[kRow]);
        });
      } else {
        unrolled<kGroupRows>([&]<int kRow>() SENNET_INLINE_LAMBDA {
          narrow_first(out + group.rows[kRow] * call.out_stride, group.rounded[kRow], count);
        });
      }
    }
  }
}

void run_present_stages(const Requantize& call) {
  using Stages = void (*)(Requantize);
  static constexpr Stages kVariants[2][2][2] = {
      {{run_stages<false, false, false>, run_stages<false, false, true>},
       {run_stages<false, true, false>, run_stages<false, true, true>}},
      {{run_stages<true, false, false>, run_stages<true, false, true>},
       {run_stages<true, true, false>, run_stages<true, true, true>}},
  };
  kVariants[call.sums.data != nullptr][call.second.scales.data != nullptr][call.combine.other.data != nullptr](call);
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
