#pragma once

#include "../block_records.h"
#include "block_dot.h"

// The part of a product of rounded rows and blocks of levels whose sums stay in registers: a few rows by a few vectors
// of columns. A block's integer sums are exact, and each float total takes its blocks in order, so neither the tile's
// shape nor the CPU's instructions change a result.
namespace sennet::kernels::SENNET_ISA {

/// The columns of a tile. Each vector is unpacked once for all rows, so tiles are narrow and tall.
inline constexpr int kBlockTileVectors = kLanes == 4 && kSumsWholeBytes ? 4 : 2;
inline constexpr int kBlockTileColumns = kBlockTileVectors * kLanes;
inline constexpr int kMostBlockTileRows = kLanes == 16 ? 8 : 4;
static_assert(kRoundedBandRows % kMostBlockTileRows == 0);

/// Where a tile starts.
struct BlockTilePlace {
  /// The first record of the first vector's panel, and that vector's channel in it.
  const uint8_t* record;
  int channel;
  /// To the next panel. 0 where there is none, and the tile repeats this one.
  int64_t panel_bytes;
  int64_t prefetch_bytes;
  /// Those of the first row.
  const int8_t* bytes;
  const RoundedBlock* blocks;
  int64_t band_rows;
};

template <int kBits, int kRows>
class BlockTile {
 public:
  /// Writes [kRows][kBlockTileColumns] totals.
  SENNET_KERNEL static void multiply(const RoundedBlockProduct& call, const BlockTilePlace& place, float* totals) {
    const BlockWeights weights = call.weights;
    const int64_t depth = call.depth;
    BlockTile tile(place);
    const uint8_t* record = place.record;
    const RoundedBlock* blocks = place.blocks;
    unrolled<kRows * kVectors>([&]<int kIndex>() SENNET_INLINE_LAMBDA { store(totals + kIndex * kLanes, Vec(0.0f)); });
    for (int64_t first = 0; first < depth; first += weights.block) {
      const int64_t steps = least(weights.block, depth - first + kBlockStep - 1) / kBlockStep;
      tile.prefetch_behind(record);
      tile.sum_block(record + weights.header_bytes, steps, blocks);
      tile.add_to_totals(weights, record, blocks, totals);
      record += weights.record_bytes;
      blocks += tile.place_.band_rows;
    }
  }

 private:
  static constexpr int kVectors = kBlockTileVectors;
  static constexpr int kStepBytes = kLevelRowBytes * kBits / 4;
  static constexpr bool kLosesMiddle = kBits == 8 && kSumsSignedBytes;

  /// Which bits of a step's bytes are multiplied.
  enum class Part { all, low_nibbles, high_nibbles };

  SENNET_INLINE explicit BlockTile(const BlockTilePlace& place) : place_(place) {}

  template <int kVector>
  SENNET_INLINE const uint8_t* in_panel_of(const uint8_t* address) const {
    return address + kVector / kPanelVectors * place_.panel_bytes;
  }
  template <int kVector>
  SENNET_INLINE int channel_of() const {
    return (kBlockTileColumns < kPanel ? place_.channel : 0) + kVector % kPanelVectors * kLanes;
  }

  SENNET_INLINE void prefetch_behind(const uint8_t* address) const {
    prefetch(address + place_.prefetch_bytes);
    if constexpr (kVectors > kPanelVectors) prefetch(address + place_.panel_bytes + place_.prefetch_bytes);
  }

  template <Part kPart, int kWord, int kVector>
  SENNET_INLINE Bits unpack(const uint8_t* step) const {
    const uint8_t* lanes = in_panel_of<kVector>(step) + channel_of<kVector>() * kWordBytes;
    if constexpr (kBits == 4) {
      return nibbles<kWord == 1>(load_bits(lanes));
    } else if constexpr (kPart != Part::all) {
      return nibbles<kPart == Part::high_nibbles>(load_bits(lanes + kWord * kLevelRowBytes));
    } else if constexpr (kLosesMiddle) {
      return load_bits(lanes + kWord * kLevelRowBytes) ^ splat_level(128);
    } else {
      return load_bits(lanes + kWord * kLevelRowBytes);
    }
  }

