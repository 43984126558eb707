#pragma once

#include <algorithm>

#include "support/models.h"

// Random weights in blocks of a few bits. Expected values follow from (level - zero) scale, in double.
namespace sennet::test::blocks {

inline std::string text(int64_t number) { return std::to_string(number); }

inline std::vector<int64_t> random_levels(int64_t count, uint64_t seed, int bits) {
  std::vector<int64_t> levels;
  for (const float number : random_floats(count, seed, 0, static_cast<float>(1 << bits))) {
    levels.push_back(std::min<int64_t>(static_cast<int64_t>(number), (1 << bits) - 1));
  }
  return levels;
}

/// Each row of `width` starts a new byte, and fills `padded_width` places.
inline Tensor packed_rows(const std::vector<int64_t>& levels, int64_t width, int64_t padded_width, int bits) {
  const int64_t row_bytes = (padded_width * bits + 7) / 8;
  const int64_t rows = std::ssize(levels) / width;
  std::vector<int64_t> bytes(rows * row_bytes);
  for (int64_t i = 0; i < std::ssize(levels); ++i) {
    bytes[i / width * row_bytes + i % width * bits / 8] |= levels[i] << (i % width * bits % 8);
  }
  return ints({rows, row_bytes}, bytes).cast(DataType::uint8);
}

enum class Zeros { middle, packed, floats };

struct Matrix {
  int64_t outputs, depth, block;
  int bits = 4;
  Zeros zeros = Zeros::middle;
  DataType scale_type = DataType::float32;

  int64_t blocks = (depth + block - 1) / block;
  std::vector<int64_t> levels = random_levels(outputs * depth, 1, bits);
  std::vector<int64_t> zero_levels = random_levels(outputs * blocks, 2, bits);
  std::vector<float> zero_floats = random_floats(outputs * blocks, 3, 0, static_cast<float>(1 << bits));
  Tensor scales = random_tensor({outputs, blocks}, 4, -1.0f / (1 << bits), 1.0f / (1 << bits)).cast(scale_type);

  /// [outputs, depth]. `groups` may name the block of each depth.
  std::vector<float> weights(const std::vector<int64_t>& groups = {}) const {
    const std::vector<float> factors = scales.values();
    std::vector<float> result;
    for (int64_t i = 0; i < outputs * depth; ++i) {
      const int64_t place = i / depth * blocks + (groups.empty() ? i % depth / block : groups[i % depth]);
      double zero = zeros == Zeros::packed ? static_cast<double>(zero_levels[place]) : 1 << (bits - 1);
      if (zeros == Zeros::floats) zero = zero_floats[place];
      result.push_back(static_cast<float>((static_cast<double>(levels[i]) - zero) * factors[place]));
    }
    return result;
  }

  /// As the constants w, s and z.
  Onnx& add_to(Onnx& onnx) const {
    onnx.constant("w", packed_rows(levels, depth, blocks * block, bits)).constant("s", scales);
    if (zeros == Zeros::floats) return onnx.constant("z", floats({outputs, blocks}, zero_floats));
    return onnx.constant("z", packed_rows(zero_levels, blocks, blocks, bits));
  }
  std::string zero_input() const { return zeros == Zeros::middle ? "_" : "z"; }
  std::string product(const std::string& x, int accuracy = 0, const std::string& more_inputs = "") const {
    return "com.microsoft.MatMulNBits<K=" + text(depth) + ", N=" + text(outputs) + ", bits=" + text(bits) +
           ", block_size=" + text(block) + ", accuracy_level=" + text(accuracy) + ">(" + x + ", w, s, " + zero_input() +
           more_inputs + ")";
  }
  Onnx product_model(int accuracy = 0, const std::string& more_inputs = "") const {
    Onnx onnx("(float[N," + text(depth) + "] x) => (y) { y = " + product("x", accuracy, more_inputs) + " }");
    return add_to(onnx);
  }
};

inline Tensor times_transposed(const Tensor& x, const std::vector<float>& weights) {
  const std::vector<float> rows = x.values();
  const int64_t depth = x.shape[1];
  const int64_t outputs = std::ssize(weights) / depth;
  std::vector<float> result;
  for (int64_t i = 0; i < x.shape[0] * outputs; ++i) {
    double sum = 0;
    for (int64_t k = 0; k < depth; ++k) sum += double{rows[i / outputs * depth + k]} * weights[i % outputs * depth + k];
    result.push_back(static_cast<float>(sum));
  }
  return floats({x.shape[0], outputs}, result);
}

}  // namespace sennet::test::blocks
