#include <algorithm>
#include <cmath>
#include <cstring>

#include "checks.h"
#include "kernels/shuffles.h"

// The kernels for narrow elements. They are the same whichever set the bench holds.
namespace sennet::selftest {
namespace {

using kernels::kShuffleBytes;

std::span<std::byte> noise_bytes(Bench& bench, int64_t count) {
  const std::span<std::byte> bytes = bench.array<std::byte>(count);
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(bench.random_bits() >> 24);
  return bytes;
}

std::span<std::byte> copy_of_bytes(Bench& bench, std::span<const std::byte> bytes) {
  const std::span<std::byte> copy = bench.array<std::byte>(std::ssize(bytes));
  std::copy(bytes.begin(), bytes.end(), copy.begin());
  return copy;
}

void expect_same_bytes(Bench& bench, std::span<const std::byte> got, std::span<const std::byte> expected) {
  const auto wrong = std::mismatch(got.begin(), got.end(), expected.begin()).first;
  bench.expect(wrong == got.end(), wrong - got.begin());
}

void check_one_shuffle(Bench& bench, int64_t bytes, int64_t windows, int64_t stretches) {
  bench.start("shuffle of {} times {} bytes through {} windows", {stretches, bytes, windows});
  constexpr int64_t kSourceBytes = 50;
  const std::span<std::byte> from = noise_bytes(bench, stretches * kSourceBytes);
  const std::span<std::byte> to = noise_bytes(bench, extent(stretches, bytes + 1, bytes));
  const std::span<std::byte> expected = copy_of_bytes(bench, to);
  const int64_t vectors = (bytes + kShuffleBytes - 1) / kShuffleBytes;
  const std::span<kernels::ShuffleWindow> table = bench.array<kernels::ShuffleWindow>(vectors * windows);
  for (kernels::ShuffleWindow& window : table) {
    window.offset = static_cast<int32_t>(bench.random_bits() % (kSourceBytes - kShuffleBytes + 1));
    std::fill_n(window.picks, kShuffleBytes, kernels::kNoPick);
  }
  for (int64_t vector = 0; vector < vectors; ++vector) {
    const int64_t start = std::min(vector * kShuffleBytes, bytes - kShuffleBytes);
    for (int i = 0; i < kShuffleBytes; ++i) {
      kernels::ShuffleWindow& window = table[vector * windows + bench.random_bits() % windows];
      window.picks[i] = static_cast<uint8_t>(bench.random_bits() >> 28);
      for (int64_t stretch = 0; stretch < stretches; ++stretch) {
        expected[stretch * (bytes + 1) + start + i] = from[stretch * kSourceBytes + window.offset + window.picks[i]];
      }
    }
  }
  kernels::shuffle_kernels().shuffle(
      {stretches, bytes, table.data(), windows, from.data(), kSourceBytes, to.data(), bytes + 1});
  expect_same_bytes(bench, to, expected);
}

void check_one_narrow_transpose(Bench& bench, int64_t size, int64_t rows, int64_t columns, int64_t gap) {
  bench.start("transpose of {} x {} elements of {} bytes, with gaps of {}", {rows, columns, size, gap});
  const std::span<std::byte> from = noise_bytes(bench, extent(rows, columns + gap, columns) * size);
  const std::span<std::byte> to = noise_bytes(bench, extent(columns, rows + gap, rows) * size);
  const std::span<std::byte> expected = copy_of_bytes(bench, to);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      std::copy_n(&from[(row * (columns + gap) + column) * size], size,
                  &expected[(column * (rows + gap) + row) * size]);
    }
  }
  kernels::shuffle_kernels().transpose({size, rows, columns, from.data(), columns + gap, to.data(), rows + gap});
  expect_same_bytes(bench, to, expected);
}

template <class In, class Out>
void check_one_byte_blend(Bench& bench, int64_t channels) {
  bench.start("blend of {} channels, from elements of {} bytes to those of {}", {channels, sizeof(In), sizeof(Out)});
  // Halves give ties.
  constexpr int32_t kIndices[] = {0, 1, 1, 0};
  constexpr float kWeights[] = {0.5f, 0.5f, 0.3f, 0.7f};
  const std::span<In> x = bench.array<In>(extent(2, channels + 1, channels));
  for (In& value : x) value = static_cast<In>(bench.random_bits() >> 24);
  const std::span<Out> out = bench.array<Out>(2 * channels);
  kernels::shuffle_kernels().blend({.count = 2,
                                    .channels = channels,
                                    .x = std::as_bytes(x).data(),
                                    .reads_bytes = sizeof(In) == 1,
                                    .stride = channels + 1,
                                    .indices = kIndices,
                                    .weights = kWeights,
                                    .out = std::as_writable_bytes(out).data(),
                                    .writes_bytes = sizeof(Out) == 1});
  for (int64_t i = 0; i < 2 * channels; ++i) {
    const int first = i < channels ? 0 : 2;
    const In* channel = x.data() + i % channels;
    const float sum = kWeights[first] * channel[kIndices[first] * (channels + 1)] +
                      kWeights[first + 1] * channel[kIndices[first + 1] * (channels + 1)];
    bench.expect(out[i] == (sizeof(Out) == 1 ? std::nearbyint(sum) : sum), i);
  }
}

}  // namespace

void check_shuffles(Bench& bench) {
  for (const int bytes : {16, 17, 32, 47}) {
    for (int windows = 1; windows <= 6; ++windows) {
      for (const int stretches : {2, 35}) check_one_shuffle(bench, bytes, windows, stretches);
    }
  }
  for (const int rows : {0, 1, 3, 7, 8, 15, 16, 17, 70}) {
    for (const int columns : {1, 3, 7, 8, 15, 16, 17, 40}) {
      for (const int size : {1, 2}) {
        check_one_narrow_transpose(bench, size, rows, columns, 0);
        check_one_narrow_transpose(bench, size, rows, columns, 1);
      }
    }
  }
  for (const int channels : {1, 15, 16, 37}) {
    check_one_byte_blend<uint8_t, uint8_t>(bench, channels);
    check_one_byte_blend<uint8_t, float>(bench, channels);
    check_one_byte_blend<float, uint8_t>(bench, channels);
    check_one_byte_blend<float, float>(bench, channels);
  }
}

}  // namespace sennet::selftest
