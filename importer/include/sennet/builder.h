#pragma once

#include <initializer_list>

#include "sennet/import.h"
#include "sennet/node_attribute.h"

#pragma push_macro("Status")
#undef Status

// Puts a model together in code, from files and from single operators, and imports it as one graph.
namespace sennet {

/// How a Builder reads and holds files and constants. The fields are those of ImportOptions, and serve it until it
/// ends.
struct BuilderOptions {
  Allocator allocator;
  /// Each file that it supplies is copied at once, and add_model fails without one.
  ExternalData external_data;
  /// `max_memory` is for all that the builder holds, and the others are for each file.
  ImportLimits limits;
  bool follow_links = false;
};

/// A call that fails changes nothing and returns an empty result. The builder keeps the first such error, which names
/// the call, and build() returns it, so a program needs no checks along the way. Operators, attributes, types and
/// shapes are judged by build(), as far as the outputs need them. One thread at a time may use a builder and its
/// values.
class Builder {
 public:
  class Value;
  class Part;
  /// The version of ONNX's operators that nodes have, in every release. Each file keeps its own.
  static constexpr int kOpset = 26;

  SENNET_API explicit Builder(const BuilderOptions& options = {});
  /// Values and parts move along. All that may be done with `other` afterwards is to end it or assign to it.
  Builder(Builder&& other) noexcept : state_(std::exchange(other.state_, nullptr)) {}
  Builder& operator=(Builder&& other) noexcept {
    std::swap(state_, other.state_);
    return *this;
  }
  SENNET_API ~Builder();

  /// Adds all of an ONNX or .nn file. Its inputs are inputs of the result unless they get connected. The file and its
  /// weight files stay mapped, and must not be overwritten in place, until the builder ends.
  SENNET_API Part add_model(const char* path);
  /// The contents are copied.
  SENNET_API Part add_model(std::span<const std::byte> contents);
  /// Gives an input of a part its value, which must have the type and the sizes that the file declares. Where that
  /// settles a free size of an input of the result, the size becomes fixed.
  SENNET_API void connect(Value value, Value input);

  /// With kDynamic for a free size.
  SENNET_API Value input(std::string_view name, DataType type, const Shape& shape);
  /// The elements are copied.
  SENNET_API Value constant(const TensorView& elements);
  /// A constant of rank 0, of the type of `number`.
  template <class Number>
  Value scalar(Number number);
  /// A constant list of int64, as operators take sizes and axes.
  Value ints(std::initializer_list<int64_t> list);

  /// Adds an operator by its ONNX name, and returns its first output. One of another domain has that in front, as in
  /// "ai.onnx.ml.Scaler", and so has a custom layer. Value() leaves an optional input out. The third Softmax that is
  /// added and its first output are called "Softmax_3", in errors and in the options.
  Value node(std::string_view op, std::initializer_list<Value> inputs,
             std::initializer_list<NodeAttribute> attributes = {});
  /// The same with as many outputs as `outputs` has room for.
  void node(std::string_view op, std::initializer_list<Value> inputs, std::initializer_list<NodeAttribute> attributes,
            std::span<Value> outputs);
  SENNET_API void node(std::string_view op, std::span<const Value> inputs, std::span<const NodeAttribute> attributes,
                       std::span<Value> outputs);

  /// Adds an output, by default under the value's own name. Until the first is added, the result has those outputs of
  /// its parts that nothing reads. Afterwards it lacks the inputs that only unneeded nodes of a part read.
  SENNET_API void output(Value value, std::string_view name = {});

  /// Between these two, input(), node() and output() make a subgraph for the attribute of an If, Loop or Scan. It can
  /// read the values around it, and its own are not seen outside.
  SENNET_API void begin_subgraph();
  SENNET_API Subgraph end_subgraph();

  /// Imports the whole as import_onnx would one file, and leaves the builder as it is. Where names are equal, those
  /// given to input() and output() stay, then those of other inputs and outputs, and then the earlier part's. The rest
  /// get
  /// "_2", or the first higher number that is free.
  SENNET_API Result<Model> build(const ImportOptions& options = {}) const;

  /// The first error of a call.
  SENNET_API const Status& status() const;
  /// Returns it and forgets it, for a program that handles each error where it happens.
  SENNET_API Status take_error();

