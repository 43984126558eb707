#include "tool/tensors.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "tool/failure.h"
#include "tool/files.h"
#include "tool/npy.h"
#include "tool/text.h"

namespace sennet::tool {
namespace {

template <class T>
T element_as(const TensorView& tensor, int64_t index) {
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

Tensor make_tensor(DataType type, const Shape& shape) {
  return {"", type, shape, std::vector<std::byte>(byte_size(type, shape.count()))};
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
  const bool wide = tensor.type == DataType::int64 || tensor.type == DataType::uint64;
  const Tensor back = wide ? cast(result.view(), tensor.type) : Tensor{};
  const auto* original = static_cast<const std::byte*>(tensor.data);

  for (size_t i = 0; i < before.size(); ++i) {
    const bool close = before[i] == after[i] || (std::isnan(before[i]) && std::isnan(after[i])) ||
                       (may_round && std::isfinite(after[i]));
    if (close && (!wide || std::memcmp(original + 8 * i, &back.bytes[8 * i], 8) == 0)) continue;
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

Tensor parse_tensor(std::string_view contents) {
  if (contents.empty()) throw Failure("the file is empty");
  if (is_npy(contents)) return parse_npy(contents);
  if (contents.starts_with("PK\3\4")) throw Failure("found a zip or .npz file: save one array with numpy.save");
  return concerning("neither .npy nor a valid TensorProto",
                    [&] { return take(importer::parse_tensor_proto(bytes_of(contents))); });
}

Tensor read_tensor(const std::string& path) {
  const std::string contents = read_file(path);
  return concerning(path, [&] { return parse_tensor(contents); });
}

}  // namespace sennet::tool
