#include "tool/tensors.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "platform/assert.h"
#include "tool/failure.h"
#include "tool/text.h"

namespace sennet::tool {
namespace {

template <class T>
T element_as(const TensorView& tensor, int64_t index) {
  SENNET_ASSERT(index >= 0 && index < tensor.shape.count());
  // Start at an even element, since 4-bit types hold two in a byte.
  const int64_t odd = index % 2;
  T pair[2] = {};
  const std::byte* start = static_cast<const std::byte*>(tensor.data) + byte_size(tensor.type, index - odd);
  convert(start, tensor.type, pair, data_type_of<T>(), odd + 1);
  return pair[odd];
}

}  // namespace

bool is_float(DataType type) {
  using enum DataType;
  return type == float32 || type == float64 || type == float16 || type == bfloat16;
}

bool is_wide_integer(DataType type) { return type == DataType::int64 || type == DataType::uint64; }

bool is_same_number(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

bool is_same_wide_integer(const TensorView& a, const TensorView& b, size_t index) {
  SENNET_ASSERT(is_wide_integer(a.type) && a.type == b.type);
  const size_t offset = index * sizeof(int64_t);
  return std::memcmp(static_cast<const std::byte*>(a.data) + offset, static_cast<const std::byte*>(b.data) + offset,
                     sizeof(int64_t)) == 0;
}

double largest_magnitude(const std::vector<double>& values) {
  // Models write such values in place of infinity, to mask what must not count.
  constexpr double kSmallestMask = 1e30;
  double largest = 0;
  for (const double value : values) {
    if (std::abs(value) < kSmallestMask) largest = std::max(largest, std::abs(value));
  }
  return largest;
}

Tensor make_tensor(DataType type, const Shape& shape) {
  return {.type = type, .shape = shape, .bytes = std::vector<std::byte>(byte_size(type, shape.count()))};
}

Tensor cast(const TensorView& tensor, DataType type) {
  Tensor result = make_tensor(type, tensor.shape);
  convert(tensor.data, tensor.type, result.bytes.data(), type, tensor.shape.count());
  return result;
}

Tensor cast_without_loss(const TensorView& tensor, DataType type) {
  Tensor result = cast(tensor, type);
  const std::vector<double> before = to_doubles(tensor);
  const std::vector<double> after = to_doubles(result.view());
  const bool may_round = tensor.type == DataType::float64 && type == DataType::float32;
  // Doubles cannot tell large 64-bit integers apart, so those must also survive the way back.
  const bool wide = is_wide_integer(tensor.type);
  const Tensor back = wide ? cast(result.view(), tensor.type) : Tensor{};

  for (size_t i = 0; i < before.size(); ++i) {
    const bool close = is_same_number(before[i], after[i]) || (may_round && std::isfinite(after[i]));
    if (close && (!wide || is_same_wide_integer(tensor, back.view(), i))) continue;
    throw Failure(std::string("found ") + type_name(tensor.type) + ", expected " + type_name(type) +
                  ", which cannot hold " + element_text(tensor, static_cast<int64_t>(i)) + " (element " +
                  std::to_string(i) + ")");
  }
  return result;
}

std::vector<double> to_doubles(const TensorView& tensor) {
  std::vector<double> values(static_cast<size_t>(tensor.shape.count()));
  convert(tensor.data, tensor.type, values.data(), DataType::float64, tensor.shape.count());
  return values;
}

std::string element_text(const TensorView& tensor, int64_t index) {
  if (is_float(tensor.type)) return number_text(element_as<double>(tensor, index));
  if (tensor.type == DataType::uint64) return std::to_string(element_as<uint64_t>(tensor, index));
  return std::to_string(element_as<int64_t>(tensor, index));
}

std::string values_text(const TensorView& tensor) {
  constexpr int64_t kShown = 8;
  std::vector<std::string> values;
  for (int64_t i = 0; i < std::min(kShown, tensor.shape.count()); ++i) values.push_back(element_text(tensor, i));
  if (tensor.shape.count() > kShown) values.emplace_back("...");
  return join(values);
}

}  // namespace sennet::tool
