#include "layers/walk.h"

// Arithmetic on types other than float32, and comparisons. Both inputs are widened a block at a time to the widest type
// of their kind, so each loop exists once and not once for each type. The loops are plain, and the build asks the
// compiler to vectorize this file.
namespace sennet::runtime {
namespace {

/// Elements that are widened at once. Two blocks of 8-byte elements take 4 KB of the stack.
constexpr int64_t kWidenedElements = 256;

/// Calls combine(tile, left, right, count, out) with both inputs widened to `Wide`. It may overwrite `left`.
template <class Wide, class Combine>
struct WidenedBlocks {
  /// In the walk, the output follows the inputs.
  static constexpr int kResult = BinaryInput::kRight + 1;

  Walk walk;
  DataType type;
  int64_t in_bytes;
  int64_t out_bytes;
  Combine combine;

  void run_piece(const Tile& tile, const Walk::Block& block, int64_t row, int64_t column) const {
    const auto offset = [&](int tensor) {
      return block.offsets[tensor] + row * walk.row_stride(tensor) + column * walk.column_stride(tensor);
    };
    const int64_t count = std::min(kWidenedElements, block.columns - column);
    Wide wide[2][kWidenedElements];
    for (int input = BinaryInput::kLeft; input <= BinaryInput::kRight; ++input) {
      const bool repeats = walk.column_stride(input) == 0;
      const std::byte* from = tile.in<std::byte>(input) + offset(input) * in_bytes;
      convert(from, type, wide[input], data_type_of<Wide>(), repeats ? 1 : count);
      if (repeats) std::fill_n(wide[input] + 1, count - 1, wide[input][0]);
    }
    std::byte* out = tile.out<std::byte>() + offset(kResult) * out_bytes;
    combine(tile, wide[BinaryInput::kLeft], wide[BinaryInput::kRight], count, out);
  }

