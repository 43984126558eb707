#include <algorithm>
#include <cstring>
#include <limits>

#include "checks.h"

// The products with block-quantized weights, and the rounding of their rows.
namespace sennet::selftest {
namespace {

using kernels::BlockOffsets;
using kernels::kBlockStep;
using kernels::kPanel;

int64_t whole_units(int64_t count, int64_t unit) { return (count + unit - 1) / unit; }

/// Random weights in a random form, which it reads back by the description in kernels/blocks.h.
class RandomBlocks {
 public:
  RandomBlocks(Bench& bench, int64_t columns, int64_t depth, int bits, int block) {
    weights = {.bits = bits,
               .block = block,
               .has_float16_scales = bench.coin(),
               .offsets = static_cast<BlockOffsets>(bench.random_bits() % 3)};
    constexpr int kOffsetBytes[] = {0, 1, 4};
    scale_bytes_ = weights.has_float16_scales ? 2 : 4;
    weights.header_bytes = kPanel * (scale_bytes_ + kOffsetBytes[static_cast<int>(weights.offsets)]);
    weights.record_bytes = weights.header_bytes + kPanel * block * bits / 8;
    const int64_t blocks = whole_units(depth, block);
    weights.panel_bytes = blocks * weights.header_bytes + whole_units(depth, kBlockStep) * kPanel * bits;

    // Levels at the top of their range test the sums for overflow.
    const std::span<uint8_t> bytes = bench.array<uint8_t>(whole_units(columns, kPanel) * weights.panel_bytes);
    const bool is_extreme = bench.random_bits() % 4 == 0;
    for (uint8_t& byte : bytes) byte = is_extreme ? UINT8_MAX : static_cast<uint8_t>(bench.random_bits() >> 8);
    weights.first = bytes.data();
    for (int64_t column = 0; column < whole_units(columns, kPanel) * kPanel; ++column) {
      for (int64_t k = 0; k < depth; k += block) {
        uint8_t* header = bytes.data() + record_of(column, k);
        const auto half = static_cast<uint16_t>(bench.random_bits() & 0xbfff);  // Below 2, denormals included.
        const float number = half_value(half) * 0.7f;
        const void* scale = weights.has_float16_scales ? static_cast<const void*>(&half) : &number;
        std::memcpy(header + column % kPanel * scale_bytes_, scale, scale_bytes_);
        if (weights.offsets != BlockOffsets::float32) continue;
        std::memcpy(header + kPanel * scale_bytes_ + column % kPanel * sizeof number, &number, sizeof number);
      }
    }
  }

  /// Less the middle.
  int level(int64_t column, int64_t k) const {
    const int64_t in_block = k % weights.block;
    const int64_t row = in_block / (32 / weights.bits);
    const int byte =
        weights.first[record_of(column, k) + weights.header_bytes + (row * kPanel + column % kPanel) * 4 + k % 4];
    if (weights.bits == 8) return byte - 128;
    return (k % 8 < 4 ? byte % 16 : byte / 16) - 8;
  }
  float scale(int64_t column, int64_t k) const {
    const int64_t header = record_of(column, k);
    return weights.has_float16_scales ? half_value(read<uint16_t>(header, column)) : read<float>(header, column);
  }
  float offset(int64_t column, int64_t k) const {
    const int64_t offsets = record_of(column, k) + kPanel * scale_bytes_;
    if (weights.offsets == BlockOffsets::none) return 0;
    return weights.offsets == BlockOffsets::int8 ? read<int8_t>(offsets, column) : read<float>(offsets, column);
  }

  kernels::BlockWeights weights = {};

 private:
  int64_t record_of(int64_t column, int64_t k) const {
    return column / kPanel * weights.panel_bytes + k / weights.block * weights.record_bytes;
  }
  template <class Number>
  Number read(int64_t start, int64_t column) const {
    Number number;
    std::memcpy(&number, weights.first + start + column % kPanel * sizeof number, sizeof number);
    return number;
  }

