#include "layers/infer.h"

namespace sennet::runtime {

void Infer::fail(const char* format, std::initializer_list<Message::Part> parts) {
  if (!failed()) status_ = formatted_error(ErrorCode::invalid_input, format, parts);
}

void Infer::set(int output, const Dims& shape) {
  if (failed() || !layer.has_output(output)) return;
  if (!require(!shape.overflowed(), "the result would have more than {} axes", kMaxRank)) return;
  Shape known;
  bool sizes_fit = true;
  for (const Dim size : shape) {
    known.push_back(size.known() ? size.factor : 1);
    sizes_fit &= !size.known() || size.factor <= kMaxSize;
  }
  if (require(sizes_fit && known.count() >= 0, "the result's shape {} is negative or too large", shape)) {
    store(output, shape);
  }
}

bool Infer::list(int input, Dims& elements) {
  const Dim count = in(input).product();
  if (!count.known() ||
      !require(count.factor <= kMaxRank, "found a list of {} axes, at most {} are supported", count, kMaxRank)) {
    return false;
  }
  for (int64_t i = 0; i < count.factor; ++i) elements.push_back(element(input, i));
  return true;
}

bool Infer::axes(int input, int rank, int otherwise, Dims& result) {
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
  const Dim count = in(input).product();
  if (!count.known()) return unknown();
  if (!require(count == 1, "found an input of shape {}, expected a single number", in(input))) return 0;
  return type(input) == DataType::int64 && definition(layer.type).reads_value(input) ? element(input, 0) : Dim(0);
}

int Infer::axis(int64_t axis, int rank) {
  if (!require(axis >= -rank && axis < rank, "axis {} does not exist in a tensor of rank {}", axis, rank)) return 0;
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Dims Infer::in(int input, int low, int high) {
  const Dims shape = in(input);
  const char* format = low == high        ? "found an input of shape {}, expected rank {}"
                       : high == kMaxRank ? "found an input of shape {}, expected rank {} or more"
                                          : "found an input of shape {}, expected a rank from {} to 5";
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
    const Dim x = a[a.rank() - back], y = b[b.rank() - back];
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
  for (int i = definition(layer.type).first_operand(); i < static_cast<int>(layer.inputs.size()); ++i) {
    const Dims operand = in(i);
    const bool is_row = operand.product(0, operand.rank() - 1) == 1 && operand.rank() <= shape.rank();
    if (is_row && operand.product() == 1) continue;
    is_row ? void(same(operand.back(), shape.back(), "a fused operand's length"))
           : same(operand, shape, "a fused operand");
  }
  set(0, shape);
}

void infer_same_shape(Infer& c) { c.set(0, c.in(0)); }

void infer_broadcast(Infer& c) {
  Dims shape = c.in(0);
  for (int i = 1; i < static_cast<int>(c.layer.inputs.size()); ++i) shape = c.broadcast(shape, c.in(i));
  c.set(0, shape);
}

}  // namespace sennet::runtime
