#include "layers/walk.h"

// Arithmetic on types other than float32, and comparisons. Elements are widened a block at a time, so each loop exists
// once.
namespace sennet::runtime {
namespace {

constexpr int64_t kBlock = 256;

/// Adds a phase that calls combine(tile, a, b, count, out) with both inputs widened to `Wide`.
template <class Wide, class Combine>
void widened_phase(Prepare& c, const Combine& combine) {
  const Walk walk = broadcast_walk(c, 2 * kScalarWork);
  const DataType type = c.input(0).type;
  const int64_t in_size = element_size(type), out_size = element_size(c.output().type);
  c.phase(walk.tiles(), walk.work(), [=](const Tile& t, int64_t tile) {
    walk.for_each_block(tile, [&](const Walk::Block& b) {
      Wide in[2][kBlock];
      for (int64_t row = 0; row < b.rows; ++row) {
        for (int64_t column = 0; column < b.columns; column += kBlock) {
          const auto at = [&](int i) {
            return b.offsets[i] + row * walk.row_stride(i) + column * walk.column_stride(i);
          };
          const int64_t count = std::min(kBlock, b.columns - column);
          for (int i = 0; i < 2; ++i) {
            const bool repeats = walk.column_stride(i) == 0;
            convert(t.in<std::byte>(i) + at(i) * in_size, type, in[i], data_type_of<Wide>(), repeats ? 1 : count);
            if (repeats) std::fill_n(in[i] + 1, count - 1, in[i][0]);
          }
          combine(t, in[0], in[1], count, t.out<std::byte>() + at(2) * out_size);
        }
      }
    });
  });
}

int64_t power(int64_t base, int64_t exponent, bool is_signed) {
  if (is_signed && exponent < 0) return base == 1 || base == -1 ? (exponent & 1 ? base : 1) : 0;
  int64_t result = 1;
  for (auto left = static_cast<uint64_t>(exponent); left; left >>= 1, base = times(base, base)) {
    if (left & 1) result = times(result, base);
  }
  return result;
}

int64_t divided(IntegerParams::Kind kind, int64_t a, int64_t b, bool is_signed) {
  const bool quotient = kind == IntegerParams::div;
  if (!is_signed) {
    const auto x = static_cast<uint64_t>(a), y = static_cast<uint64_t>(b);
    return static_cast<int64_t>(quotient ? x / y : x % y);
  }
  if (b == -1) return quotient ? times(a, b) : 0;  // The lowest number would trap.
  if (quotient) return a / b;
  const int64_t rest = a % b;
  return kind == IntegerParams::mod && rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

void prepare_integer(Prepare& c) {
  using enum IntegerParams::Kind;
  const IntegerParams::Kind kind = c.layer.as<IntegerParams>().kind;
  const DataType type = c.output().type;
  const bool is_signed = type != DataType::uint64;
  widened_phase<int64_t>(c, [=](const Tile& t, int64_t* a, const int64_t* b, int64_t count, std::byte* out) {
    const auto each = [&](auto function) {
      for (int64_t i = 0; i < count; ++i) a[i] = static_cast<int64_t>(function(a[i], b[i]));
    };
    const int64_t flip = is_signed ? 0 : INT64_MIN;
    switch (kind) {
      case add: each([](uint64_t x, uint64_t y) { return x + y; }); break;
      case sub: each([](uint64_t x, uint64_t y) { return x - y; }); break;
      case mul: each([](uint64_t x, uint64_t y) { return x * y; }); break;
      case div:
      case mod:
      case remainder:
        if (std::find(b, b + count, 0) != b + count) return t.fail("integer division by zero");
        each([&](int64_t x, int64_t y) { return divided(kind, x, y, is_signed); });
        break;
      case pow: each([&](int64_t x, int64_t y) { return power(x, y, is_signed); }); break;
      case minimum: each([&](int64_t x, int64_t y) { return (x ^ flip) < (y ^ flip) ? x : y; }); break;
      case maximum: each([&](int64_t x, int64_t y) { return (x ^ flip) > (y ^ flip) ? x : y; }); break;
      case bit_and: each([](uint64_t x, uint64_t y) { return x & y; }); break;
      case bit_or: each([](uint64_t x, uint64_t y) { return x | y; }); break;
      case bit_xor: each([](uint64_t x, uint64_t y) { return x ^ y; }); break;
      case left: each([](uint64_t x, uint64_t y) { return y < 64 ? x << y : 0; }); break;
      case right: each([](uint64_t x, uint64_t y) { return y < 64 ? x >> y : 0; }); break;
    }
    convert(a, DataType::int64, out, type, count);
  });
}

void prepare_double(Prepare& c) {
  const IntegerParams::Kind kind = c.layer.as<IntegerParams>().kind;
  widened_phase<double>(c, [kind](const Tile&, double* a, const double* b, int64_t count, std::byte* out) {
    for (int64_t i = 0; i < count; ++i) {
      a[i] = kind == IntegerParams::add   ? a[i] + b[i]
             : kind == IntegerParams::sub ? a[i] - b[i]
             : kind == IntegerParams::mul ? a[i] * b[i]
                                          : a[i] / b[i];
    }
    std::memcpy(out, a, count * sizeof(double));
  });
}

void prepare_compare(Prepare& c) {
  const CompareParams::Kind kind = c.layer.as<CompareParams>().kind;
  const auto compare = [kind](const Tile&, const auto* a, const auto* b, int64_t count, std::byte* out) {
    const auto each = [&](auto holds) {
      for (int64_t i = 0; i < count; ++i) out[i] = static_cast<std::byte>(holds(a[i], b[i]));
    };
    if (kind == CompareParams::equal) return each([](auto x, auto y) { return x == y; });
    if (kind == CompareParams::less) return each([](auto x, auto y) { return x < y; });
    each([](auto x, auto y) { return x <= y; });
  };
  const DataType type = c.input(0).type;
  if (type == DataType::float64) return widened_phase<double>(c, compare);
  if (is_float(type)) return widened_phase<float>(c, compare);
  type == DataType::uint64 ? widened_phase<uint64_t>(c, compare) : widened_phase<int64_t>(c, compare);
}

}  // namespace

const LayerDef kIntegerLayer = {
    .inputs = {kIntegerOrBool, kLikeFirstInput},
    .outputs = {kLikeFirstInput},
    .check = [](const Layer& layer) { return up_to(layer.as<IntegerParams>().kind, IntegerParams::right); },
    .infer = infer_broadcast,
    .prepare = prepare_integer,
};

const LayerDef kDoubleLayer = {
    .inputs = {kDouble, kDouble},
    .outputs = {kLikeFirstInput},
    .check = [](const Layer& layer) { return up_to(layer.as<IntegerParams>().kind, IntegerParams::div); },
    .infer = infer_broadcast,
    .prepare = prepare_double,
};

const LayerDef kCompareLayer = {
    .inputs = {kWholeBytes, kLikeFirstInput},
    .outputs = {kBool},
    .check = [](const Layer& layer) { return up_to(layer.as<CompareParams>().kind, CompareParams::less_equal); },
    .infer = infer_broadcast,
    .prepare = prepare_compare,
};

}  // namespace sennet::runtime