  int scale_bytes_;
};

struct BlockCase {
  int64_t rows, columns, depth;
  int bits, block;
};

void check_float_rows(Bench& bench, const BlockCase& size) {
  bench.start("block product of {} rows, {} columns and depth {}, in blocks of {} with {} bits",
              {size.rows, size.columns, size.depth, size.block, size.bits});
  const RandomBlocks matrix(bench, size.columns, size.depth, size.bits, size.block);
  const int64_t widened_depth = size.block * (1 + bench.random_bits() % 3);
  const std::span<float> out = bench.random_floats(extent(size.rows, size.columns + 1, size.columns));
  const kernels::BlockProduct call = {
      .rows = size.rows,
      .columns = size.columns,
      .depth = size.depth,
      .a = bench.random_floats(extent(size.rows, size.depth + 1, size.depth)).data(),
      .row_step = size.depth + 1,
      .weights = matrix.weights,
      .widened = bench.array<float>(widened_depth * kernels::kWidenedColumns).data(),
      .widened_depth = widened_depth,
      .resumes = bench.coin(),
      .out = out.data(),
      .out_stride = size.columns + 1,
  };
  const std::span<float> expected = bench.copy(out);
  for (int64_t column = 0; column < size.columns; ++column) {
    for (int64_t k = 0; k < size.depth; ++k) {
      const float steps = static_cast<float>(matrix.level(column, k)) - matrix.offset(column, k);
      const float weight = steps * matrix.scale(column, k);
      for (int64_t row = 0; row < size.rows; ++row) {
        float& sum = expected[row * call.out_stride + column];
        sum = bench.mul_add(call.a[row * call.row_step + k], weight, k > 0 || call.resumes ? sum : 0.0f);
      }
    }
  }
  bench.set.block_product(call);
  bench.expect_bits(out, expected);
}

/// Gives each block of a row one of these: noise, the same number throughout, zeros, or once in a while no number.
void vary_blocks(Bench& bench, std::span<float> row, int block) {
  for (size_t first = 0; first < row.size(); first += block) {
    const std::span<float> part = row.subspan(first, std::min<size_t>(block, row.size() - first));
    const uint32_t kind = bench.random_bits() >> 26;
    if (kind < 12) std::fill(part.begin(), part.end(), kind < 8 ? part[0] : 0.0f);
    if (kind == 12) part.back() = std::numeric_limits<float>::infinity();
    if (kind == 13) part.front() = std::numeric_limits<float>::quiet_NaN();
  }
}

/// Returns the scale.
float round_to_bytes(std::span<const float> x, int* bytes) {
  constexpr float kNoFraction = 0x1.8p23f;
  float largest = 0;
  for (const float number : x) {
    if (!(number - number == 0)) return std::numeric_limits<float>::quiet_NaN();
    largest = std::max({largest, number, -number});
  }
  const float factor = largest > 0 ? 127 / largest : 0;
  for (const float number : x) *bytes++ = static_cast<int>(number * factor + kNoFraction - kNoFraction);
  return largest * (1.0f / 127);
}

void check_rounded_rows(Bench& bench, const BlockCase& size) {
  bench.start("rounded block product of {} rows, {} columns and depth {}, in blocks of {} with {} bits",
              {size.rows, size.columns, size.depth, size.block, size.bits});
  const RandomBlocks matrix(bench, size.columns, size.depth, size.bits, size.block);
  const int64_t out_stride = size.columns + 1;
  const std::span<float> a = bench.random_floats(extent(size.rows, size.depth + 1, size.depth));
  const std::span<float> out = bench.random_floats(extent(size.rows, out_stride, size.columns));
  const std::span<float> expected = bench.copy(out);
  for (int64_t row = 0; row < size.rows; ++row) {
    const std::span<float> x = a.subspan(row * (size.depth + 1), size.depth);
    vary_blocks(bench, x, size.block);
    for (int64_t first = 0; first < size.depth; first += size.block) {
      const int64_t count = std::min<int64_t>(size.block, size.depth - first);
      int bytes[kernels::kLongestBlock] = {};
      const float scale = round_to_bytes(x.subspan(first, count), bytes);
      for (int64_t column = 0; column < size.columns; ++column) {
        int products = 0;
        int negated_sum = 0;
        for (int64_t k = 0; k < count; ++k) {
          products += bytes[k] * matrix.level(column, first + k);
          negated_sum -= bytes[k];
        }
        const float steps =
            bench.mul_add(matrix.offset(column, first), static_cast<float>(negated_sum), static_cast<float>(products));
        float& total = expected[row * out_stride + column];
        total = bench.mul_add(steps, matrix.scale(column, first) * scale, first > 0 ? total : 0.0f);
      }
    }
  }

  const kernels::BlockRounding rounding = {
      .rows = size.rows,
      .depth = size.depth,
      .a = a.data(),
      .row_step = size.depth + 1,
      .bits = size.bits,
      .block = size.block,
      .bytes = bench.array<int8_t>(size.rows * whole_units(size.depth, kBlockStep) * kBlockStep).data(),
      .blocks = bench.array<kernels::RoundedBlock>(size.rows * whole_units(size.depth, size.block)).data(),
  };
  bench.set.round_blocks(rounding);
  for (int extension = 0; extension <= static_cast<int>(bench.extension); ++extension) {
    for (int64_t row = 0; row < size.rows; ++row) std::fill_n(out.data() + row * out_stride, size.columns, 1.0f);
    bench.set.rounded_block_product({.extension = static_cast<kernels::Extension>(extension),
                                     .rows = size.rows,
                                     .columns = size.columns,
                                     .depth = size.depth,
                                     .bytes = rounding.bytes,
                                     .blocks = rounding.blocks,
                                     .weights = matrix.weights,
                                     .out = out.data(),
                                     .out_stride = out_stride});
    bench.expect_bits(out, expected);
  }
}

}  // namespace

void check_blocks(Bench& bench) {
  struct Depth {
    int depth, block;
  };
  // Whole and partial steps and blocks, and blocks on both sides of what sums of 16 bits take.
  constexpr Depth kDepths[] = {{5, 8}, {48, 16}, {64, 32}, {77, 32}, {88, 40}, {264, 256}};
  for (const int bits : {4, 8}) {
    for (const auto [depth, block] : kDepths) {
      // Each height of tile, and each edge of the strips. The form of the weights is drawn, so one row repeats.
      for (const int rows : {1, 1, 1, 2, 15}) {
        for (const int columns : {3, 16, 37, rows == 1 ? 131 : 70}) {
          if (rows * columns * depth > 100'000) continue;
          const BlockCase size = {.rows = rows, .columns = columns, .depth = depth, .bits = bits, .block = block};
          check_float_rows(bench, size);
          check_rounded_rows(bench, size);
        }
      }
    }
  }
}

}  // namespace sennet::selftest
