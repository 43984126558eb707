#include <cmath>

#include "layers/combination.h"

// Arithmetic on types other than float32, and comparisons. Most of it is one kernel in the elements' own width. For the
// rest, both inputs are widened a block at a time, so that each loop here exists once and not once for each type.
namespace sennet::runtime {
namespace {

using kernels::Combination;
using kernels::Element;

/// Elements that are widened at once. Three blocks of 8-byte elements take 6 KB of the stack.
constexpr int64_t kWidenedElements = 256;
/// A division that the kernel declines takes a scalar one.
constexpr int64_t kIntegerDivisionWork = 3 * kScalarWork;
/// A power, or the remainder of doubles, takes a step for each of some bits.
constexpr int64_t kBitByBitWork = 16 * kScalarWork;

/// Runs `compute` on operands of the type `wide`, and converts its results from `wide_result` to `result`.
void run_widened(const Tile& tile, const kernels::CombineElements& run, Element wide, Element wide_result,
                 Element result, CombineRun compute) {
  const int64_t in_size = element_size(data_type_for(run.type));
  const int64_t out_size = element_size(data_type_for(result));
  int64_t operands[2][kWidenedElements];
  int64_t results[kWidenedElements];
  for (int64_t first = 0; first < run.count; first += kWidenedElements) {
    std::byte* out = static_cast<std::byte*>(run.out) + first * out_size;
    kernels::CombineElements block = {
        .op = run.op, .type = wide, .count = std::min(kWidenedElements, run.count - first)};
    for (int i = BinaryInput::kLeft; i <= BinaryInput::kRight; ++i) {
      const bool splat = run.in[i].splat;
      const std::byte* from = static_cast<const std::byte*>(run.in[i].data) + (splat ? 0 : first * in_size);
      block.in[i] = {run.type == wide ? static_cast<const void*>(from) : operands[i], splat};
      if (run.type == wide || (splat && first > 0)) continue;
      tile.kernels->convert({splat ? 1 : block.count, from, run.type, operands[i], wide});
    }
    block.out = result == wide_result ? static_cast<void*>(out) : results;
    compute(tile, block);
    if (result != wide_result) tile.kernels->convert({block.count, results, wide_result, out, result});
  }
}

/// Every integer but uint64 fits into int64.
void run_in_64_bits(const Tile& tile, const kernels::CombineElements& run, CombineRun compute) {
  const Element wide = run.type == Element::uint64 ? Element::uint64 : Element::int64;
  run_widened(tile, run, wide, wide, run.type, compute);
}

void run_in_kernel(const Tile& tile, const kernels::CombineElements& run) { tile.kernels->combine(run); }

template <class T>
T operand_at(const kernels::CombineElements& run, int operand, int64_t index) {
  const int64_t place = run.in[operand].splat ? 0 : index;
  T element;
  std::memcpy(&element, static_cast<const std::byte*>(run.in[operand].data) + place * sizeof(T), sizeof(T));
  return element;
}

int64_t integer_power(int64_t base, int64_t exponent, bool is_signed) {
  if (is_signed && exponent < 0) {
    // A fraction, which is cut to 0, unless the base is 1 or -1.
    if (base != 1 && base != -1) return 0;
    return exponent & 1 ? base : 1;
  }
  // By squaring, one bit of the exponent at a time.
  int64_t result = 1;
  for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits >>= 1) {
    if (bits & 1) result = times(result, base);
    base = times(base, base);
  }
  return result;
}

/// A quotient is cut towards 0. `remainder` has the sign of the dividend, and `mod` that of the divisor.
int64_t integer_division(Combination op, int64_t dividend, int64_t divisor, bool is_signed) {
  const bool wants_quotient = op == Combination::div;
  if (!is_signed) {
    const auto x = static_cast<uint64_t>(dividend);
    const auto y = static_cast<uint64_t>(divisor);
    return static_cast<int64_t>(wants_quotient ? x / y : x % y);
  }
  if (divisor == -1) return wants_quotient ? times(dividend, divisor) : 0;  // Dividing the lowest number would trap.
  if (wants_quotient) return dividend / divisor;
  const int64_t rest = dividend % divisor;
  const bool signs_differ = rest != 0 && (rest < 0) != (divisor < 0);
  return op == Combination::mod && signs_differ ? rest + divisor : rest;
}

void raise_wide_integers(const Tile&, const kernels::CombineElements& run) {
  for (int64_t i = 0; i < run.count; ++i) {
    const auto base = operand_at<int64_t>(run, BinaryInput::kLeft, i);
    const auto exponent = operand_at<int64_t>(run, BinaryInput::kRight, i);
    static_cast<int64_t*>(run.out)[i] = integer_power(base, exponent, run.type == Element::int64);
  }
}

void divide_wide_integers(const Tile& tile, const kernels::CombineElements& run) {
  // The kernel takes as long for a few elements as for a few dozen.
  constexpr int64_t kLeastKernelDivisions = 16;
  const bool is_signed = run.type == Element::int64;
  const bool tries_kernel = is_signed && run.count >= kLeastKernelDivisions;
  if (tries_kernel) tile.kernels->combine(run);
  auto* out = static_cast<int64_t*>(run.out);
  const auto next = [&](int64_t i) {
    return tries_kernel ? std::find(out + i, out + run.count, kernels::kDeclined) - out : i;
  };
  for (int64_t i = next(0); i < run.count; i = next(i + 1)) {
    const auto divisor = operand_at<int64_t>(run, BinaryInput::kRight, i);
    if (divisor == 0) tile.fail("integer division by zero");
    const auto dividend = operand_at<int64_t>(run, BinaryInput::kLeft, i);
    out[i] = divisor == 0 ? 0 : integer_division(run.op, dividend, divisor, is_signed);
  }
}

/// std::fmod is exact, so it agrees everywhere.
void take_double_remainders(const Tile&, const kernels::CombineElements& run) {
  for (int64_t i = 0; i < run.count; ++i) {
    const auto divisor = operand_at<double>(run, BinaryInput::kRight, i);
    const double rest = std::fmod(operand_at<double>(run, BinaryInput::kLeft, i), divisor);
    const bool signs_differ = rest != 0 && (rest < 0) != (divisor < 0);
    static_cast<double*>(run.out)[i] = run.op == Combination::mod && signs_differ ? rest + divisor : rest;
  }
}

/// A power has no kernel, and gets the name of a product.
Combination combination_for(IntegerParams::Kind kind) {
  using enum Combination;
  static constexpr Combination kByKind[] = {add,     sub,     mul,     div,    mod,     remainder,  mul,
                                            minimum, maximum, bit_and, bit_or, bit_xor, shift_left, shift_right};
  static_assert(std::size(kByKind) == IntegerParams::right + 1);
  return kByKind[kind];
}

bool check_integer(const Layer& layer) { return up_to(layer.as<IntegerParams>().kind, IntegerParams::right); }

void prepare_integer(Prepare& prepare) {
  const IntegerParams::Kind kind = prepare.layer.as<IntegerParams>().kind;
  const DataType type = prepare.output().type;
  // Bools count as 0 and 1, and a shift to the right sees a negative number with all 64 bits.
  const bool is_bitwise = in_range(kind, IntegerParams::bit_and, IntegerParams::bit_xor);
  const bool must_widen =
      type == DataType::boolean ? !is_bitwise : kind == IntegerParams::right && is_signed_integer(type);

  int64_t work = vector_work(element_size(type));
  CombineRun compute = nullptr;
  if (kind == IntegerParams::pow) {
    work = kBitByBitWork;
    compute = [](const Tile& tile, const kernels::CombineElements& run) {
      run_in_64_bits(tile, run, raise_wide_integers);
    };
  } else if (in_range(kind, IntegerParams::div, IntegerParams::remainder)) {
    work = kIntegerDivisionWork;
    compute = [](const Tile& tile, const kernels::CombineElements& run) {
      run_in_64_bits(tile, run, divide_wide_integers);
    };
  } else if (must_widen) {
    work = kScalarWork;
    compute = [](const Tile& tile, const kernels::CombineElements& run) { run_in_64_bits(tile, run, run_in_kernel); };
  }
  add_combination_phase(prepare, combination_for(kind), work, compute);
}

bool check_double(const Layer& layer) { return up_to(layer.as<IntegerParams>().kind, IntegerParams::remainder); }

void prepare_double(Prepare& prepare) {
  const IntegerParams::Kind kind = prepare.layer.as<IntegerParams>().kind;
  if (kind <= IntegerParams::div) {
    add_combination_phase(prepare, combination_for(kind), vector_work(sizeof(double)));
  } else {
    add_combination_phase(prepare, combination_for(kind), kBitByBitWork, take_double_remainders);
  }
}

bool check_compare(const Layer& layer) { return up_to(layer.as<CompareParams>().kind, CompareParams::less_equal); }

void compare_as_floats(const Tile& tile, const kernels::CombineElements& run) {
  run_widened(tile, run, Element::float32, Element::boolean, Element::boolean, run_in_kernel);
}

void prepare_compare(Prepare& prepare) {
  static constexpr Combination kByKind[] = {Combination::equal, Combination::less, Combination::less_equal};
  const Combination op = kByKind[prepare.layer.as<CompareParams>().kind];
  const DataType type = prepare.input(BinaryInput::kLeft).type;
  const bool is_half = type == DataType::float16 || type == DataType::bfloat16;
  if (is_half || (type == DataType::boolean && op != Combination::equal)) {
    add_combination_phase(prepare, op, 2 * kElementWork, compare_as_floats);
  } else {
    add_combination_phase(prepare, op, vector_work(element_size(type)));
  }
}

void needs_of_arithmetic(Needs& needs) {
  needs.add(Kernel::combine);
  needs.add(Kernel::convert);
}

}  // namespace

const LayerDef kIntegerLayer = {
    .inputs = {kIntegerOrBool, kLikeFirstInput},
    .outputs = {kLikeFirstInput},
    .check = check_integer,
    .infer = infer_broadcast,
    .prepare = prepare_integer,
    .needs = needs_of_arithmetic,
};

const LayerDef kDoubleLayer = {
    .inputs = {kDouble, kDouble},
    .outputs = {kLikeFirstInput},
    .check = check_double,
    .infer = infer_broadcast,
    .prepare = prepare_double,
    .needs = needs_of_arithmetic,
};

const LayerDef kCompareLayer = {
    .inputs = {kWholeBytes, kLikeFirstInput},
    .outputs = {kBool},
    .check = check_compare,
    .infer = infer_broadcast,
    .prepare = prepare_compare,
    .needs = needs_of_arithmetic,
};

}  // namespace sennet::runtime
