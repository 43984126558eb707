#include <cmath>
#include <utility>

#include "checks.h"
#include "each_set.h"

namespace sennet::test {
namespace {

using kernels::kPanel;
using selftest::half_value;

struct Options {
  bool bias = false, residual = false, clamps = false, resumes = false, windows = false, gaps = false, fours = false;

  static Options from_bits(int bits) {
    const auto bit = [&](int i) { return (bits >> i & 1) != 0; };
    return {bit(0), bit(1), bit(2), bit(3), bit(4), bit(5), bit(6)};
  }
};

/// The operands of one product, with the weights both plain and packed.
struct Product {
  Options options;
  kernels::Gemm g = {};
  Floats a, weights, packed, bias, residual, out;
  std::vector<int32_t> offsets;

  Product(int64_t rows, int64_t columns, int64_t depth, Options chosen) : options(chosen) {
    const int64_t gap = options.gaps ? 3 : 0;
    const int64_t panels = (columns + kPanel - 1) / kPanel;
    g = {.rows = rows, .columns = columns, .depth = depth, .row_step = depth + gap};
    g.panel_stride = (depth + gap) * kPanel;
    g.finish = {nullptr, columns + 2 * gap, options.clamps, -0.5f, 0.75f};
    g.out_stride = columns + gap;
    const int32_t run = options.fours ? 4 : 3;
    for (int32_t k = 0; k < depth; ++k) offsets.push_back(options.windows ? k / run * 11 + k % run : k);
    g.offsets_in_fours = options.fours;
    if (options.windows) {
      g.row_step = 2;
      g.line_rows = 5;
      g.line_step = 13;
    }
    a = random_floats(rows > 0 && depth > 0 ? row_start(rows - 1) + offsets.back() + 1 : 0, 1);
    weights = random_floats(depth * columns, 2);
    bias = random_floats(columns, 3);
    residual = random_floats(extent(rows, g.finish.residual_stride, columns), 4);
    out = random_floats(extent(rows, g.out_stride, columns), 5);
    packed.resize(extent(panels, g.panel_stride, depth * kPanel));
    for (int64_t k = 0; k < depth; ++k) {
      for (int64_t c = 0; c < columns; ++c) {
        packed[c / kPanel * g.panel_stride + k * kPanel + c % kPanel] = weights[k * columns + c];
      }
    }
  }

  int64_t row_start(int64_t row) const {
    return g.line_rows ? row / g.line_rows * g.line_step + row % g.line_rows * g.row_step : row * g.row_step;
  }

  std::vector<Exact> expected() const {
    std::vector<Exact> result;
    for (const float before : out) result.push_back({before});
    for (int64_t r = 0; r < g.rows; ++r) {
      for (int64_t c = 0; c < g.columns; ++c) {
        Sum sum;
        const float start = options.bias ? bias[c] : 0;
        sum.add(options.resumes ? out[r * g.out_stride + c] : start);
        for (int64_t k = 0; k < g.depth; ++k)
          sum.add(double{a[row_start(r) + offsets[k]]} * weights[k * g.columns + c]);
        if (options.residual) sum.add(residual[r * g.finish.residual_stride + c]);
        result[r * g.out_stride + c] = sum.clamped(g.finish);
      }
    }
    return result;
  }

  kernels::Gemm placed_in(Buffers& buffers) const {
    kernels::Gemm call = g;
    call.a = buffers.copy(a);
    call.offsets = options.windows ? buffers.copy(offsets) : nullptr;
    const float* panels = buffers.copy(packed);
    call.weights = panels;
    call.upcoming = options.gaps ? panels + packed.size() : nullptr;  // A prefetch may point at a guard page.
    call.bias = options.bias ? buffers.copy(bias) : nullptr;
    call.resumes = options.resumes;
    call.finish.residual = options.residual ? buffers.copy(residual) : nullptr;
    call.out = buffers.copy(out);
    return call;
  }

  /// As one call, or as the calls that `split` makes of it.
  KernelCall call(const std::function<void(const kernels::Kernels&, kernels::Gemm)>& split = {}) const {
    return [this, split](const kernels::Kernels& set, Buffers& buffers) {
      const kernels::Gemm whole = placed_in(buffers);
      split ? split(set, whole) : set.gemm(whole);
      return std::span(whole.out, out.size());
    };
  }

  void check() const {
    INFO(g.rows, " x ", g.columns, " x ", g.depth);
    check_each_set(expected(), call());
  }

