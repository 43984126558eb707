#include <cmath>

#include "layers/prepare.h"

namespace sennet::runtime {
namespace {

void infer(Infer& c) {
  const Dims x = c.in(0, 2, kMaxRank);
  c.same(x.back(), x[x.rank() - 2], "the width of a square matrix");
  c.set(0, Dims().append(x, 0, x.rank() - 2));
}

/// Gaussian elimination with partial pivoting, which destroys `m`.
double determinant(double* m, int64_t n) {
  double result = 1;
  for (int64_t k = 0; k < n && result != 0; ++k) {
    int64_t pivot = k;
    for (int64_t row = k + 1; row < n; ++row) {
      if (std::fabs(m[row * n + k]) > std::fabs(m[pivot * n + k])) pivot = row;
    }
    if (pivot != k) std::swap_ranges(m + k * n, m + k * n + n, m + pivot * n);
    result *= pivot == k ? m[k * n + k] : -m[k * n + k];
    for (int64_t row = k + 1; row < n; ++row) {
      const double factor = m[row * n + k] / m[k * n + k];
      for (int64_t column = k; column < n; ++column) m[row * n + column] -= factor * m[k * n + column];
    }
  }
  return result;
}

void prepare(Prepare& c) {
  const int64_t n = c.in(0)[c.in(0).rank() - 1];
  const size_t space = c.local<double>(n * n);
  c.ranges(c.out().count(), capped_product({n, n, n + 8, kElementWork}),
           [=](const Tile& t, int64_t begin, int64_t end) {
             for (int64_t i = begin; i < end; ++i) {
               std::copy_n(t.in(0) + i * n * n, n * n, t.local<double>(space));
               t.out()[i] = static_cast<float>(determinant(t.local<double>(space), n));
             }
           });
}

}  // namespace

const LayerDef kDetLayer = {
    .inputs = {kFloat},
    .outputs = {kFloat},
    .infer = infer,
    .prepare = prepare,
};

}  // namespace sennet::runtime
