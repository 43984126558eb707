#include <algorithm>

#include "each_set.h"

namespace sennet::test {
namespace {

void check(int64_t rows, int64_t columns, int64_t from_stride, int64_t to_stride) {
  INFO(rows, " x ", columns);
  // As floats, these are denormals and signalling NaNs, which arithmetic would change.
  std::vector<uint32_t> from(extent(rows, from_stride, columns));
  for (uint32_t i = 0; i < from.size(); ++i) from[i] = i % 2 ? i : 0x7f800001 + i;
  const std::vector<uint32_t> before(extent(columns, to_stride, rows), 0x12345678);
  std::vector<uint32_t> expected = before;
  for (int64_t r = 0; r < rows; ++r) {
    for (int64_t c = 0; c < columns; ++c) expected[c * to_stride + r] = from[r * from_stride + c];
  }
  call_each_set([&](const kernels::Kernels& set, Buffers& buffers) {
    uint32_t* to = buffers.copy(before);
    set.transpose(reinterpret_cast<const float*>(buffers.copy(from)), from_stride, reinterpret_cast<float*>(to),
                  to_stride, rows, columns);
    CHECK(std::equal(expected.begin(), expected.end(), to));
    return std::span<const float>();
  });
}

TEST_CASE("transpose: moves any bits, at sizes around the tile edges") {
  for (const int64_t rows : {0, 1, 2, 3, 4, 5, 8, 15, 16, 17, 19, 33}) {
    for (const int64_t columns : {0, 1, 2, 3, 4, 5, 7, 8, 17}) {
      check(rows, columns, columns + 1, rows + 2);
      check(rows, columns, columns, rows);
    }
  }
}

}  // namespace
}  // namespace sennet::test
