#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <string>

#include "support/models.h"

// Integers, bools and float64 through whole layers: the kernels' own checks know nothing of broadcasts, tiles or
// rounds.
namespace sennet::test {
namespace {

using enum DataType;
using Numbers = std::vector<int64_t>;

Tensor whole_numbers(const Shape& shape, uint64_t seed, float low, float high, DataType type) {
  return random_tensor(shape, seed, low, high).cast(int64).cast(type);
}

/// Of a graph whose inputs are a, b and c.
Tensor computed(const std::string& formula, const Tensors& inputs) {
  Onnx onnx("() => (y) {}", 18);
  for (size_t i = 0; i < inputs.size(); ++i) onnx.input(std::string(1, "abc"[i]), inputs[i].shape, inputs[i].type);
  return run(imported(onnx.nodes("y = " + formula)), inputs)[0];
}

/// Where element `index` of a result lies in an operand of the same rank, whose axes of size 1 repeat.
int64_t broadcast_place(int64_t index, const Shape& result, const Shape& operand) {
  int64_t place = 0;
  int64_t stride = 1;
  for (int axis = result.rank() - 1; axis >= 0; --axis) {
    place += index % result[axis] % operand[axis] * stride;
    index /= result[axis];
    stride *= operand[axis];
  }
  return place;
}

Tensor doubles(const Shape& shape, const std::vector<double>& values) {
  return Tensor({values.data(), float64, shape});
}

TEST_CASE("exact types: operands broadcast over short rows, long rows and outer axes") {
  struct Formula {
    const char* text;
    int64_t (*expected)(int64_t a, int64_t b);
  };
  const Formula formulas[] = {
      {"Sub(Mul(a, b), b)", [](int64_t a, int64_t b) { return a * b - b; }},
      {"Div(a, b)", [](int64_t a, int64_t b) { return a / b; }},
      {"Mod(a, b)", [](int64_t a, int64_t b) { return (a % b + b) % b; }},
      {"Where(Less(a, b), b, BitwiseXor(a, b))", [](int64_t a, int64_t b) { return a < b ? b : a ^ b; }},
  };
  const Shape pairs[][2] = {{{700, 3}, {1, 3}}, {{1, 5}, {450, 1}}, {{3, 300}, {3, 1}}, {{4, 1, 7}, {4, 9, 1}}};
  for (const DataType type : {uint8, int16, int32, int64}) {
    for (const auto& [left, right] : pairs) {
      const Tensor a = whole_numbers(left, 1, -30000, 30000, type);
      const Tensor b = whole_numbers(right, 2, 1, 200, type);
      const Numbers x = a.values<int64_t>();
      const Numbers y = b.values<int64_t>();
      Shape shape = left;
      for (int axis = 0; axis < shape.rank(); ++axis) shape[axis] = std::max(left[axis], right[axis]);
      for (const Formula& formula : formulas) {
        INFO(std::string(formula.text), " of ", type, left, " and ", right);
        Numbers expected;
        for (int64_t i = 0; i < shape.count(); ++i) {
          expected.push_back(formula.expected(x[broadcast_place(i, shape, left)], y[broadcast_place(i, shape, right)]));
        }
        CHECK(difference(computed(formula.text, {a, b}), ints(shape, expected).cast(type)) == "");
      }
    }
  }
}

TEST_CASE("exact types: a division is exact beyond the range of doubles, and finds a zero anywhere") {
  Numbers dividends(100, -7);
  Numbers divisors(100, 2);
  Numbers quotients(100, -3);
  dividends[40] = INT64_MAX;
  quotients[40] = INT64_MAX / 2;
  dividends[99] = INT64_MIN;
  divisors[99] = 1;
  quotients[99] = INT64_MIN;
  CHECK(computed("Div(a, b)", {ints({100}, dividends), ints({100}, divisors)}) == ints({100}, quotients));
  divisors[77] = 0;
  CHECK_THROWS_WITH(computed("Div(a, b)", {ints({100}, dividends), ints({100}, divisors)}),
                    doctest::Contains("division by zero"));
}

TEST_CASE("exact types: small constant powers of integers are products") {
  const Tensor bases = ints({3}, {-3, 7, 50000}).cast(int32);
  CHECK(computed("Pow(a, 2)", {bases}) == ints({3}, {9, 49, 2'500'000'000}).cast(int32));
  CHECK(computed("Pow(a, 3.0)", {bases}) == ints({3}, {-27, 343, 125'000'000'000'000}).cast(int32));
}

TEST_CASE("exact types: matrix products wrap, at sizes around the blocks' edges") {
  struct Sizes {
    int64_t batch, rows, depth, columns;
  };
  for (const DataType type : {int32, uint32, int64}) {
    for (const auto [batch, rows, depth, columns] :
         {Sizes{1, 5, 300, 70}, {9, 4, 4, 4}, {2, 3, 600, 3}, {1, 7, 90, 1}, {2, 2, 0, 5}}) {
      INFO(type, " ", batch, " x ", rows, " x ", depth, " x ", columns);
      const Tensor a = whole_numbers({batch, rows, depth}, 1, -1e7f, 1e7f, type);
      const Tensor b = whole_numbers({depth, columns}, 2, -1e7f, 1e7f, type);
      const std::vector<uint64_t> x = a.values<uint64_t>();
      const std::vector<uint64_t> y = b.values<uint64_t>();
      std::vector<uint64_t> expected(batch * rows * columns);
      for (int64_t i = 0; i < std::ssize(expected); ++i) {
        for (int64_t k = 0; k < depth; ++k) expected[i] += x[i / columns * depth + k] * y[k * columns + i % columns];
      }
      CHECK(computed("MatMul(a, b)", {a, b}) == Tensor({expected.data(), uint64, {batch, rows, columns}}).cast(type));
    }
  }
  const Tensor stack = ints({2, 2, 2}, {1, 2, 3, 4, 5, 6, 7, 8});
  CHECK(computed("MatMul(a, b)", {ints({2}, {1, 10}), stack}) == ints({2, 2}, {31, 42, 75, 86}));
  CHECK(computed("MatMul(a, b)", {stack, ints({2}, {1, 10})}) == ints({2, 2}, {21, 43, 65, 87}));
  CHECK(layer_types(imported(Onnx("(int32[64,64] a) => (y) { y = MatMul(a, a) }"))) == "IntegerMatMul");
}

TEST_CASE("exact types: reductions along any axes, and over several rounds") {
  struct Case {
    Shape shape;
    const char* axes;
    Shape result;
  };
  const Case cases[] = {{{2, 17000}, "[1]", {2, 1}},
                        {{6000, 3}, "[0]", {1, 3}},
                        {{2, 40, 530}, "[1]", {2, 1, 530}},
                        {{5, 4, 19}, "[0,2]", {1, 4, 1}}};
  for (const Case& one : cases) {
    for (const DataType type : {int8, int32, int64, float64}) {
      INFO(type, one.shape, " over ", std::string(one.axes));
      const Tensor x = whole_numbers(one.shape, 1, -100, 128, type);
      const Numbers values = x.values<int64_t>();
      Numbers sums(one.result.count(), 0);
      Numbers minima(one.result.count(), INT64_MAX);
      for (int64_t i = 0; i < std::ssize(values); ++i) {
        const int64_t place = broadcast_place(i, one.shape, one.result);
        sums[place] += values[i];
        minima[place] = std::min(minima[place], values[i]);
      }
      const std::string arguments = std::string("(a, ") + one.axes + ")";
      CHECK(computed("ReduceMin" + arguments, {x}) == ints(one.result, minima).cast(type));
      if (type == int8) continue;
      CHECK(computed("ReduceSum" + arguments, {x}) == ints(one.result, sums).cast(type));
      if (type == float64) continue;
      for (int64_t& sum : sums) sum /= one.shape.count() / one.result.count();
      CHECK(computed("ReduceMean" + arguments, {x}) == ints(one.result, sums).cast(type));
    }
  }
}

TEST_CASE("exact types: Sign, Mod and ReduceSum stay in float64") {
  CHECK(difference(computed("Sign(a)", {doubles({5}, {1e-60, -1e-60, 0, -INFINITY, NAN})}),
                   doubles({5}, {1, -1, 0, -1, NAN})) == "");
  const Tensors operands = {doubles({3}, {0x1p40 + 0.25, -0x1p40 - 3, 1e300}), doubles({3}, {1, 4, 0x1p1000})};
  CHECK(computed("Mod<fmod=1>(a, b)", operands) == doubles({3}, {0.25, -3, 1e300}));
  CHECK(computed("Mod(a, b)", operands) == doubles({3}, {0.25, 1, 1e300}));
  CHECK(computed("ReduceSum(a)", {doubles({3}, {0x1p40, 0.5, 1})}) == doubles({1}, {0x1p40 + 1.5}));
}

TEST_CASE("exact types: a sum of doubles has the same bits in a batch of one") {
  const Tensor column = random_tensor({100, 1}, 1).cast(float64);
  const char* const sum = "ReduceSum(Div(a, double{3}), [0])";
  const std::string twice = "ReduceSum(Div(Concat<axis=1>(a, a), double{3}), [0])";
  CHECK(computed(sum, {column}).values<double>()[0] == computed(twice, {column}).values<double>()[1]);
}

}  // namespace
}  // namespace sennet::test
