// Prints the GFLOP/s of independent multiply-adds on one core, in vectors of VECTOR_BYTES. For GCC and Clang.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <utility>

using Vector = float __attribute__((vector_size(VECTOR_BYTES)));

constexpr int kSteps = 100'000;

template <int... kSum>
__attribute__((noinline)) float multiply_add(float factor, std::integer_sequence<int, kSum...>) {
  Vector sums[] = {(Vector{} + factor * kSum)...};
  for (int step = 0; step < kSteps; ++step) ((sums[kSum] = sums[kSum] * factor + factor), ...);
  return (sums[kSum][0] + ...) + (sums[kSum] + ...)[VECTOR_BYTES / sizeof(float) - 1];
}

int main() {
  constexpr int kSums = 12;
  volatile float unknown = 0.5f;
  double best = 0;
  for (int round = 0; round < 100; ++round) {
    const auto start = std::chrono::steady_clock::now();
    unknown = std::min(multiply_add(unknown, std::make_integer_sequence<int, kSums>{}), 0.5f);
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    best = std::max(best, 2.0 * kSteps * kSums * VECTOR_BYTES / sizeof(float) / time.count());
  }
  std::printf("%.1f\n", best);
}
