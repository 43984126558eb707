#include "block_records.h"
#include "kernel_set.h"

// Float rows times block-quantized weights. One row uses each weight once, and so unpacks it in a register. More rows
// share the cost of widening a part of the weights into floats, which the plain matrix product then reads. Both compute
// the same weights and add their terms in the same order, so a row's bits do not depend on the rows beside it.
namespace sennet::kernels::SENNET_ISA {
namespace {

constexpr int kFloatFractionBits = 23;

/// The bits of a float's exponent. A compiler that knew them would set them after each mask, and not once before all.
SENNET_INLINE Bits hidden_exponent() {
  const volatile int32_t bits = 255 << kFloatFractionBits;
  const int32_t read = bits;
  return Bits(read);
}

/// One vector of a row of levels, each of which becomes a float with a single mask. The mask keeps the level where it
/// stands, in the fraction, below an exponent at which the level's lowest bit counts 1.
template <int kBits>
class LevelRow {
 public:
  static constexpr int kDepths = 32 / kBits;
  /// The places that a level can have in half of a lane.
  static constexpr int kPlaces = 16 / kBits;

  static constexpr int place_of(int depth) { return first_bit(depth) % 16 / kBits; }
  /// What `get` gives for the middle level.
  static constexpr float middle_at(int place) {
    return static_cast<float>((1 << (kFloatFractionBits - place * kBits)) + (1 << (kBits - 1)));
  }

  SENNET_INLINE void read(const uint8_t* from, Bits whole_exponent) {
    const Bits lanes = load_bits(from);
    halves_[0] = lanes | whole_exponent;
    halves_[1] = (lanes >> 16) | whole_exponent;
  }

  /// The level, plus a power of two that depends on its place.
  template <int kDepth>
  SENNET_INLINE Vec get() const {
    constexpr int kShift = first_bit(kDepth) % 16;
    constexpr int32_t kExponent = (127 + kFloatFractionBits - kShift) << kFloatFractionBits;
    return from_bits(halves_[first_bit(kDepth) / 16] & Bits(kExponent | ((1 << kBits) - 1) << kShift));
  }

 private:
  static constexpr int first_bit(int depth) { return depth % 4 * 8 + depth / 4 * 4; }

