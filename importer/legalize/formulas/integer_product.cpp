#include "legalize/formulas/integer_product.h"

#include <cmath>
#include "legalize/formulas/guard.h"
#include "platform/assert.h"

// float32 holds every whole number up to 2^24, so a sum of whole products is exact, in any order, if no subset of its
// terms can pass that. Where one could, the operands are split into digits, whose sums are combined in int32.
namespace sennet::importer {
namespace {

/// A float32 has 24 bits of significand.
constexpr double kLargestExact = 1 << 24;
/// The most terms that a sum may have where import cannot know their number.
constexpr int64_t kPresumedTerms = 1 << 16;

/// How many digits each operand is split into, cheapest first.
struct Split {
  int x;
  int weights;
};
constexpr Split kSplits[] = {{1, 2}, {2, 2}, {2, 4}, {4, 4}};

/// A number is the sum of its digits, each times its place.
struct Digit {
  WholeNumbers numbers;
  int64_t place;
};

/// Of numbers of 8 bits and a sign. Rounding to the nearest keeps the lower digits within half the base.
std::vector<Digit> digits_of(WholeNumbers rest, int count) {
  SENNET_ASSERT(count > 0 && 8 % count == 0);
  const int64_t base = int64_t{1} << (8 / count);
  const auto step = static_cast<double>(base);
  std::vector<Digit> digits;
  int64_t place = 1;
  for (int i = 1; i < count; ++i) {
    const Expr higher = apply(Op::round, rest.value * (1 / step));
    const WholeNumbers lowest = {.value = rest.value - higher * step, .below = step / 2, .above = step / 2};
    digits.push_back({lowest, place});
    rest = {.value = higher, .below = std::ceil(rest.below / step), .above = std::ceil(rest.above / step)};
    place *= base;
  }
  digits.push_back({rest, place});
  return digits;
}

/// Infinite unless it is constant.
double largest_magnitude(Expr x) {
  if (!x.is_constant()) return INFINITY;
  double largest = 0;
  for (const double element : x.reals().value_or(std::vector<double>())) largest = std::max(largest, std::abs(element));
  return largest;
}

/// How many products one sum has.
Dim terms_of(const Bilinear& form, Expr weights) {
  Dim terms = 1;
  for (const int64_t axis : form.summed_axes) terms = terms * weights.size(axis);
  return terms;
}

/// The weights, but a run fails if a sum over them has more terms than were presumed.
WholeNumbers with_terms_checked(const Bilinear& form, WholeNumbers weights) {
  if (terms_of(form, weights.value).known()) return weights;
  Graph& graph = weights.value.graph();
  Expr terms = graph.scalar_int(1);
  for (const int64_t axis : form.summed_axes) terms = terms * size_of(weights.value, axis);
  weights.value = guarded(weights.value, less_equal(terms, graph.scalar_int(kPresumedTerms)),
                          "an integer sum of more than 65536 products is exact only if import knows their number; "
                          "pin the input's shape");
  return weights;
}

/// A bound on the magnitude of every partial sum.
double largest_sum(const Bilinear& form, const WholeNumbers& x, const WholeNumbers& weights) {
  const Dim terms = terms_of(form, weights.value);
  const double by_range = static_cast<double>(terms.known() ? terms.factor : kPresumedTerms) *
                          std::max(x.below, x.above) * std::max(weights.below, weights.above);
  if (!weights.value.is_constant()) return by_range;

  // The worst x is at one end of its range for the positive weights, and at the other end for the negative ones.
  const auto magnitudes = reduce(ReduceParams::sum_abs, weights.value, form.summed_axes, false).reals();
  const auto totals = reduce(ReduceParams::sum, weights.value, form.summed_axes, false).reals();
  if (!magnitudes || !totals) return by_range;
  double largest = 0;
  for (size_t i = 0; i < totals->size(); ++i) {
    const double twice = (x.above + x.below) * (*magnitudes)[i] + std::abs((x.above - x.below) * (*totals)[i]);
    largest = std::max(largest, twice / 2);
  }
  return largest;
}

/// As int32, or absent if these digits are too wide.
Expr product_of_digits(const Bilinear& form, const std::vector<Digit>& x, const std::vector<Digit>& weights) {
  Graph& graph = x[0].numbers.value.graph();
  for (const Digit& a : x) {
    for (const Digit& b : weights) {
      if (largest_sum(form, a.numbers, b.numbers) > kLargestExact) return graph.absent();
    }
  }
  Expr sum = graph.absent();
  for (const Digit& a : x) {
    for (const Digit& b : weights) {
      Expr part = cast(form.compute(a.numbers.value, b.numbers.value, graph.absent()), DataType::int32);
      if (a.place * b.place > 1) part = part * graph.scalar_int(a.place * b.place, DataType::int32);
      sum = sum ? sum + part : part;
    }
  }
  return sum;
}

}  // namespace

Expr exact_product(Call& call, const Bilinear& form, const WholeNumbers& x, const WholeNumbers& any_weights,
                   Expr bias) {
  const WholeNumbers weights = with_terms_checked(form, any_weights);
  const double largest = largest_sum(form, x, weights);
  // At best one float32 product holds it all, the bias too.
  if (largest + (bias ? largest_magnitude(bias) : 0) <= kLargestExact) {
    return form.compute(x.value, weights.value, to_float(bias));
  }

  // Otherwise the bias is added in int32, to the product of the fewest digits that keep each sum exact.
  Expr sum = call.graph.absent();
  if (largest <= kLargestExact) sum = cast(form.compute(x.value, weights.value, call.graph.absent()), DataType::int32);
  for (const Split split : kSplits) {
    if (sum || call.failed()) break;
    const std::vector<Digit> x_digits = digits_of(x, split.x);
    sum = product_of_digits(form, x_digits, digits_of(weights, split.weights));
  }
  if (!sum) call.refuse("an integer sum of more than 2^20 products would not be exact");
  Axes trailing;
  for (int i = 1; i <= form.axes_after_channels; ++i) trailing.push_back(i);
  return bias ? sum + unsqueeze(bias, trailing) : sum;
}

}  // namespace sennet::importer
