#pragma once

#include "graph/build_quantized.h"
#include "legalize/formulas/integer_product.h"

// What the quantized operators share: reading scales and zero points, and setting quantized outputs. 8-bit tensors go
// through graph/build_quantized.h. Levels of other widths travel as float32, which holds them exactly, and the Cast to
// their own type runs only if something else reads them.
namespace sennet::importer {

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
/// An input that must have 8 bits.
Expr bytes_at(Call& call, int input);
/// The real numbers of the tensor at `input`, whose scale and zero point follow it.
Expr dequantized(Call& call, int input);
/// 8-bit levels less their zero point.
WholeNumbers centered(const Levels& levels);

/// Sets an output to levels that are in the range of `type`.
void out_levels(Call& call, int output, Expr levels, DataType type);
/// Sets output 0 from a multiple of the scale, which it rounds before it adds the zero point.
void out_steps(Call& call, Expr steps, const Quantization& to);
/// Sets output 0 from real numbers.
void out_quantized(Call& call, Expr x, const Quantization& to);

}  // namespace sennet::importer
