#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

#include "sennet/tensor.h"

namespace sennet {
std::ostream& operator<<(std::ostream& stream, const Shape& shape);
std::ostream& operator<<(std::ostream& stream, DataType type);
}  // namespace sennet

namespace sennet::test {

/// A tensor that owns its elements.
struct Tensor {
  DataType type = DataType::undefined;
  Shape shape;
  std::vector<std::byte> bytes;

  Tensor() = default;
  explicit Tensor(const TensorView& view);
  /// Zeros.
  Tensor(DataType element_type, const Shape& sizes);

  TensorView view() const { return {bytes.data(), type, shape}; }
  /// The elements, converted.
  template <class T = float>
  std::vector<T> values() const {
    std::vector<T> result(shape.count());
    convert(bytes.data(), type, result.data(), data_type_of<T>(), shape.count());
    return result;
  }
  Tensor cast(DataType to) const;
  /// A range of the first axis.
  Tensor rows(int64_t first, int64_t count) const;

  /// Bit for bit.
  friend bool operator==(const Tensor&, const Tensor&) = default;
};
using Tensors = std::vector<Tensor>;

std::ostream& operator<<(std::ostream& stream, const Tensor& tensor);

bool holds_floats(DataType type);

// A single value fills the shape.
Tensor floats(const Shape& shape, const std::vector<float>& values);
Tensor ints(const Shape& shape, const std::vector<int64_t>& values);

/// Uniform in [low, high), and the same with every standard library.
std::vector<float> random_floats(int64_t count, uint64_t seed, float low = -1, float high = 1);
Tensor random_tensor(const Shape& shape, uint64_t seed, float low = -1, float high = 1);

/// Of floats: |got - expected| <= absolute + relative |expected|. NaN matches NaN, and integers must be equal.
struct Tolerance {
  double relative = 1e-5;
  double absolute = 1e-5;
};

/// Empty if they match, and otherwise the first difference: CHECK(difference(got, expected) == "").
std::string difference(const Tensor& got, const Tensor& expected, Tolerance tolerance = {});
std::string difference(const Tensors& got, const Tensors& expected, Tolerance tolerance = {});

}  // namespace sennet::test
