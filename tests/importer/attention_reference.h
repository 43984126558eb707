#pragma once

#include <algorithm>
#include <cmath>
#include <functional>

#include "support/tensor.h"

namespace sennet::test {

/// One query and one key, and their scaled product.
struct Score {
  int64_t batch;
  int64_t head;
  int64_t query;
  int64_t key;
  double value;

  double only_if(bool is_seen) const { return is_seen ? value : -INFINITY; }
};

/// Attention in double, on tensors of [batch, heads, tokens, depth]. `adjust` gives what goes into the softmax. A query
/// that sees no key gives zeros.
inline Tensor attention_by_formula(const Tensor& q, const Tensor& k, const Tensor& v,
                                   const std::function<double(const Score&)>& adjust) {
  const std::vector<double> queries = q.values<double>();
  const std::vector<double> keys = k.values<double>();
  const std::vector<double> values = v.values<double>();
  const int64_t heads = q.shape[1];
  const int64_t rows = q.shape[2];
  const int64_t depth = q.shape[3];
  const int64_t count = k.shape[2];
  const int64_t width = v.shape[3];
  std::vector<float> result;
  for (int64_t row = 0; row < q.shape[0] * heads * rows; ++row) {
    const int64_t first_key = row / rows / (heads / k.shape[1]) * count;
    std::vector<double> weights;
    double highest = -INFINITY;
    for (int64_t j = 0; j < count; ++j) {
      double sum = 0;
      for (int64_t i = 0; i < depth; ++i) sum += queries[row * depth + i] * keys[(first_key + j) * depth + i];
      const double scaled = sum / std::sqrt(static_cast<double>(depth));
      weights.push_back(adjust({row / rows / heads, row / rows % heads, row % rows, j, scaled}));
      highest = std::max(highest, weights.back());
    }
    double total = 0;
    for (double& weight : weights) {
      weight = std::exp(weight - highest);
      total += weight;
    }
    for (int64_t i = 0; i < width; ++i) {
      double sum = 0;
      for (int64_t j = 0; j < count; ++j) sum += weights[j] * values[(first_key + j) * width + i];
      result.push_back(highest == -INFINITY ? 0 : static_cast<float>(sum / total));
    }
  }
  return floats({q.shape[0], heads, rows, width}, result);
}

}  // namespace sennet::test
