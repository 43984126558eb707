#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <vector>

#include "support/tensor.h"

namespace sennet::proto {
class Model;
}

namespace sennet::test {

/// An ONNX model, written as text much like ONNX's own:
///
///     Onnx onnx(R"((float[N,3,8,8] x) => (y, z) {
///       c = Conv<pads=[1,1,1,1]>(x, random[4,3,3,3], b)    # b is declared below
///       y = Reshape(LeakyRelu<alpha=0.5>(c), [0,-1])
///       z = If<then_branch = () => (t) { t = Neg(y) }, else_branch = () => (e) { e = Abs(y) }>(bool{1})
///     })");
///     onnx.constant("b", floats({4}, {1, 2, 3, 4}));
///
/// - A declaration is `float[N,3,?] x`, `int64[] scalar`, `float any_rank`, or a name alone, which has no type. Types
///   are `float`, `double` and those of type_name().
/// - A tensor is `0.5` (float), `3` (int64), a list `[1,2]` or `[1.0,2]`, `int32[2,2]{1,2,3,4}`, `float[4,3]{0}` (one
///   value fills it), the scalar `bool{1}`, `random[4,3]` in [-1, 1), or `random[4]{0.5,2}` in a range of its own.
/// - A node's input is a name, `_` for an absent one, a tensor, or another call. `name = tensor` is an initializer.
/// - An attribute is a number, a "string", a list of either, a typed or random tensor, or a graph.
/// - An operator may have a domain, as in `com.example.Scale(x)`. A node takes the name of its first output.
///
/// A mistake in the text throws.
class Onnx {
 public:
  explicit Onnx(std::string_view graph = "() => () {}", int opset = 17);
  Onnx(const Onnx& other);
  Onnx& operator=(const Onnx&) = delete;
  ~Onnx();

  // These append to the graph.
  Onnx& inputs(std::string_view declarations);
  Onnx& input(std::string_view name, const Shape& shape, DataType type = DataType::float32);
  Onnx& outputs(std::string_view declarations);
  Onnx& nodes(std::string_view statements);
  Onnx& constant(std::string_view name, const Tensor& value);
  /// A constant whose values depend only on its name and these arguments.
  Onnx& random(std::string_view name, const Shape& shape, float low = -1, float high = 1);

  /// For what the text cannot say. Include "sennet_onnx.pb.h" to use it.
  proto::Model& proto() { return *model_; }
  /// The contents of the .onnx file.
  std::vector<std::byte> bytes() const;

 private:
  std::unique_ptr<proto::Model> model_;
  int unnamed_values_ = 0;
};

}  // namespace sennet::test