 private:
  struct State;
  State* state_;
};

/// A tensor that the model will compute or be given. It is a handle, and is valid while its builder lives.
class Builder::Value {
 public:
  class Operand;
  /// Stands for an optional input that is left out.
  Value() = default;

  /// False for that, and for the result of a call that failed.
  explicit operator bool() const { return id_ > 0; }
  /// Zero-terminated, and as its file or its node has it. Empty if it is false.
  SENNET_API std::string_view name() const;

  // Each of these adds one node, whose first input is this value.
  SENNET_API Value then(std::string_view op, std::initializer_list<NodeAttribute> attributes = {}) const;
  Value cast(DataType type) const { return then("Cast", {{"to", type}}); }
  /// Axis i of the result is axis order[i].
  Value transpose(std::initializer_list<int64_t> order) const {
    return then("Transpose", {{"perm", std::span(order.begin(), order.size())}});
  }
  /// -1 takes the rest, and 0 keeps a size.
  SENNET_API Value reshape(std::initializer_list<int64_t> sizes) const;
  /// Negative numbers count from the end.
  SENNET_API Value slice(int64_t axis, int64_t start, int64_t end = INT64_MAX) const;

  // Add, Sub, Mul, Div and Neg, which broadcast. Both sides need one type. A plain number takes that of the other side,
  // but a real number is refused beside integers, and so is a whole one that does not fit.
  friend Value operator+(const Operand& a, const Operand& b) { return combine("Add", a, b); }
  friend Value operator-(const Operand& a, const Operand& b) { return combine("Sub", a, b); }
  friend Value operator*(const Operand& a, const Operand& b) { return combine("Mul", a, b); }
  friend Value operator/(const Operand& a, const Operand& b) { return combine("Div", a, b); }
  Value operator-() const { return then("Neg"); }

 private:
  friend class Builder;
  Value(State* state, int32_t id) : state_(state), id_(id) {}
  SENNET_API static Value combine(std::string_view op, const Operand& a, const Operand& b);

  State* state_ = nullptr;
  int32_t id_ = 0;
};

/// One side of an arithmetic operator: a value or a plain number.
class Builder::Value::Operand {
 public:
  Operand(Value value) : value_(value) {}
  template <std::integral Number>
  Operand(Number number) : type_(DataType::int64), whole_(static_cast<int64_t>(number)) {}
  template <std::floating_point Number>
  Operand(Number number) : type_(DataType::float64), real_(static_cast<double>(number)) {}

 private:
  friend class Value;
  Value value_;
  /// Of a plain number.
  DataType type_ = DataType::undefined;
  int64_t whole_ = 0;
  double real_ = 0;
};

/// A file that has been added. It is a handle too.
class Builder::Part {
 public:
  Part() = default;
  explicit operator bool() const { return id_ > 0; }

  /// Without those that have an initializer, which find() has.
  SENNET_API int input_count() const;
  SENNET_API int output_count() const;
  /// An index out of range is an error.
  SENNET_API Value input(int index) const;
  SENNET_API Value output(int index) const;
  /// An input, an output or an inner value, by its name in the file. It is an error if there is none.
  SENNET_API Value find(std::string_view name) const;

 private:
  friend class Builder;
  Part(State* state, int32_t id) : state_(state), id_(id) {}

  State* state_ = nullptr;
  int32_t id_ = 0;
};

template <class Number>
Builder::Value Builder::scalar(Number number) {
  return constant({&number, {}});
}

inline Builder::Value Builder::ints(std::initializer_list<int64_t> list) {
  return constant({list.begin(), {static_cast<int64_t>(list.size())}});
}

inline void Builder::node(std::string_view op, std::initializer_list<Value> inputs,
                          std::initializer_list<NodeAttribute> attributes, std::span<Value> outputs) {
  node(op, std::span(inputs.begin(), inputs.size()), std::span(attributes.begin(), attributes.size()), outputs);
}

inline Builder::Value Builder::node(std::string_view op, std::initializer_list<Value> inputs,
                                    std::initializer_list<NodeAttribute> attributes) {
  Value output;
  node(op, inputs, attributes, {&output, 1});
  return output;
}

}  // namespace sennet

#pragma pop_macro("Status")
