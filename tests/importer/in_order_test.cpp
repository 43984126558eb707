#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <map>
#include <numbers>
#include <numeric>
#include <utility>

#include "support/models.h"

// The layers that search, sort and scan choose their way by shape, and cut a long line between tiles. These cases take
// each way, at sizes that are cut and sizes that are not, against the definitions.
namespace sennet::test {
namespace {

std::string declared_as(const Tensor& tensor, const std::string& name) {
  std::string text = tensor.type == DataType::float32 ? "float[" : "int64[";
  for (int axis = 0; axis < tensor.shape.rank(); ++axis) text += (axis ? "," : "") + std::to_string(tensor.shape[axis]);
  return text + "] " + name;
}

Tensors run_on(const Tensor& x, const std::string& outputs, const std::string& call, int opset = 17) {
  const Model model =
      imported(Onnx("(" + declared_as(x, "x") + ") => (" + outputs + ") { " + outputs + " = " + call + " }", opset));
  return run(model, {x});
}

/// Whole numbers from -range to range, so that many tie. A few floats are NaN if `has_nan`.
Tensor tying_tensor(const Shape& shape, DataType type, float range, bool has_nan = false) {
  std::vector<float> values = random_floats(shape.count(), shape.count(), -range, range);
  for (float& value : values) value = std::round(value);
  for (size_t i = values.size() / 3; has_nan && i < values.size(); i += values.size() / 5 + 1) values[i] = NAN;
  return floats(shape, values).cast(type);
}

/// The places along axis 1 of [outer, length, inner], from the best element to the worst, with ties in their order.
std::vector<int64_t> ranked(const std::vector<float>& x, const Shape& shape, int64_t line, bool largest) {
  const float* first = &x[line / shape[2] * shape[1] * shape[2] + line % shape[2]];
  std::vector<int64_t> places(shape[1]);
  std::iota(places.begin(), places.end(), 0);
  std::stable_sort(places.begin(), places.end(), [&](int64_t i, int64_t j) {
    const float low = first[(largest ? j : i) * shape[2]];
    const float high = first[(largest ? i : j) * shape[2]];
    return !std::isnan(low) && (std::isnan(high) || low < high);
  });
  return places;
}

std::vector<int64_t> leaders_of(const Tensor& tensor, bool largest, bool last_of_ties) {
  const std::vector<float> x = tensor.values();
  const Shape& shape = tensor.shape;
  std::vector<int64_t> leaders;
  for (int64_t line = 0; line < shape[0] * shape[2]; ++line) {
    const float* first = &x[line / shape[2] * shape[1] * shape[2] + line % shape[2]];
    const auto score = [&](int64_t i) {
      const float rank = std::isnan(first[i * shape[2]]) ? INFINITY : first[i * shape[2]];
      return largest ? rank : -rank;
    };
    int64_t best = 0;
    for (int64_t i = 1; i < shape[1]; ++i) {
      if (last_of_ties ? score(i) >= score(best) : score(i) > score(best)) best = i;
    }
    leaders.push_back(best);
  }
  return leaders;
}

TEST_CASE("in order: ArgMax and ArgMin find the first or last of the best") {
  for (const Shape& shape : {Shape{1, 100'003, 1}, Shape{3, 211, 1}, Shape{301, 21, 1}, Shape{2, 9, 1},
                             Shape{2, 5, 301}, Shape{1, 5001, 19}, Shape{1, 12'001, 2}}) {
    for (const DataType type : {DataType::float32, DataType::int64}) {
      for (int flags = 0; flags < 4; ++flags) {
        const bool largest = flags & 1;
        const bool last = flags & 2;
        INFO(shape, " ", type, " with flags ", flags);
        const Tensor x = tying_tensor(shape, type, shape[1] / 8.0f, type == DataType::float32 && shape[1] < 6000);
        const std::string call = std::string(largest ? "ArgMax" : "ArgMin") + "<axis=1, select_last_index=";
        CHECK(run_on(x, "y", call + (last ? "1>(x)" : "0>(x)"))[0].values<int64_t>() == leaders_of(x, largest, last));
      }
    }
  }
}

void check_top_k(const Tensor& x, int64_t count, bool largest) {
  INFO(x.shape, " ", x.type, ", k = ", count, ", largest ", largest);
  const std::vector<float> values = x.values();
  const Shape shape = {x.shape[0], count, x.shape[2]};
  std::vector<float> best(shape.count());
  std::vector<int64_t> places(shape.count());
  for (int64_t line = 0; line < shape[0] * shape[2]; ++line) {
    const std::vector<int64_t> order = ranked(values, x.shape, line, largest);
    for (int64_t rank = 0; rank < count; ++rank) {
      const int64_t at = (line / shape[2] * count + rank) * shape[2] + line % shape[2];
      places[at] = order[rank];
      best[at] = values[(line / shape[2] * x.shape[1] + order[rank]) * shape[2] + line % shape[2]];
    }
  }
  const Tensors y =
      run_on(x, "y, z", "TopK<axis=1, largest=" + std::to_string(largest) + ">(x, [" + std::to_string(count) + "])");
  CHECK(difference(y, {floats(shape, best).cast(x.type), ints(shape, places)}, {0, 0}) == "");
}

TEST_CASE("in order: TopK gives the start of a stable sort, for any k") {
  const std::pair<Shape, int64_t> cases[] = {{{1, 30'001, 1}, 1},  {{1, 9001, 1}, 40},   {{1, 40'001, 1}, 1500},
                                             {{1, 3001, 1}, 3001}, {{17, 1100, 1}, 700}, {{2, 90, 3}, 5},
                                             {{5, 7, 3}, 6},       {{4, 1, 1}, 1}};
  for (const auto& [shape, count] : cases) {
    check_top_k(tying_tensor(shape, DataType::float32, 900, true), count, true);
    check_top_k(tying_tensor(shape, DataType::float32, 5, true), count, false);
    check_top_k(tying_tensor(shape, DataType::int64, 900), count, true);
  }
  std::vector<float> rising(5000);
  std::iota(rising.begin(), rising.end(), -2500.0f);
  check_top_k(floats({1, 5000, 1}, rising), 50, true);
}

TEST_CASE("in order: Unique orders many rows, and rows that agree for long") {
  for (const Shape& shape : {Shape{7001, 1}, Shape{3001, 3}, Shape{5, 9000}, Shape{1, 4}}) {
    CAPTURE(shape);
    const int64_t width = shape[1];
    std::vector<float> x = tying_tensor(shape, DataType::float32, width == 1 ? 500 : 2).values();
    for (size_t i = 0; i < x.size(); ++i) x[i] = static_cast<int64_t>(i) % width < width - 3 ? 1 : x[i] + 3;
    std::map<std::vector<float>, int64_t> firsts;
    for (int64_t row = 0; row < shape[0]; ++row) {
      firsts.emplace(std::vector(x.begin() + row * width, x.begin() + (row + 1) * width), row);
    }
    std::vector<int64_t> expected;
    for (const auto& entry : firsts) expected.push_back(entry.second);
    CHECK(run_on(floats(shape, x), "y, z", "Unique<axis=0>(x)")[1].values<int64_t>() == expected);
  }
}

TEST_CASE("in order: Unique orders integers of any size") {
  const Tensor x = ints({7}, {5, INT64_MIN, -1, INT64_MAX, 5, int64_t{1} << 40, 0});
  CHECK(run_on(x, "y", "Unique(x)")[0] == ints({6}, {INT64_MIN, -1, 0, 5, int64_t{1} << 40, INT64_MAX}));
  CHECK(run_on(ints({3}, {9, 9, 9}), "y", "Unique(x)")[0] == ints({1}, {9}));
}

TEST_CASE("in order: CumSum adds in order, along any axis and in both directions") {
  for (const Shape& shape : {Shape{2, 12'001, 1}, Shape{1, 4001, 19}, Shape{2, 3, 1100}, Shape{3, 5, 3}, Shape{1, 1, 9},
                             Shape{301, 3, 1}, Shape{1, 4, 9}}) {
    for (int flags = 0; flags < 8; ++flags) {
      INFO(shape, " with flags ", flags);
      const bool exclusive = flags & 1;
      const bool reverse = flags & 2;
      const Tensor x = flags & 4 ? tying_tensor(shape, DataType::int64, 9) : random_tensor(shape, 1);
      std::vector<float> sums = x.values();
      for (int64_t line = 0; line < shape[0] * shape[2]; ++line) {
        float total = 0;
        for (int64_t i = 0; i < shape[1]; ++i) {
          float& value =
              sums[(line / shape[2] * shape[1] + (reverse ? shape[1] - 1 - i : i)) * shape[2] + line % shape[2]];
          const float before = std::exchange(total, total + value);
          value = exclusive ? before : total;
        }
      }
      const std::string call =
          "CumSum<exclusive=" + std::to_string(exclusive) + ", reverse=" + std::to_string(reverse) + ">(x, 1)";
      CHECK(difference(run_on(x, "y", call)[0], floats(shape, sums).cast(x.type), {0, 0}) == "");
    }
  }
}

TEST_CASE("in order: NonZero lists dense and sparse stretches") {
  std::vector<float> x(50'003);
  std::vector<int64_t> expected;
  for (int64_t i = 0; i < std::ssize(x); ++i) {
    if (i % 997 != 31 && (i < 21'000 || i % 3 == 0)) continue;
    x[i] = 1;
    expected.push_back(i);
  }
  CHECK(run_on(floats({std::ssize(x)}, x), "y", "NonZero(x)")[0].values<int64_t>() == expected);
}

TEST_CASE("in order: NonMaxSuppression keeps the best box in each place") {
  // Box i lies in place i % kPlaces, where it overlaps those of that place and no other.
  constexpr int64_t kPlaces = 400;
  constexpr int64_t kBoxes = 1500;
  constexpr int64_t kMostKept = 350;
  std::vector<float> boxes;
  for (int64_t i = 0; i < kBoxes; ++i) {
    const float left = static_cast<float>(i % kPlaces) * 2;
    boxes.insert(boxes.end(), {0, left + 1, 1 + static_cast<float>(i) / 9000, left});
  }
  const Tensor scores = tying_tensor({2, kBoxes, 1}, DataType::float32, 200);
  const std::vector<float> values = scores.values();
  for (const float least : {-999.0f, 150.0f}) {
    std::vector<int64_t> expected;
    for (int64_t kind = 0; kind < 2; ++kind) {
      std::vector<bool> is_taken(kPlaces);
      int64_t kept = 0;
      for (const int64_t box : ranked(values, scores.shape, kind, true)) {
        if (is_taken[box % kPlaces] || values[kind * kBoxes + box] <= least || kept++ >= kMostKept) continue;
        is_taken[box % kPlaces] = true;
        expected.insert(expected.end(), {0, kind, box});
      }
    }
    Onnx onnx("(float[1,2,1500] scores) => (y) { y = NonMaxSuppression(boxes, scores, [350], [0.5], least) }");
    onnx.constant("boxes", floats({1, kBoxes, 4}, boxes)).constant("least", floats({1}, {least}));
    CHECK(run(imported(onnx), {floats({1, 2, kBoxes}, values)})[0].values<int64_t>() == expected);
  }
}

TEST_CASE("in order: Det of large matrices") {
  // By the matrix determinant lemma, I + u v' has the determinant 1 + u'v. Each swap of two rows turns its sign.
  constexpr int64_t kSide = 90;
  std::vector<float> matrices;
  std::vector<float> expected;
  for (int64_t swaps = 0; swaps < 17; ++swaps) {
    const std::vector<float> u = tying_tensor({kSide + swaps}, DataType::float32, 3).values();
    const std::vector<float> v = tying_tensor({2 * kSide + swaps}, DataType::float32, 3).values();
    for (int64_t row = 0; row < kSide; ++row) {
      const int64_t i = row < 2 * swaps ? row ^ 1 : row;
      for (int64_t j = 0; j < kSide; ++j) matrices.push_back(u[i] * v[j] + (i == j ? 1.0f : 0.0f));
    }
    expected.push_back(std::inner_product(u.begin(), u.begin() + kSide, v.begin(), 1.0f) * (swaps % 2 ? -1 : 1));
  }
  CHECK(difference(run_on(floats({17, kSide, kSide}, matrices), "y", "Det(x)")[0], floats({17}, expected)) == "");
}

TEST_CASE("in order: a DFT finds the one tone of each signal") {
  for (const Shape& shape :
       {Shape{1, 8192, 2}, Shape{1, 4620, 2}, Shape{2, 2053, 2}, Shape{11, 1024, 2}, Shape{9, 37, 2}}) {
    CAPTURE(shape);
    const int64_t length = shape[1];
    std::vector<float> signals;
    std::vector<float> spectra(shape.count());
    for (int64_t line = 0; line < shape[0]; ++line) {
      const int64_t tone = (line * 7 + length / 3) % length;
      for (int64_t i = 0; i < length; ++i) {
        const auto sample = std::polar(1.0 / length, 2 * std::numbers::pi * (i * tone % length) / length);
        signals.insert(signals.end(), {static_cast<float>(sample.real()), static_cast<float>(sample.imag())});
      }
      spectra[(line * length + tone) * 2] = 1;
    }
    CHECK(difference(run_on(floats(shape, signals), "y", "DFT(x)")[0], floats(shape, spectra), {0, 2e-6}) == "");
  }
}

}  // namespace
}  // namespace sennet::test
