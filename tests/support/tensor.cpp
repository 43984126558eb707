#include "support/tensor.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>
#include <sstream>
#include <stdexcept>

namespace sennet {

std::ostream& operator<<(std::ostream& stream, const Shape& shape) {
  stream << '[';
  for (int axis = 0; axis < shape.rank(); ++axis) stream << (axis > 0 ? "," : "") << shape[axis];
  return stream << ']';
}

std::ostream& operator<<(std::ostream& stream, DataType type) { return stream << type_name(type); }

namespace test {
namespace {

template <class T>
Tensor filled(const Shape& shape, std::vector<T> values) {
  if (values.size() == 1) values.assign(shape.count(), T{values[0]});
  if (std::ssize(values) != shape.count()) throw std::invalid_argument("the values do not fill the shape");
  return Tensor(TensorView(values.data(), shape));
}

template <class T, class Matches>
std::string first_mismatch(const Tensor& got, const Tensor& expected, Matches matches) {
  const std::vector<T> a = got.values<T>();
  const std::vector<T> b = expected.values<T>();
  const auto [wrong, right] = std::mismatch(a.begin(), a.end(), b.begin(), matches);
  if (wrong == a.end()) return {};
  std::ostringstream text;
  text.precision(9);
  text << "element " << wrong - a.begin() << " of " << got.shape << " is " << *wrong << ", expected " << *right;
  return text.str();
}

}  // namespace

bool holds_floats(DataType type) {
  return type == DataType::float32 || type == DataType::float64 || type == DataType::float16 ||
         type == DataType::bfloat16;
}

Tensor::Tensor(DataType element_type, const Shape& sizes)
    : type(element_type), shape(sizes), bytes(byte_size(element_type, sizes.count())) {}

Tensor::Tensor(const TensorView& view) : Tensor(view.type, view.shape) {
  if (!bytes.empty()) std::memcpy(bytes.data(), view.data, bytes.size());
}

Tensor Tensor::cast(DataType to) const {
  Tensor result(to, shape);
  convert(bytes.data(), type, result.bytes.data(), to, shape.count());
  return result;
}

Tensor Tensor::rows(int64_t first, int64_t count) const {
  Shape part = shape;
  part[0] = count;
  const size_t row_bytes = shape[0] > 0 ? bytes.size() / shape[0] : 0;
  return Tensor(TensorView(bytes.data() + first * row_bytes, type, part));
}

std::ostream& operator<<(std::ostream& stream, const Tensor& tensor) {
  constexpr size_t kShown = 16;
  stream << tensor.type << tensor.shape << '{';
  if (tensor.type == DataType::undefined) return stream << '}';
  const std::vector<double> values = tensor.values<double>();
  for (size_t i = 0; i < std::min(values.size(), kShown); ++i) stream << (i > 0 ? ", " : "") << values[i];
  return stream << (values.size() > kShown ? ", ...}" : "}");
}

Tensor floats(const Shape& shape, const std::vector<float>& values) { return filled(shape, values); }
Tensor ints(const Shape& shape, const std::vector<int64_t>& values) { return filled(shape, values); }

std::vector<float> random_floats(int64_t count, uint64_t seed, float low, float high) {
  std::minstd_rand engine((seed + 1) * 0x9e3779b97f4a7c15 >> 33);
  std::vector<float> values(count);
  for (float& value : values) value = low + (high - low) * (static_cast<float>(engine() >> 7) * 0x1p-24f);
  return values;
}

Tensor random_tensor(const Shape& shape, uint64_t seed, float low, float high) {
  return floats(shape, random_floats(shape.count(), seed, low, high));
}

std::string difference(const Tensor& got, const Tensor& expected, Tolerance tolerance) {
  if (got.type != expected.type || got.shape != expected.shape) {
    std::ostringstream text;
    text << "got " << got.type << got.shape << ", expected " << expected.type << expected.shape;
    return text.str();
  }
  if (got.bytes == expected.bytes) return {};
  if (!holds_floats(got.type)) return first_mismatch<int64_t>(got, expected, std::equal_to{});
  return first_mismatch<double>(got, expected, [&](double a, double b) {
    if (a == b || (std::isnan(a) && std::isnan(b))) return true;
    return std::isfinite(b) && std::abs(a - b) <= tolerance.absolute + tolerance.relative * std::abs(b);
  });
}

std::string difference(const Tensors& got, const Tensors& expected, Tolerance tolerance) {
  if (got.size() != expected.size()) {
    return std::to_string(got.size()) + " tensors, expected " + std::to_string(expected.size());
  }
  for (size_t i = 0; i < got.size(); ++i) {
    const std::string text = difference(got[i], expected[i], tolerance);
    if (!text.empty()) return "tensor " + std::to_string(i) + ": " + text;
  }
  return {};
}

}  // namespace test
}  // namespace sennet
