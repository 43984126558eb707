// Changes to a model's constants and inputs.

#include <algorithm>

#include "fuzz/mutate.h"
#include "sennet/tensor.h"

namespace sennet::fuzz {
namespace {

constexpr int64_t kMostElements = 1 << 14;

DataType type_of(const proto::Tensor& tensor) { return static_cast<DataType>(tensor.data_type()); }

/// -1 if it is invalid.
int64_t count_of(const proto::Tensor& tensor) {
  return Shape(std::span(tensor.dims().data(), static_cast<size_t>(tensor.dims_size()))).count();
}

/// Whether its raw data is as long as its shape says.
bool is_plain(const proto::Tensor& tensor) {
  return type_bits(type_of(tensor)) > 0 && count_of(tensor) >= 0 &&
         tensor.raw_data().size() == byte_size(type_of(tensor), count_of(tensor));
}

/// Repeats or cuts its data to suit a new shape, unless that is too large.
void reshape(proto::Tensor& tensor, const std::vector<int64_t>& sizes) {
  const int64_t count = Shape(sizes).count();
  if (count < 0 || count > kMostElements) return;
  *tensor.mutable_dims() = {sizes.begin(), sizes.end()};
  std::string& data = *tensor.mutable_raw_data();
  const size_t size = byte_size(type_of(tensor), count);
  while (!data.empty() && data.size() < size) data += data;
  data.resize(size);
}

void change_element(proto::Tensor& tensor, Choices& choices) {
  const DataType type = type_of(tensor);
  const size_t size = byte_size(type, 1);
  if (size == 0 || tensor.raw_data().size() < size) return;
  char* element =
      tensor.mutable_raw_data()->data() + size * choices.below(static_cast<int64_t>(tensor.raw_data().size() / size));
  int64_t whole = 0;
  convert(element, type, &whole, DataType::int64, 1);
  whole = choices.wild_integer(whole);
  const float real = choices.wild_float();
  if (type == DataType::float32 || type == DataType::float64) {
    convert(&real, DataType::float32, element, type, 1);
  } else {
    convert(&whole, DataType::int64, element, type, 1);
  }
}

void change_shape(proto::Tensor& tensor, Choices& choices) {
  std::vector<int64_t> sizes(tensor.dims().begin(), tensor.dims().end());
  const auto at = sizes.begin() + choices.below(std::ssize(sizes));
  const int kind = sizes.empty() ? 0 : choices.below(7);
  if (kind == 0) {
    sizes.insert(at, choices.below(2) + 1, 1);
  } else if (kind == 1) {
    sizes.erase(at);
  } else if (kind < 4) {
    *at = 0;
    const int64_t size = choices.one_in(4) ? choices.wild_integer() : choices.huge_size();
    choices.among(sizes) = size;
  } else {
    *at = choices.small_size();
  }
  reshape(tensor, sizes);
}

/// Changes one size wherever it occurs, which often keeps the model valid.
void change_everywhere(ModelParts& parts, int64_t from, int64_t to) {
  for (proto::Tensor* tensor : parts.tensors) {
    std::vector<int64_t> sizes(tensor->dims().begin(), tensor->dims().end());
    std::replace(sizes.begin(), sizes.end(), from, to);
    if (type_of(*tensor) != DataType::int64 || sizes.size() > 1) reshape(*tensor, sizes);
  }
  for (proto::ValueInfo& input : *parts.main.mutable_input()) {
    if (!input.type().tensor_type().has_shape()) continue;
    for (auto& size : *input.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim()) {
      if (size.dim_value() == from) size.set_dim_value(to);
    }
  }
}

DataType any_type(Choices& choices) {
  constexpr int kTypes[] = {1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13, 16, 21, 22};
  return static_cast<DataType>(choices.among(kTypes));
}

void change_type(proto::Tensor& tensor, DataType type) {
  if (!is_plain(tensor)) return;
  std::string data(byte_size(type, count_of(tensor)), '\0');
  convert(tensor.raw_data().data(), type_of(tensor), data.data(), type, count_of(tensor));
  tensor.set_raw_data(data);
  tensor.set_data_type(static_cast<int>(type));
}

void change_input(proto::Type::TensorType& type, Choices& choices) {
  auto& sizes = *type.mutable_shape()->mutable_dim();
  const int kind = choices.below(8);
  if (kind == 0) type.clear_shape();
  if (kind == 1) type.set_elem_type(static_cast<int>(any_type(choices)));
  if (kind == 2) sizes.Add()->set_dim_value(choices.small_size());
  if (kind < 3 || sizes.empty()) return;
  proto::Type::Dimension& size = choices.among(sizes);
  if (kind < 6) {
    size.Clear();
  } else {
    size.set_dim_value(choices.wild_integer(size.dim_value()));
  }
}

}  // namespace

proto::Type::TensorType& make_input(proto::Graph& graph, int initializer) {
  const proto::Tensor& tensor = graph.initializer(initializer);
  proto::ValueInfo& input = *graph.add_input();
  input.set_name(tensor.name());
  proto::Type::TensorType& type = *input.mutable_type()->mutable_tensor_type();
  type.set_elem_type(tensor.data_type());
  proto::Type::Shape& shape = *type.mutable_shape();
  for (const int64_t size : tensor.dims()) shape.add_dim()->set_dim_value(size);
  graph.mutable_initializer()->DeleteSubrange(initializer, 1);
  return type;
}

void mutate_tensor(ModelParts& parts, Choices& choices) {
  proto::Graph& main = parts.main;
  const int kind = choices.below(12);
  if (kind == 0 && main.initializer_size() > 0) return void(make_input(main, choices.below(main.initializer_size())));
  if (kind < 3 && main.input_size() > 0)
    return change_input(*choices.among(*main.mutable_input()).mutable_type()->mutable_tensor_type(), choices);
  if (kind < 5) {
    const int from = choices.below(8) + 1;
    if (!choices.one_in(4)) return change_everywhere(parts, from, choices.small_size());
    change_everywhere(parts, from, 0);
    const int other = choices.below(8) + 1;
    return change_everywhere(parts, other, choices.huge_size());
  }

  if (parts.tensors.empty()) return;
  proto::Tensor& tensor = *choices.among(parts.tensors);
  if (kind < 9) return change_element(tensor, choices);
  if (kind < 11) return change_shape(tensor, choices);
  const DataType from = type_of(tensor);
  const DataType to = any_type(choices);
  const bool changes_all = choices.one_in(2);
  for (proto::Tensor* other : parts.tensors) {
    if (other == &tensor || (changes_all && type_of(*other) == from)) change_type(*other, to);
  }
}

void corrupt_tensor(ModelParts& parts, Choices& choices) {
  if (parts.tensors.empty()) return;
  proto::Tensor& tensor = *choices.among(parts.tensors);
  const int kind = choices.below(6);
  if (kind == 0) tensor.add_dims(choices.wild_integer());
  if (kind == 1) tensor.set_data_type(choices.below(28));
  if (kind == 2) tensor.mutable_raw_data()->resize(choices.small_size());
  if (kind == 3) {
    for (int64_t i = std::min<int64_t>(count_of(tensor), 64); i > 0; --i) {
      tensor.add_float_data(choices.wild_float());
      tensor.add_int32_data(static_cast<int32_t>(choices.wild_integer()));
      tensor.add_int64_data(choices.wild_integer());
    }
    tensor.clear_raw_data();
  }
  if (kind == 4) {
    tensor.set_data_location(1);
    for (const char* key : {"location", "offset", "length"}) {
      proto::Entry& entry = *tensor.add_external_data();
      entry.set_key(key);
      entry.set_value(std::to_string(choices.one_in(3) ? choices.wild_integer() : 0));
    }
  }
  if (kind == 5) {
    proto::SparseTensor& sparse = *parts.main.add_sparse_initializer();
    *sparse.mutable_values() = tensor;
    *sparse.mutable_dims() = tensor.dims();
    if (choices.one_in(2)) sparse.add_dims(choices.wild_integer());
    *sparse.mutable_indices() = *choices.among(parts.tensors);
    change_type(*sparse.mutable_indices(), DataType::int64);
    tensor.set_name(parts.new_name());
  }
}

}  // namespace sennet::fuzz
