#include "layers/infer.h"

// The helpers of shape rules. They refuse only what is known to be wrong: a size that is still a symbol passes, and the
// runtime checks it when the same rule runs with numbers.
namespace sennet::runtime {

void Infer::fail(const char* format, std::initializer_list<Message::Part> parts) {
  if (!failed()) status_ = formatted_error(ErrorCode::invalid_input, format, parts);
}

void Infer::set(int output, const Dims& shape) {
  SENNET_ASSERT(output >= 0);
  if (failed() || !layer.has_output(output)) return;
  if (!require(!shape.overflowed(), "the result would have more than {} axes", kMaxRank)) return;
  Shape known_sizes;
  bool sizes_fit = true;
  for (const Dim size : shape) {
    known_sizes.push_back(size.known() ? size.factor : 1);
    sizes_fit &= !size.known() || size.factor <= kMaxSize;
  }
  if (require(sizes_fit && known_sizes.count() >= 0, "the result's shape {} is negative or too large", shape)) {
    store(output, shape);
  }
}

bool Infer::list(int input, Dims& elements) {
  SENNET_ASSERT(is_known_before_run(layer, input));
  const Dim count = in(input).product();
  if (!count.known()) return false;
  if (!require(count.factor <= kMaxRank, "found a list of {} axes, at most {} are supported", count, kMaxRank)) {
    return false;
  }
  for (int64_t i = 0; i < count.factor; ++i) elements.push_back(element(input, i));
  return true;
}

bool Infer::axes(int input, int rank, int otherwise, Dims& result) {
  SENNET_ASSERT(result.rank() == 0);
  if (!layer.has_input(input)) {
    for (int i = 0; i < otherwise; ++i) result.push_back(axis(i, rank));
    return !failed();
  }
  if (!list(input, result) || !result.known()) return false;
  unsigned seen = 0;
  for (int i = 0; i < result.rank(); ++i) {
    const int found = axis(result[i].factor, rank);
    require(!(seen >> found & 1), "axis {} is listed twice", found);
    seen |= 1u << found;
    result[i] = found;
  }
  return !failed();
}

Dim Infer::scalar(int input) {
  SENNET_ASSERT(layer.has_input(input));
  const Dim count = in(input).product();
  if (!count.known()) return unknown();
  if (!require(count == 1, "found an input of shape {}, expected a single number", in(input))) return 0;
  const bool is_readable = type(input) == DataType::int64 && definition(layer.type).reads_value(input);
  return is_readable ? element(input, 0) : Dim(0);
}

int Infer::axis(int64_t axis, int rank) {
  if (!require(axis >= -rank && axis < rank, "axis {} does not exist in a tensor of rank {}", axis, rank)) return 0;
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Dims Infer::in(int input, int low, int high) {
  SENNET_ASSERT(layer.has_input(input));
  SENNET_ASSERT(high == low || high == 5 || high == kMaxRank);
  const Dims shape = in(input);
  const char* format = "found an input of shape {}, expected a rank from {} to 5";
  if (low == high) {
    format = "found an input of shape {}, expected rank {}";
  } else if (high == kMaxRank) {
    format = "found an input of shape {}, expected rank {} or more";
  }
  require(in_range(shape.rank(), low, high), format, shape, low);
  return shape;
}

Dim Infer::same(Dim a, Dim b, const char* what) {
  require(!a.known() || !b.known() || a == b, "{}: found {}, expected {}", what, a, b);
  return b.known() ? b : a;
}

void Infer::same(const Dims& a, const Dims& b, const char* what) {
  require(!a.overflowed() && !b.overflowed(), "{} would have more than {} axes", what, kMaxRank);
  bool agree = a.rank() == b.rank();
  for (int i = 0; agree && i < a.rank(); ++i) agree = !a[i].known() || !b[i].known() || a[i] == b[i];
  require(agree, "{}: found shape {}, expected {}", what, a, b);
}

Dims Infer::broadcast(const Dims& a, const Dims& b) {
  Dims result = a.rank() >= b.rank() ? a : b;
  for (int back = 1; back <= std::min(a.rank(), b.rank()); ++back) {
    const Dim x = a[a.rank() - back];
    const Dim y = b[b.rank() - back];
    require(!x.known() || !y.known() || x == y || x == 1 || y == 1, "shapes {} and {} do not broadcast", a, b);
    result[result.rank() - back] = apply(DimOp::broadcast, x, y);
  }
  return result;
}

Dims Infer::unknown_sizes(int rank) {
  Dims shape;
  for (int i = 0; i < rank; ++i) shape.push_back(unknown());
  return shape;
}

void Infer::set_with_program(const Dims& shape) {
  SENNET_ASSERT(definition(layer.type).takes_program());
  for (int input = definition(layer.type).first_operand(); input < std::ssize(layer.inputs); ++input) {
    const Dims operand = in(input);
    const bool is_row = operand.product(0, operand.rank() - 1) == 1 && operand.rank() <= shape.rank();
    if (!is_row) {
      same(operand, shape, "a fused operand");
    } else if (operand.product() != 1) {
      same(operand.back(), shape.back(), "a fused operand's length");
    }
  }
  set(0, shape);
}

void infer_same_shape(Infer& infer) { infer.set(0, infer.in(kOnlyInput)); }

void infer_broadcast(Infer& infer) {
  Dims shape = infer.in(BinaryInput::kLeft);
  for (int input = BinaryInput::kRight; input < std::ssize(infer.layer.inputs); ++input) {
    shape = infer.broadcast(shape, infer.in(input));
  }
  infer.set(0, shape);
}

}  // namespace sennet::runtime
