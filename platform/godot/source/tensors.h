// Between a script's arrays and Sennet's tensors.
#pragma once

#include <sennet/model.h>

#include <string>
#include <vector>

#include "glue/variant.h"

namespace sennet::godot {

/// A row of numbers, and the packed array that holds them.
struct Numbers {
  Variant owner;
  TensorView view;
};

/// Takes a number, an Array of numbers, or a packed array of numbers, vectors or colours.
Result<Numbers> read_numbers(const Variant& values);
/// Takes whole numbers, of which -1 is a free size.
Result<Shape> read_shape(const Variant& sizes);

/// `pattern` with its free size, if it has one, chosen so that it holds exactly `count` elements.
Result<Shape> shape_for(Shape pattern, int64_t count);

bool is_float(DataType type);
/// Rounds to a float type, but refuses a value that an integer or a bool cannot hold.
Status convert_checked(const TensorView& from, DataType type, std::vector<std::byte>& to);

Variant to_floats(const TensorView& tensor);
Variant to_ints(const TensorView& tensor);
Variant to_ints(const Shape& shape);

/// Such as "[-1, 3]".
std::string shape_text(const Shape& shape);

/// Their errors list the names that the model does have.
Result<int> find_input(const Model& model, const std::string& name);
Result<int> find_output(const Model& model, const std::string& name);

}  // namespace sennet::godot
