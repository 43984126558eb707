#pragma once

#include "legalize/formulas/integer_product.h"

// What the quantized operators share. A quantized tensor's integers are its levels. Between these operators they
// travel as float32, which holds them exactly, and the Cast to their own type runs only if something else reads them.
namespace sennet::importer {

/// The real number of a level is (level - zero) scale. Both are float32.
struct Quantization {
  Expr scale;
  Expr zero;
  DataType type;
};

/// An input of 16 bits or fewer, as float32.
Expr levels_of(Call& call, int input);
/// An input that has one element, as a float32 scalar.
Expr single_number(Call& call, int input);
/// The zero point of a tensor of that type, as float32, and 0 if it is left out. One element becomes a scalar.
Expr zero_point(Call& call, int input, DataType type);
/// As a float32 vector that lines up with `axis` of x, or as a scalar if it has one element.
Expr along_axis(Call& call, Expr parameter, Expr x, int64_t axis);

/// From the scale at `input` and the zero point after it, which also gives the type unless it is left out.
Quantization per_tensor(Call& call, int input, DataType fallback);
/// The real numbers of the tensor at `input`, whose scale and zero point follow it.
Expr dequantized(Call& call, int input);
/// The levels of an 8-bit input, less their zero point.
WholeNumbers centered(Call& call, int input, Expr zero);

/// Sets an output to levels that are in the range of `type`.
void out_levels(Call& call, int output, Expr levels, DataType type);
/// Sets output 0 to whole numbers, clamped to the range of `type`.
void out_saturated(Call& call, Expr levels, DataType type);
/// Sets output 0 from a multiple of the scale, which it rounds before it adds the zero point.
void out_steps(Call& call, Expr steps, const Quantization& to);
/// Sets output 0 from real numbers.
inline void out_quantized(Call& call, Expr x, const Quantization& to) { out_steps(call, x / to.scale, to); }

/// The uint8 quantization whose range is that of x and 0.
Quantization fitted_to(Expr x);
/// The levels that stand for x.
Expr quantize(Expr x, const Quantization& to);

}  // namespace sennet::importer
