#include "source/tensors.h"

#include <algorithm>

namespace sennet::godot {
namespace {

Status bad_input(const std::string& message) { return {ErrorCode::invalid_input, message}; }

Numbers numbers_in(const Variant& packed, DataType type) {
  const std::span<const std::byte> bytes = packed.bytes();
  return {packed, {bytes.data(), type, {static_cast<int64_t>(bytes.size() / byte_size(type, 1))}}};
}

/// Their components are doubles where Godot was built with double precision.
Numbers components_of(const Variant& vectors, int64_t width) {
  const Variant bytes = vectors.call("to_byte_array");
  const bool are_floats = bytes.size() == vectors.size() * width * int64_t{sizeof(float)};
  return numbers_in(bytes, are_floats ? DataType::float32 : DataType::float64);
}

/// Godot itself would read anything that is no number as 0.
Result<Numbers> read_array(const Variant& array) {
  bool has_floats = false;
  for (int64_t i = 0, count = array.size(); i < count; ++i) {
    const Variant element = array[i];
    if (element.is(kFloat)) {
      has_floats = true;
    } else if (!element.is(kInt) && !element.is(kBool)) {
      return bad_input("element " + std::to_string(i) + " is not a number");
    }
  }
  return read_numbers(Variant::make(has_floats ? kDoubles : kInts, {array}));
}

std::vector<double> as_doubles(const void* elements, DataType type, int64_t count) {
  std::vector<double> values(count);
  convert(elements, type, values.data(), DataType::float64, count);
  return values;
}

Variant to_packed(const TensorView& tensor, Type array_type, DataType element_type) {
  Variant array = Variant::make(array_type);
  const std::span<std::byte> memory = array.allocate(tensor ? tensor.shape.count() : 0);
  if (!memory.empty()) convert(tensor.data, tensor.type, memory.data(), element_type, tensor.shape.count());
  return array;
}

Status no_such_tensor(const std::string& kind, const std::string& name, const Model& model,
                      TensorInfo (Model::*tensor)(int) const, int count) {
  std::string message = "the model has no " + kind + " '" + name + "'";
  for (int i = 0; i < count; ++i) {
    message += (i == 0 ? "; it has '" : ", '") + std::string((model.*tensor)(i).name) + "'";
  }
  return bad_input(message);
}

}  // namespace

Result<Numbers> read_numbers(const Variant& values) {
  switch (values.type()) {
    case GDEXTENSION_VARIANT_TYPE_PACKED_BYTE_ARRAY: return numbers_in(values, DataType::uint8);
    case GDEXTENSION_VARIANT_TYPE_PACKED_INT32_ARRAY: return numbers_in(values, DataType::int32);
    case GDEXTENSION_VARIANT_TYPE_PACKED_INT64_ARRAY: return numbers_in(values, DataType::int64);
    case GDEXTENSION_VARIANT_TYPE_PACKED_FLOAT32_ARRAY: return numbers_in(values, DataType::float32);
    case GDEXTENSION_VARIANT_TYPE_PACKED_FLOAT64_ARRAY: return numbers_in(values, DataType::float64);
    case GDEXTENSION_VARIANT_TYPE_PACKED_VECTOR2_ARRAY: return components_of(values, 2);
    case GDEXTENSION_VARIANT_TYPE_PACKED_VECTOR3_ARRAY: return components_of(values, 3);
    case GDEXTENSION_VARIANT_TYPE_PACKED_VECTOR4_ARRAY:
    case GDEXTENSION_VARIANT_TYPE_PACKED_COLOR_ARRAY: return components_of(values, 4);
    case GDEXTENSION_VARIANT_TYPE_ARRAY: return read_array(values);
    case GDEXTENSION_VARIANT_TYPE_BOOL:
    case GDEXTENSION_VARIANT_TYPE_INT:
    case GDEXTENSION_VARIANT_TYPE_FLOAT: {
      const Variant array = Variant::make(kArray);
      array.call("append", {values});
      return read_array(array);
    }
    default: return bad_input("expected a number, an Array of numbers or a packed array");
  }
}

Result<Shape> read_shape(const Variant& sizes) {
  const Result<Numbers> numbers = read_numbers(sizes);
  if (!numbers) return numbers.status();
  const int64_t rank = numbers->view.shape.count();
  if (rank > kMaxRank) return bad_input("a shape has at most " + std::to_string(kMaxRank) + " sizes");
  std::vector<std::byte> bytes;
  if (Status status = convert_checked(numbers->view, DataType::int64, bytes); !status) return status;
  const Shape shape(TensorView(bytes.data(), DataType::int64, {rank}).as<int64_t>());
  if (std::ranges::any_of(shape, [](int64_t size) { return size < kDynamic; })) {
    return bad_input("the shape " + shape_text(shape) + " has a size below -1");
  }
  return shape;
}

Result<Shape> shape_for(Shape pattern, int64_t count) {
  if (std::ranges::count(pattern, kDynamic) > 1) {
    return bad_input("the shape " + shape_text(pattern) + " has several free sizes, so pass one that has at most one");
  }
  Shape shape = pattern;
  if (const auto axis = static_cast<int>(std::ranges::find(shape, kDynamic) - shape.begin()); axis < shape.rank()) {
    shape[axis] = 1;
    shape[axis] = count / std::max<int64_t>(shape.count(), 1);
  }
  if (shape.count() == count) return shape;
  return bad_input(std::to_string(count) + " numbers do not fit the shape " + shape_text(pattern));
}

bool is_float(DataType type) {
  using enum DataType;
  return type == float32 || type == float64 || type == float16 || type == bfloat16;
}

Status convert_checked(const TensorView& from, DataType type, std::vector<std::byte>& to) {
  const int64_t count = from.shape.count();
  to.resize(byte_size(type, count));
  if (count == 0) return {};
  convert(from.data, from.type, to.data(), type, count);
  if (type == from.type || is_float(type)) return {};
  const std::vector<double> given = as_doubles(from.data, from.type, count);
  const std::vector<double> kept = as_doubles(to.data(), type, count);
  const int64_t index = std::ranges::mismatch(given, kept).in1 - given.begin();
  if (index == count) return {};
  return bad_input("element " + std::to_string(index) + " is " + Variant(given[index]).as<std::string>() + ", which " +
                   type_name(type) + " cannot hold");
}

Variant to_floats(const TensorView& tensor) { return to_packed(tensor, kFloats, DataType::float32); }

Variant to_ints(const TensorView& tensor) { return to_packed(tensor, kInts, DataType::int64); }

Variant to_ints(const Shape& shape) { return to_ints(TensorView(shape.begin(), {shape.rank()})); }

std::string shape_text(const Shape& shape) { return to_ints(shape).as<std::string>(); }

Result<int> find_input(const Model& model, const std::string& name) {
  if (const int index = model.find_input(name); index >= 0) return index;
  return no_such_tensor("input", name, model, &Model::input, model.input_count());
}

Result<int> find_output(const Model& model, const std::string& name) {
  if (const int index = model.find_output(name); index >= 0) return index;
  return no_such_tensor("output", name, model, &Model::output, model.output_count());
}

}  // namespace sennet::godot
