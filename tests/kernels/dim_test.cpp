#include "core/dim.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "support/tensor.h"

namespace sennet::runtime {
namespace {

TEST_CASE("dim: numbers saturate where exact arithmetic would overflow") {
  __extension__ using Wide = __int128;
  const auto saturated = [](Wide exact) {
    return static_cast<int64_t>(std::clamp<Wide>(exact, -INT64_MAX, INT64_MAX));
  };
  std::vector<int64_t> numbers = {0,        1, 2, 7, INT32_MAX, int64_t{1} << 31, 3037000499, 3037000500, INT64_MAX - 1,
                                  INT64_MAX};
  for (size_t i = numbers.size(); i-- > 1;) numbers.push_back(-numbers[i]);
  for (const int64_t a : numbers) {
    for (const int64_t b : numbers) {
      INFO(a, " and ", b);
      CHECK((Dim(a) + b).factor == saturated(Wide{a} + b));
      CHECK((Dim(a) - b).factor == saturated(Wide{a} - b));
      CHECK((Dim(a) * b).factor == saturated(Wide{a} * b));
      CHECK(min(a, b).factor == std::min(a, b));
      CHECK(max(a, b).factor == std::max(a, b));
    }
  }
  CHECK((Dim(INT64_MIN) / -1).factor == INT64_MAX);
}

TEST_CASE("dim: division rounds down, and by 0 gives 0") {
  for (int a = -20; a <= 20; ++a) {
    CHECK((Dim(a) / 0).factor == 0);
    for (int b = 1; b <= 7; ++b) {
      CHECK((Dim(a) / b).factor == std::floor(1.0 * a / b));
      CHECK((Dim(a) / -b).factor == std::floor(-1.0 * a / b));
      CHECK(divide_up(a, b).factor == std::ceil(1.0 * a / b));
    }
  }
}

TEST_CASE("dim: a symbol on either side goes to its table") {
  struct Table final : SymbolTable {
    Dim apply(DimOp op, Dim a, Dim b) override { return op == DimOp::mul ? a.factor * b.factor : -1; }
  } table;
  const Symbol batch = {&table};
  const Dim three_batches(3, &batch);
  CHECK((three_batches * 5).factor == 15);
  CHECK((Dim(5) + three_batches).factor == -1);
  CHECK(!Dims{three_batches, 4}.known());
  CHECK(Dims{three_batches, 4}.to_shape() == Shape{kDynamic, 4});
}

TEST_CASE("dims: ranges of axes, and too many axes") {
  const Dims dims = {2, 3, 5, 7};
  CHECK(dims.product().factor == 210);
  CHECK(dims.product(1, 3).factor == 15);
  CHECK(dims.product(3, 1).factor == 1);
  CHECK(Dims{9}.append(dims, 2).to_shape() == Shape{9, 5, 7});
  CHECK(!Dims(dims).append(dims).overflowed());
  CHECK(Dims{1}.append(dims).append(dims).overflowed());
}

TEST_CASE("shape: the count is -1 where no tensor could have it") {
  CHECK(Shape{}.count() == 1);
  CHECK(Shape{4, 0, 3}.count() == 0);
  CHECK(Shape{1 << 24, 1 << 24}.count() == int64_t{1} << 48);
  CHECK(Shape{1 << 24, 1 << 24, 2}.count() == -1);
  CHECK(Shape{0, INT64_MAX, INT64_MAX}.count() == -1);
  CHECK(Shape{2, kDynamic}.count() == -1);
  CHECK(Shape{1, 1, 1, 1, 1, 1, 1, 1, 1}.count() == -1);
}

}  // namespace
}  // namespace sennet::runtime