  void operator()(const Tile& tile, int64_t index) const {
    walk.for_each_block(index, [&](const Walk::Block& block) {
      for (int64_t row = 0; row < block.rows; ++row) {
        for (int64_t column = 0; column < block.columns; column += kWidenedElements)
          run_piece(tile, block, row, column);
      }
    });
  }
};

template <class Wide, class Combine>
void add_widened_phase(Prepare& prepare, const Combine& combine) {
  // One scalar step to widen an element, and one to combine it.
  const Walk walk = broadcast_walk(prepare, 2 * kScalarWork);
  const DataType type = prepare.input(BinaryInput::kLeft).type;
  const WidenedBlocks<Wide, Combine> body = {.walk = walk,
                                             .type = type,
                                             .in_bytes = element_size(type),
                                             .out_bytes = element_size(prepare.output().type),
                                             .combine = combine};
  prepare.phase(walk.tiles(), walk.work(), body);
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
int64_t integer_division(IntegerParams::Kind kind, int64_t dividend, int64_t divisor, bool is_signed) {
  const bool wants_quotient = kind == IntegerParams::div;
  if (!is_signed) {
    const auto x = static_cast<uint64_t>(dividend);
    const auto y = static_cast<uint64_t>(divisor);
    return static_cast<int64_t>(wants_quotient ? x / y : x % y);
  }
  if (divisor == -1) return wants_quotient ? times(dividend, divisor) : 0;  // Dividing the lowest number would trap.
  if (wants_quotient) return dividend / divisor;
  const int64_t rest = dividend % divisor;
  const bool signs_differ = rest != 0 && (rest < 0) != (divisor < 0);
  return kind == IntegerParams::mod && signs_differ ? rest + divisor : rest;
}

/// Computes on unsigned numbers where it can, since those wrap.
struct IntegerArithmetic {
  IntegerParams::Kind kind;
  DataType type;

  void operator()(const Tile& tile, int64_t* a, const int64_t* b, int64_t count, std::byte* out) const {
    using enum IntegerParams::Kind;
    const auto each = [&](auto function) {
      for (int64_t i = 0; i < count; ++i) a[i] = static_cast<int64_t>(function(a[i], b[i]));
    };
    // Every other unsigned type fits into int64. With the top bit flipped, uint64 at least has its order.
    const bool is_signed = type != DataType::uint64;
    const int64_t flip = is_signed ? 0 : INT64_MIN;
    switch (kind) {
      case add: each([](uint64_t x, uint64_t y) { return x + y; }); break;
      case sub: each([](uint64_t x, uint64_t y) { return x - y; }); break;
      case mul: each([](uint64_t x, uint64_t y) { return x * y; }); break;
      case div:
      case mod:
      case remainder:
        if (std::find(b, b + count, 0) != b + count) {
          tile.fail("integer division by zero");
          return;
        }
        each([&](int64_t x, int64_t y) { return integer_division(kind, x, y, is_signed); });
        break;
      case pow: each([&](int64_t x, int64_t y) { return integer_power(x, y, is_signed); }); break;
      case minimum: each([&](int64_t x, int64_t y) { return (x ^ flip) < (y ^ flip) ? x : y; }); break;
      case maximum: each([&](int64_t x, int64_t y) { return (x ^ flip) > (y ^ flip) ? x : y; }); break;
      case bit_and: each([](uint64_t x, uint64_t y) { return x & y; }); break;
      case bit_or: each([](uint64_t x, uint64_t y) { return x | y; }); break;
      case bit_xor: each([](uint64_t x, uint64_t y) { return x ^ y; }); break;
      case left: each([](uint64_t x, uint64_t y) { return y < 64 ? x << y : 0; }); break;
      case right: each([](uint64_t x, uint64_t y) { return y < 64 ? x >> y : 0; }); break;
    }
    convert(a, DataType::int64, out, type, count);
  }
};

struct DoubleArithmetic {
  IntegerParams::Kind kind;

  double result_of(double a, double b) const {
    if (kind == IntegerParams::add) return a + b;
    if (kind == IntegerParams::sub) return a - b;
    return kind == IntegerParams::mul ? a * b : a / b;
  }

  void operator()(const Tile&, double* a, const double* b, int64_t count, std::byte* out) const {
    for (int64_t i = 0; i < count; ++i) a[i] = result_of(a[i], b[i]);
    std::memcpy(out, a, count * sizeof(double));
  }
};

struct WideComparison {
  CompareParams::Kind kind;

  template <class Wide>
  void operator()(const Tile&, const Wide* a, const Wide* b, int64_t count, std::byte* out) const {
    const auto each = [&](auto holds) {
      for (int64_t i = 0; i < count; ++i) out[i] = static_cast<std::byte>(holds(a[i], b[i]));
    };
    switch (kind) {
      case CompareParams::equal: each([](Wide x, Wide y) { return x == y; }); break;
      case CompareParams::less: each([](Wide x, Wide y) { return x < y; }); break;
      case CompareParams::less_equal: each([](Wide x, Wide y) { return x <= y; }); break;
    }
  }
};

bool check_integer(const Layer& layer) { return up_to(layer.as<IntegerParams>().kind, IntegerParams::right); }

void prepare_integer(Prepare& prepare) {
  add_widened_phase<int64_t>(prepare, IntegerArithmetic{prepare.layer.as<IntegerParams>().kind, prepare.output().type});
}

bool check_double(const Layer& layer) { return up_to(layer.as<IntegerParams>().kind, IntegerParams::div); }

void prepare_double(Prepare& prepare) {
  add_widened_phase<double>(prepare, DoubleArithmetic{prepare.layer.as<IntegerParams>().kind});
}

bool check_compare(const Layer& layer) { return up_to(layer.as<CompareParams>().kind, CompareParams::less_equal); }

void prepare_compare(Prepare& prepare) {
  const WideComparison comparison = {prepare.layer.as<CompareParams>().kind};
  const DataType type = prepare.input(BinaryInput::kLeft).type;
  if (type == DataType::float64) {
    add_widened_phase<double>(prepare, comparison);
  } else if (is_float(type)) {
    add_widened_phase<float>(prepare, comparison);
  } else if (type == DataType::uint64) {
    add_widened_phase<uint64_t>(prepare, comparison);
  } else {
    add_widened_phase<int64_t>(prepare, comparison);
  }
}

}  // namespace

const LayerDef kIntegerLayer = {
    .inputs = {kIntegerOrBool, kLikeFirstInput},
    .outputs = {kLikeFirstInput},
    .check = check_integer,
    .infer = infer_broadcast,
    .prepare = prepare_integer,
};

const LayerDef kDoubleLayer = {
    .inputs = {kDouble, kDouble},
    .outputs = {kLikeFirstInput},
    .check = check_double,
    .infer = infer_broadcast,
    .prepare = prepare_double,
};

const LayerDef kCompareLayer = {
    .inputs = {kWholeBytes, kLikeFirstInput},
    .outputs = {kBool},
    .check = check_compare,
    .infer = infer_broadcast,
    .prepare = prepare_compare,
};

}  // namespace sennet::runtime