  Bits halves_[2];
};

/// A term takes four operations, so this many independent sums hide the latency of the last.
constexpr int kRowVectors = 4;
constexpr int kRowColumns = kRowVectors * kLanes;

/// For whole steps and whole offsets, which can join the power of two without being rounded.
template <int kBits>
SENNET_KERNEL void multiply_row(const BlockProduct& call, int64_t column) {
  using Row = LevelRow<kBits>;
  const Bits exponent = hidden_exponent();
  const BlockWeights& weights = call.weights;
  const int64_t panel_bytes = weights.panel_bytes;
  const int64_t ahead = prefetch_distance(weights, kRowColumns / kPanel);
  const uint8_t* next = weights.first + column / kPanel * panel_bytes;

  Vec sums[kRowVectors];
  unrolled<kRowVectors>([&]<int kVector>() SENNET_INLINE_LAMBDA {
    sums[kVector] = call.resumes ? load(call.out + column + kVector * kLanes) : Vec(0.0f);
  });
  for (int64_t first = 0; first < call.depth; first += weights.block) {
    Vec scales[kRowVectors];
    Vec offsets[kRowVectors];
    for (int vector = 0; vector < kRowVectors; ++vector) {
      const uint8_t* record = next + vector / kPanelVectors * panel_bytes;
      prefetch(record + ahead);
      scales[vector] = block_scales(weights, record, vector % kPanelVectors * kLanes);
      offsets[vector] = block_offsets(weights, record, vector % kPanelVectors * kLanes);
    }
    Vec zeros[kRowVectors][Row::kPlaces];
    unrolled<kRowVectors, Row::kPlaces>([&]<int kVector, int kPlace>() SENNET_INLINE_LAMBDA {
      constexpr float kMiddle = Row::middle_at(kPlace);
      zeros[kVector][kPlace] = offsets[kVector] + Vec(kMiddle);
    });
    next += weights.header_bytes;

    const float* end = call.a + least(first + weights.block, call.depth);
    for (const float* x = call.a + first; x < end; x += Row::kDepths) {
      Row rows[kRowVectors];
      unrolled<Row::kDepths, kRowVectors>([&]<int kDepth, int kVector>() SENNET_INLINE_LAMBDA {
        if constexpr (kDepth == 0) {
          const uint8_t* levels = next + kVector / kPanelVectors * panel_bytes;
          if constexpr (kVector % kPanelVectors == 0) prefetch(levels + ahead);
          rows[kVector].read(levels + kVector % kPanelVectors * kVectorBytes, exponent);
        }
        constexpr int kPlace = Row::place_of(kDepth);
        const Vec weight = (rows[kVector].template get<kDepth>() - zeros[kVector][kPlace]) * scales[kVector];
        sums[kVector] = mul_add(Vec(x[kDepth]), weight, sums[kVector]);
      });
      next += kLevelRowBytes;
    }
  }
  unrolled<kRowVectors>([&]<int kVector>()
                            SENNET_INLINE_LAMBDA { store(call.out + column + kVector * kLanes, sums[kVector]); });
}

/// Writes a panel of floats, in whole rows of levels.
template <int kBits>
SENNET_KERNEL void widen_records(const BlockWeights& weights, const uint8_t* record, int64_t depth, float* panel) {
  using Row = LevelRow<kBits>;
  const Bits exponent = hidden_exponent();
  const int64_t ahead = kWidenedColumns / kPanel * weights.panel_bytes;
  for (int64_t first = 0; first < depth; first += weights.block) {
    const float* end = panel + least(first + weights.block, depth) * kPanel;
    prefetch(record + ahead);
    for (int channel = 0; channel < kPanel; channel += kLanes) {
      const Vec scale = block_scales(weights, record, channel);
      const Vec offset = block_offsets(weights, record, channel);
      const uint8_t* levels = record + weights.header_bytes + channel / kLanes * kVectorBytes;
      for (float* to = panel + first * kPanel; to < end; to += Row::kDepths * kPanel) {
        Row row;
        row.read(levels, exponent);
        prefetch(levels + ahead);
        levels += kLevelRowBytes;
        unrolled<Row::kDepths>([&]<int kDepth>() SENNET_INLINE_LAMBDA {
          constexpr float kMiddle = Row::middle_at(Row::place_of(kDepth));
          store(to + kDepth * kPanel + channel, (row.template get<kDepth>() - Vec(kMiddle) - offset) * scale);
        });
      }
    }
    record += weights.record_bytes;
  }
}

/// Multiplies up to kWidenedColumns columns.
void multiply_widened_blocks(const BlockProduct& call, int64_t column) {
  const BlockWeights& weights = call.weights;
  const auto widen_one = weights.bits == 4 ? widen_records<4> : widen_records<8>;
  const uint8_t* records = weights.first + column / kPanel * weights.panel_bytes;
  Gemm part = {.rows = call.rows,
               .columns = least(kWidenedColumns, call.columns - column),
               .row_step = call.row_step,
               .weights = call.widened,
               .panel_stride = call.widened_depth * kPanel,
               .out = call.out + column,
               .out_stride = call.out_stride};
  for (int64_t first = 0; first < call.depth; first += call.widened_depth) {
    part.depth = least(call.widened_depth, call.depth - first);
    for (int64_t panel = 0; panel * kPanel < part.columns && !call.is_widened; ++panel) {
      widen_one(weights, records + panel * weights.panel_bytes + first / weights.block * weights.record_bytes,
                part.depth, call.widened + panel * part.panel_stride);
    }
    part.a = call.a + first;
    part.resumes = call.resumes || first > 0;
    gemm_float32(part);
  }
}

}  // namespace

void block_product(const BlockProduct& call) {
  SENNET_ASSERT(call.depth > 0 && call.widened_depth > 0 && call.widened_depth % call.weights.block == 0);
  SENNET_ASSERT(!call.is_widened || (call.columns <= kWidenedColumns && call.depth <= call.widened_depth));
  int64_t column = 0;
  if (call.rows == 1 && call.depth % kBlockStep == 0 && call.weights.offsets != BlockOffsets::float32) {
    const auto multiply = call.weights.bits == 4 ? multiply_row<4> : multiply_row<8>;
    for (; column + kRowColumns <= call.columns; column += kRowColumns) multiply(call, column);
  }
  for (; column < call.columns; column += kWidenedColumns) multiply_widened_blocks(call, column);
}

}  // namespace sennet::kernels::SENNET_ISA