  template <Part kPart, class Sums>
  SENNET_INLINE void add_steps(Sums (&sums)[kRows][kVectors], const uint8_t* step, int64_t steps) const {
    const int8_t* bytes = place_.bytes;
    const uint8_t* end = step + steps * kStepBytes;
    do {
      prefetch_behind(step);
      if constexpr (kBits == 8) prefetch_behind(step + kLevelRowBytes);
      StepBytes rows[kRows];
      unrolled<kRows>([&]<int kRow>() SENNET_INLINE_LAMBDA { rows[kRow].read(bytes + kRow * kBlockStep); });
      add_word<kPart, 0>(sums, step, rows);
      add_word<kPart, 1>(sums, step, rows);
      bytes += place_.band_rows * kBlockStep;
      step += kStepBytes;
    } while (step < end);
  }

  template <Part kPart, int kWord, class Sums>
  SENNET_INLINE void add_word(Sums (&sums)[kRows][kVectors], const uint8_t* step,
                              const StepBytes (&rows)[kRows]) const {
    Bits levels[kVectors];
    unrolled<kRows, kVectors>([&]<int kRow, int kVector>() SENNET_INLINE_LAMBDA {
      if constexpr (kRow == 0) levels[kVector] = unpack<kPart, kWord, kVector>(step);
      add_products<kWord>(sums[kRow][kVector], levels[kVector], rows[kRow]);
    });
  }

  /// For as many steps as sums of 16 bits can take.
  template <Part kPart>
  SENNET_INLINE void add_short_sums(const uint8_t* step, int64_t steps) {
    ShortSums sums[kRows][kVectors];
    unrolled<kRows, kVectors>([&]<int kRow, int kVector>() SENNET_INLINE_LAMBDA { sums[kRow][kVector].clear(); });
    add_steps<kPart>(sums, step, steps);
    unrolled<kRows, kVectors>([&]<int kRow, int kVector>() SENNET_INLINE_LAMBDA {
      if constexpr (kPart == Part::high_nibbles) {
        sums_[kRow][kVector] += sums[kRow][kVector].widened() << 4;
      } else {
        sums_[kRow][kVector] += sums[kRow][kVector].widened();
      }
    });
  }

  SENNET_INLINE void sum_block(const uint8_t* step, int64_t steps, const RoundedBlock* blocks) {
    unrolled<kRows, kVectors>([&]<int kRow, int kVector>() SENNET_INLINE_LAMBDA {
      sums_[kRow][kVector] = Bits(kLosesMiddle ? 0 : blocks[kRow].middle_term);
    });
    if constexpr (kSumsWholeBytes) {
      add_steps<Part::all>(sums_, step, steps);
      place_.bytes += steps * place_.band_rows * kBlockStep;
    } else {
      do {
        const int64_t few = least(steps, kWordsOfShortSums * kWordBytes / kBlockStep);
        add_short_sums<Part::low_nibbles>(step, few);
        if constexpr (kBits == 8) add_short_sums<Part::high_nibbles>(step, few);
        place_.bytes += few * place_.band_rows * kBlockStep;
        step += few * kStepBytes;
        steps -= few;
      } while (steps > 0);
    }
  }

  SENNET_INLINE void add_to_totals(const BlockWeights& weights, const uint8_t* record, const RoundedBlock* blocks,
                                   float* totals) const {
    Vec sums[kRows][kVectors];
    unrolled<kRows, kVectors>([&]<int kRow, int kVector>() SENNET_INLINE_LAMBDA {
      sums[kRow][kVector] = xsimd::to_float(sums_[kRow][kVector]);
    });
    Vec columns[kVectors];
    if (weights.offsets != BlockOffsets::none) {
      unrolled<kRows, kVectors>([&]<int kRow, int kVector>() SENNET_INLINE_LAMBDA {
        if constexpr (kRow == 0) {
          columns[kVector] = block_offsets(weights, in_panel_of<kVector>(record), channel_of<kVector>());
        }
        sums[kRow][kVector] = mul_add(columns[kVector], Vec(blocks[kRow].negated_sum), sums[kRow][kVector]);
      });
    }
    unrolled<kRows, kVectors>([&]<int kRow, int kVector>() SENNET_INLINE_LAMBDA {
      if constexpr (kRow == 0) {
        columns[kVector] = block_scales(weights, in_panel_of<kVector>(record), channel_of<kVector>());
      }
      float* total = totals + (kRow * kVectors + kVector) * kLanes;
      store(total, mul_add(sums[kRow][kVector], columns[kVector] * Vec(blocks[kRow].scale), load(total)));
    });
  }

  /// Its bytes move on with each block.
  BlockTilePlace place_;
  Bits sums_[kRows][kVectors];
};

}  // namespace sennet::kernels::SENNET_ISA
