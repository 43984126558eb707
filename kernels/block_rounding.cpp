#include "kernel_set.h"
#include "levels.h"

// Rounds float rows to int8 for a product with block-quantized weights. Each block of a row gets a scale of its own, so
// an outlier costs only its neighbours their precision, and no row depends on another.
namespace sennet::kernels::SENNET_ISA {
namespace {

constexpr float kHighestRoundedByte = 127;
/// A block with no larger number counts as zeros. Its scale would be denormal, and the reciprocal infinite.
constexpr float kLeastRoundedMagnitude = 0x1p-118f;

/// Blocks are rounded four at a time, since joining the lanes of each costs more than the rest, and four can share
/// that.
struct FourBlocks {
  struct Place {
    /// Whole panels of floats, padded with zeros.
    const float* x;
    int64_t count;
    int8_t* bytes;
  };
  /// Where there are fewer, the last repeats.
  Place places[kQuadLanes];
  /// From one step of a block to the next.
  int64_t step_bytes;
  float padded[kQuadLanes][kLongestBlock];

  SENNET_INLINE void set(int index, Place place) {
    if (place.count % kPanel != 0) {
      std::memset(padded[index] + place.count / kPanel * kPanel, 0, kPanel * sizeof(float));
      std::memcpy(padded[index], place.x, place.count * sizeof(float));
      place.x = padded[index];
    }
    places[index] = place;
  }
};

/// Lane i joins the lanes of vector i, with an operation whose order does not matter.
template <class Join>
SENNET_INLINE Quad join_lanes(const Vec (&vectors)[kQuadLanes], Join join) {
  Quad quads[kQuadLanes];
  unrolled<kQuadLanes, kLanes / kQuadLanes>([&]<int kVector, int kQuad>() SENNET_INLINE_LAMBDA {
    float lanes[kLanes];
    store(lanes, vectors[kVector]);
    const Quad quad = Quad::load_unaligned(lanes + kQuad * kQuadLanes);
    if constexpr (kQuad == 0) {
      quads[kVector] = quad;
    } else {
      quads[kVector] = join(quads[kVector], quad);
    }
  });
  const Quad even = join(xsimd::zip_lo(quads[0], quads[2]), xsimd::zip_hi(quads[0], quads[2]));
  const Quad odd = join(xsimd::zip_lo(quads[1], quads[3]), xsimd::zip_hi(quads[1], quads[3]));
  return join(xsimd::zip_lo(even, odd), xsimd::zip_hi(even, odd));
}

SENNET_INLINE Vec largest_in_lanes(const FourBlocks::Place& block) {
  Vec largest(0.0f);
  const float* x = block.x;
  do {
    unrolled<kPanelVectors>([&]<int kVector>() SENNET_INLINE_LAMBDA {
      largest = pick_larger(largest, magnitude(load(x + kVector * kLanes)));
    });
    x += kPanel;
  } while (x < block.x + block.count);
  return largest;
}

/// Returns the sums of the bytes, lane by lane.
SENNET_INLINE Vec round_block(FourBlocks::Place block, int64_t step_bytes, Vec factor) {
  Vec sums(0.0f);
  while (true) {
    PanelBits rounded;
    unrolled<kPanelVectors>([&]<int kVector>() SENNET_INLINE_LAMBDA {
      const Vec shifted = load(block.x + kVector * kLanes) * factor + Vec(kRounder);
      sums += shifted - Vec(kRounder);
      rounded.part[kVector] = to_bits(shifted) & Bits(UINT8_MAX);
    });
    uint8_t two_steps[kPanel];
    narrow_panel(two_steps, rounded);
    std::memcpy(block.bytes, two_steps, kBlockStep);
    if (block.count > kBlockStep) std::memcpy(block.bytes + step_bytes, two_steps + kBlockStep, kBlockStep);
    if (block.count <= kPanel) return sums;
    block = {.x = block.x + kPanel, .count = block.count - kPanel, .bytes = block.bytes + 2 * step_bytes};
  }
}

SENNET_INLINE void round_four(const FourBlocks& four, int middle, int count, RoundedBlock* out) {
  Vec vectors[kQuadLanes];
  for (int i = 0; i < kQuadLanes; ++i) vectors[i] = largest_in_lanes(four.places[i]);
  float largest[kQuadLanes];
  join_lanes(vectors, [](Quad a, Quad b) SENNET_INLINE_LAMBDA { return xsimd::max(a, b); }).store_unaligned(largest);
  for (int i = 0; i < kQuadLanes; ++i) {
    const float factor = largest[i] >= kLeastRoundedMagnitude ? kHighestRoundedByte / largest[i] : 0.0f;
    vectors[i] = round_block(four.places[i], four.step_bytes, Vec(factor));
  }

  // Whole numbers add up exactly. An infinity has met a factor of 0, and so has made the sum NaN, as a NaN does.
  float sums[kQuadLanes];
  join_lanes(vectors, [](Quad a, Quad b) SENNET_INLINE_LAMBDA { return a + b; }).store_unaligned(sums);
  for (int i = 0; i < count; ++i) {
    out[i] = {.scale = kNan};
    if (!(sums[i] < kInfinity)) continue;
    out[i] = {.scale = largest[i] >= kLeastRoundedMagnitude ? largest[i] * (1 / kHighestRoundedByte) : 0.0f,
              .negated_sum = -sums[i],
              .middle_term = -static_cast<int32_t>(sums[i]) * middle};
  }
}

}  // namespace

void round_blocks(const BlockRounding& call) {
  SENNET_ASSERT(call.block > 0 && call.block <= kLongestBlock && call.block % kBlockStep == 0);
  const int64_t padded_depth = (call.depth + kBlockStep - 1) / kBlockStep * kBlockStep;
  RoundedBlock* out = call.blocks;
  for (int64_t band = 0; band < call.rows; band += kRoundedBandRows) {
    const int64_t band_rows = least(kRoundedBandRows, call.rows - band);
    FourBlocks four;
    four.step_bytes = band_rows * kBlockStep;
    int64_t row = 0;
    int64_t first = 0;
    while (first < call.depth) {
      int count = 0;
      for (; count < kQuadLanes && first < call.depth; ++count) {
        four.set(count, {.x = call.a + (band + row) * call.row_step + first,
                         .count = least(call.block, call.depth - first),
                         .bytes = call.bytes + band * padded_depth + first * band_rows + row * kBlockStep});
        row = row + 1 < band_rows ? row + 1 : 0;
        if (row == 0) first += call.block;
      }
      for (int i = count; i < kQuadLanes; ++i) four.places[i] = four.places[i - 1];
      round_four(four, 1 << (call.bits - 1), count, out);
      out += count;
    }
  }
}

}  // namespace sennet::kernels::SENNET_ISA
