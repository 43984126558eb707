#pragma once

#include <cstdint>

// The kernels for types other than float32. Their results are exact, or rounded once, so all sets agree. No output may
// overlap an operand. Any byte but 0 is a true bool, and the bools that they write are 0 or 1.
namespace sennet::kernels {

/// The types of whole bytes, with the numbers of DataType.
enum class Element : uint8_t {
  float32 = 1,
  uint8,
  int8,
  uint16,
  int16,
  int32,
  int64,
  boolean = 9,
  float16,
  float64,
  uint32,
  uint64,
  bfloat16 = 16,
};

/// By the rules of sennet::convert, for the pairs of types that pass can_convert.
struct Convert {
  int64_t count;
  const void* from;
  Element from_type;
  void* to;
  Element to_type;
};

/// False for the few pairs that would round twice on a way through int32, int64 or float32, or saturate otherwise.
constexpr bool can_convert(Element from, Element to) {
  using enum Element;
  const bool is_from_float = from == float32 || from == float16 || from == bfloat16 || from == float64;
  const bool is_to_float = to == float32 || to == float16 || to == bfloat16 || to == float64;
  if (from == to) return true;
  if (from == uint64) return !is_to_float;
  if (to == uint32 || to == uint64) return !is_from_float;
  if (from == float64) return to != float16 && to != bfloat16 && to != boolean;
  return to != bfloat16 || (from != int32 && from != uint32 && from != int64);
}

enum class Combination : uint8_t {
  // Of integers, which wrap, and of float64.
  add,
  sub,
  mul,
  // Of int64, where they may give kDeclined. `div` also takes float64.
  div,        ///< Cut towards 0.
  mod,        ///< With the sign of b.
  remainder,  ///< With the sign of a.
  // Of integers. A shift takes both operands as unsigned, and gives 0 from the type's width on.
  minimum,
  maximum,
  shift_left,
  shift_right,
  // Of integers and bools.
  bit_and,
  bit_or,
  bit_xor,
  // These give bools, of integers, float32 and float64. `equal` also takes bools.
  equal,
  less,
  less_equal,
  /// a ? b : c, where a is a bool. Of any type.
  choose,
};

/// What a division gives for a divisor of 0, and may give for an operand beyond 2^50. The caller must work those out.
inline constexpr int64_t kDeclined = INT64_MIN;

/// out[i] = a[i] op b[i].
struct CombineElements {
  struct Operand {
    const void* data;
    /// Repeats its first element.
    bool splat;
  };

  Combination op;
  /// Of the operands, but for the condition of `choose`.
  Element type;
  int64_t count;
  Operand in[3];
  void* out;
};

enum class Folding : uint8_t { sum, sum_abs, sum_squares, product, max, min, weighted_sum };

/// Takes `lines` lines of `length` elements into the totals that it finds. For int32 and int64, which wrap, and for a
/// `sum` of float64.
struct Fold {
  Folding op;
  Element type;
  int64_t lines, length;
  const void* x;
  /// Down columns, element j of line i is x[j stride + i], and a total takes them in order. Along rows, line i starts
  /// at x + i stride. Whole groups of 16 then go to 16 lanes, and a total takes the lanes and then the rest, in order.
  bool down_columns;
  int64_t stride;
  /// For weighted_sum, which goes down columns: what element j of each line is multiplied by.
  const void* weights;
  void* totals;
};

}  // namespace sennet::kernels