  void check_same_bits(const KernelCall& other) const {
    const std::vector<FamilyResult> whole = call_each_set(call());
    const std::vector<FamilyResult> parts = call_each_set(other);
    for (size_t i = 0; i < whole.size(); ++i) CHECK(bit_difference(parts[i].values, whole[i].values) == "");
  }
};

TEST_CASE("gemm: sizes around every tile edge") {
  int turn = 0;
  for (const int rows : {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 12, 13, 16, 17, 25}) {
    for (const int columns : {1, 3, 4, 5, 8, 9, 12, 15, 16, 17, 23, 24, 28, 32, 33, 40, 48, 49, 56, 64, 65}) {
      Product(rows, columns, 9, Options::from_bits(turn += 7)).check();
    }
  }
  for (const int rows : {1, 2, 3, 7}) {
    for (const int columns : {79, 80, 96, 97, 112, 127, 128, 129, 176, 177}) {
      Product(rows, columns, 9, Options::from_bits(turn += 7)).check();
    }
  }
  for (const int depth : {0, 1, 2, 3, 16, 17, 300}) Product(7, 19, depth, {.bias = true}).check();
}

TEST_CASE("gemm: every combination of options") {
  for (int bits = 0; bits < 128; ++bits) {
    CAPTURE(bits);
    Product(1, 37, 7, Options::from_bits(bits)).check();
    Product(14, 21, 7, Options::from_bits(bits)).check();
  }
}

TEST_CASE("gemm: a sum runs in the order of k, from the bias") {
  const Product p(9, 35, 50, {.bias = true});
  for (const FamilyResult& family : call_each_set(p.call())) {
    Floats expected;
    for (int r = 0; r < 9; ++r) {
      for (int c = 0; c < 35; ++c) {
        float sum = p.bias[c];
        for (int k = 0; k < 50; ++k) {
          const float a = p.a[r * 50 + k];
          const float w = p.weights[k * 35 + c];
          sum = family.fused ? std::fma(a, w, sum) : a * w + sum;
        }
        expected.push_back(sum);
      }
    }
    CHECK(bit_difference(family.values, expected) == "");
  }
}

TEST_CASE("gemm: a row has the same bits alone and in a batch") {
  const Product p(23, 150, 67, {.bias = true, .clamps = true});
  p.check_same_bits(p.call([](const kernels::Kernels& set, kernels::Gemm g) {
    for (int64_t left = std::exchange(g.rows, 1); left > 0; --left, g.a += g.row_step, g.out += g.out_stride) {
      set.gemm(g);
    }
  }));
}

TEST_CASE("gemm: resuming a sum gives the bits of the whole") {
  const Product p(10, 41, 60, {.bias = true});
  p.check_same_bits(p.call([](const kernels::Kernels& set, kernels::Gemm g) {
    g.depth = 23;
    set.gemm(g);
    g.a += g.depth;
    g.weights = static_cast<const float*>(g.weights) + g.depth * kPanel;
    g.depth = 60 - 23;
    g.resumes = true;
    set.gemm(g);
  }));
}

/// Stores stored(i) as weight i, and compares with floats that hold value(stored(i)).
template <class Stored, class Value>
void check_narrow(Product p, kernels::WeightType type, Stored stored, Value value) {
  std::vector<decltype(stored(0))> narrow;
  for (size_t i = 0; i < p.packed.size(); ++i) p.packed[i] = value(narrow.emplace_back(stored(i)));
  p.check_same_bits([&](const kernels::Kernels& set, Buffers& buffers) {
    kernels::Gemm g = p.placed_in(buffers);
    g.weights = buffers.copy(narrow);
    g.weight_type = type;
    set.gemm(g);
    return std::span(g.out, p.out.size());
  });
}

TEST_CASE("gemm: narrow weights give the bits of floats with their values") {
  int turn = 0;
  for (const int rows : {1, 2, 13}) {
    for (const int columns : {5, 64, 147}) {
      for (const int depth : {0, 7, 128, 261}) {
        INFO(rows, " x ", columns, " x ", depth);
        const Product p(rows, columns, depth, Options::from_bits(turn += 11));
        check_narrow(
            p, kernels::WeightType::float16, [](size_t i) { return static_cast<uint16_t>(i * 7919 & 0xbfff); },
            half_value);
        check_narrow(
            p, kernels::WeightType::int8, [](size_t i) { return static_cast<int8_t>(i * 37); },
            [](int8_t weight) { return static_cast<float>(weight); });
      }
    }
  }
}

TEST_CASE("gemm: every float16 widens exactly") {
  check_narrow(
      Product(1, 65536, 1, {}), kernels::WeightType::float16, [](size_t i) { return static_cast<uint16_t>(i); },
      half_value);
}

TEST_CASE("gemm: NaN and infinity stay in their rows, and a clamp keeps NaN") {
  for (const bool clamps : {false, true}) {
    Product p(7, 19, 5, {.bias = true, .clamps = clamps});
    p.a[1 * 5 + 2] = NAN;
    p.a[4 * 5] = INFINITY;
    p.check();
  }
}

}  // namespace
}  // namespace sennet::test
