#include "legalize/formulas/block_weights.h"
#include "legalize/formulas/quantization.h"
#include "legalize/operators.h"
#include "legalize/shared.h"

// Into quantized tensors and out of them. formulas/quantization.h says how their levels travel in between.
namespace sennet::importer {
namespace {

/// Which elements of a tensor share a scale and a zero point: all, those at one index of an axis, or a block along it.
class Granularity {
 public:
  Granularity(Call& call, Expr x)
      : call_(call), x_(x), axis_(call.integer("axis", 1)), block_(call.integer("block_size", 0)) {
    call.require(in_range(block_, 0, kMaxSize), "block_size is {}", block_);
  }

  bool has_blocks() const { return block_ > 0; }
  int64_t axis() const { return axis_; }
  int64_t block() const { return block_; }

  /// A scale or zero point, as float32 that broadcasts against the tensor.
  Expr spread(Expr parameter) const {
    if (block_ == 0 || parameter.count() == 1) {
      call_.require(parameter.rank() <= 1 || parameter.count() == 1, "scales of shape {} need a block_size",
                    parameter.shape());
      return along_axis(call_, parameter, x_, axis_);
    }
    const int rank = call_.rank(x_);
    const int axis = call_.axis(axis_, rank);
    parameter = with_rank(to_float(parameter), rank);
    for (int i = 0; i < rank && !call_.failed(); ++i) {
      const Dim found = parameter.size(i);
      const Dim expected = i == axis ? divide_up(x_.size(i), block_) : x_.size(i);
      call_.require(!found.known() || !expected.known() || found == expected,
                    "scales of shape {} do not fit shape {} in blocks of {}", parameter.shape(), x_.shape(), block_);
    }
    return gather(parameter, iota(size_of(x_, axis)) / static_cast<double>(block_), axis);
  }

 private:
  Call& call_;
  Expr x_;
  int64_t axis_;
  int64_t block_;
};

void quantize_linear(Call& call) {
  enum : uint8_t { kValues, kScale, kZero };
  call.attribute("saturate");  // It concerns only the 8-bit floats.
  const DataType type = call.type("output_dtype", call.has(kZero) ? call.declared(kZero) : DataType::uint8);
  const DataType precision = call.type("precision", call.declared(kScale));
  // A division in 16 bits may land on another level than one in float32, so its roundings are kept.
  const bool is_narrow = precision == DataType::float16 || precision == DataType::bfloat16;
  const auto narrowed = [&](Expr value) { return is_narrow ? converted(Binding::of(value), precision).value : value; };
  const Expr x = narrowed(to_float(call.in(kValues)));
  const Granularity granularity(call, x);
  const Quantization to = {
      .scale = granularity.spread(narrowed(to_float(call.in(kScale)))),
      .zero = granularity.spread(zero_point(call, kZero, type)),
      .type = type,
  };
  if (is_narrow) {
    out_steps(call, narrowed(x / to.scale), to);
  } else {
    out_quantized(call, x, to);
  }
}

void dequantize_linear(Call& call) {
  enum : uint8_t { kValues, kScale, kZero };
  const Expr x = call.in(kValues);
  const Granularity granularity(call, x);
  const DataType type = call.type("output_dtype", call.declared(kScale));
  call.require(is_float(type), "cannot dequantize to {}", type);
  if (is_8_bit(call.declared(kValues)) && !granularity.has_blocks()) {
    const Expr zero = granularity.spread(zero_point(call, kZero, x.type()));
    call.out_as(dequantize(x, {.scale = granularity.spread(call.in(kScale)), .zero = zero}), type);
    return;
  }
  if (const Expr packed = dequantize_blocks(call, granularity.axis(), granularity.block())) {
    call.out_as(packed, type);
    return;
  }
  // int32 has no zero point but 0, and is too wide to travel as float32.
  const bool is_wide = x.type() == DataType::int32;
  Expr steps = is_wide ? to_float(x) : levels_of(call, kValues);
  if (call.has(kZero)) {
    const Expr zero = is_wide ? call.in(kZero) : zero_point(call, kZero, call.declared(kValues));
    if (zero.scalar() != 0) steps = steps - granularity.spread(zero);
  }
  call.out_as(steps * granularity.spread(call.in(kScale)), type);
}

void dynamic_quantize_linear(Call& call) {
  enum : uint8_t { kLevels, kScale, kZero };
  const Expr x = call.in(kFirstInput);
  if (!call.require(x.type() == DataType::float32, "the input has type {}, expected a float", x.type())) return;
  const DynamicLevels fitted = quantize_dynamically(x);
  call.out_as(fitted.levels, DataType::uint8);
  call.out(kScale, fitted.quantization.scale);
  out_levels(call, kZero, fitted.quantization.zero, DataType::uint8);
}

constexpr OperatorDef kOperators[] = {
    {"DequantizeLinear", 10, dequantize_linear},
    {"DequantizeLinear", 0, dequantize_linear, {}, kMicrosoft},
    {"DynamicQuantizeLinear", 11, dynamic_quantize_linear, "A tensor of zeros gets the scale 1."},
    {"QuantizeLinear", 10, quantize_linear},
    {"QuantizeLinear", 0, quantize_linear, {}, kMicrosoft},
};

}  // namespace

std::span<const OperatorDef> quantized_operators() { return kOperators; }

}  // namespace sennet::importer
