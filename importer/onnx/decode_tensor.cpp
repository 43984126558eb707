#include "onnx/decode_tensor.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "asset/foreign_file.h"
#include "core/dim.h"
#include "layers/prepare.h"

namespace sennet::importer {
namespace {

using Bytes = std::span<const std::byte>;

Status read_shape(const google::protobuf::RepeatedField<int64_t>& sizes, Shape& shape) {
  if (sizes.size() > kMaxRank)
    return error(ErrorCode::unsupported, "it has {} axes, and at most {} are supported", sizes.size(), kMaxRank);
  for (const int64_t size : sizes) shape.push_back(size);
  const bool sound =
      shape.count() >= 0 && std::all_of(shape.begin(), shape.end(), [](int64_t size) { return size <= kMaxSize; });
  return sound ? Status() : error(ErrorCode::invalid_model, "its shape {} is negative or too large", shape);
}

Result<Bytes> external_bytes(const proto::Tensor& tensor, size_t wanted, const WeightFiles& files) {
  std::string location;
  uint64_t offset = 0, length = wanted;
  for (const proto::Entry& entry : tensor.external_data()) {
    const std::string& text = entry.value();
    if (entry.key() == "location") location = text;
    if (entry.key() != "offset" && entry.key() != "length") continue;
    const auto [end, problem] =
        std::from_chars(text.data(), text.data() + text.size(), entry.key() == "offset" ? offset : length);
    if (problem != std::errc() || end != text.data() + text.size())
      return error(ErrorCode::invalid_model, "its {} '{}' is not a number", entry.key(), text);
  }
  const Result<Bytes> file = files(location);
  if (!file) return file;
  if (length == 0) length = wanted;
  // A pointer is longer than a small tensor, and would be read as its elements.
  if (is_lfs_pointer(*file))
    return error(ErrorCode::invalid_model, "its weight file '{}': {}", location,
                 diagnose_foreign_file(*file, "weights").message());
  if (offset > file->size() || length > file->size() - offset) {
    return error(ErrorCode::invalid_model, "its weight file '{}' is too short, at {} bytes; copy or download it again",
                 location, file->size());
  }
  return file->subspan(static_cast<size_t>(offset), static_cast<size_t>(length));
}

/// The typed field that holds this type's elements.
TensorView typed_field(const proto::Tensor& tensor, DataType type) {
  const auto view = [](const auto& field) { return TensorView(field.data(), {field.size()}); };
  switch (type) {
    case DataType::float32: return view(tensor.float_data());
    case DataType::float64: return view(tensor.double_data());
    case DataType::int64: return view(tensor.int64_data());
    case DataType::uint32:
    case DataType::uint64: return view(tensor.uint64_data());
    default: return view(tensor.int32_data());
  }
}

Status decode(const proto::Tensor& tensor, std::optional<Bytes> raw, const WeightFiles& files, Session& session,
              OnnxTensor& result) {
  const Result<DataType> type = supported_type(tensor.data_type());
  if (!type) return type.status();
  result.type = *type;
  if (Status status = read_shape(tensor.dims(), result.shape); !status) return status;
  const size_t size = byte_size(*type, result.shape.count());
  if (tensor.data_location() == 1) {
    const Result<Bytes> external = external_bytes(tensor, size, files);
    if (!external) return external.status();
    raw = *external;
  }
  const bool outlives_import = raw.has_value();
  if (!raw && !tensor.raw_data().empty()) raw = std::as_bytes(std::span(tensor.raw_data()));

  // 16-bit floats and pairs of 4-bit integers are stored as the integers with their bits.
  DataType stored = is_4_bit(*type) ? DataType::uint8 : type_bits(*type) == 16 ? DataType::uint16 : *type;
  const auto count = static_cast<int64_t>(size) / element_size(stored);
  const TensorView source =
      raw ? TensorView(raw->data(), *type == DataType::boolean ? DataType::uint8 : stored, {count})
          : typed_field(tensor, *type);
  if (raw ? raw->size() != size : source.shape[0] != count) {
    return error(ErrorCode::invalid_model, "found {} bytes of data, expected {} for its shape {}",
                 raw ? raw->size() : byte_size(stored, source.shape[0]), size, result.shape);
  }
  if (outlives_import && size > 0 && source.type == stored) {
    result.data = SharedBytes(SharedBytes(), raw->data());
    return {};
  }
  const std::shared_ptr<std::byte> data = session.allocate(size);
  if (data) convert(source.data, source.type, data.get(), stored, count);
  result.data = data;
  return data ? Status() : session.heap.failure();
}

Status densify(const OnnxTensor& values, const OnnxTensor& indices, Session& session, OnnxTensor& result) {
  for (const OnnxTensor* part : {&values, &indices}) {
    if (!part->data) return {part->problem_code, part->problem};
  }
  const int64_t count = values.shape.count(), width = indices.shape.rank() == 2 ? result.shape.rank() : 1;
  if (is_4_bit(values.type) || indices.shape.count() != count * width)
    return {ErrorCode::invalid_model, "its indices do not match its values"};
  const size_t size = byte_size(values.type, result.shape.count()), element = byte_size(values.type, 1);
  const std::shared_ptr<std::byte> data = session.allocate(size);
  if (!data || !session.has_room(count * width * sizeof(int64_t))) return session.heap.failure();
  if (!session.spend((count + count * width) * kScalarWork)) return session.work.failure();
  std::memset(data.get(), 0, size);
  std::vector<int64_t> coordinates(static_cast<size_t>(count * width));
  convert(indices.data.get(), indices.type, coordinates.data(), DataType::int64, count * width);
  for (int64_t i = 0; i < count; ++i) {
    int64_t flat = 0;
    for (int axis = 0; axis < width; ++axis) {
      const int64_t index = coordinates[i * width + axis],
                    limit = width == 1 ? result.shape.count() : result.shape[axis];
      if (index < 0 || index >= limit) return error(ErrorCode::invalid_model, "its index {} is out of range", index);
      flat = flat * limit + index;
    }
    std::memcpy(data.get() + flat * element, values.data.get() + i * element, element);
  }
  result.data = data;
  return {};
}

void note(const Status& status, OnnxTensor& tensor) {
  tensor.problem = status.message();
  tensor.problem_code = status.code();
}

}  // namespace

Result<DataType> supported_type(int64_t onnx_type) {
  if (onnx_type > 0 && onnx_type < 256 && type_bits(static_cast<DataType>(onnx_type)) > 0)
    return static_cast<DataType>(onnx_type);
  constexpr std::pair<int, const char*> kOutOfScope[] = {
      {8, "string"},      {14, "complex64"},      {15, "complex128"}, {17, "float8e4m3fn"}, {18, "float8e4m3fnuz"},
      {19, "float8e5m2"}, {20, "float8e5m2fnuz"}, {23, "float4e2m1"}, {24, "float8e8m0"},   {25, "uint2"},
      {26, "int2"}};
  for (const auto& [number, name] : kOutOfScope) {
    if (number == onnx_type) return error(ErrorCode::unsupported, "the element type {} is not supported", name);
  }
  return error(onnx_type > 0 ? ErrorCode::unsupported : ErrorCode::invalid_model,
               "there is no element type with the number {}", onnx_type);
}

OnnxTensor decode_tensor(const proto::Tensor& tensor, std::optional<Bytes> in_file, const WeightFiles& files,
                         Session& session) {
  OnnxTensor result = {tensor.name()};
  note(decode(tensor, in_file, files, session, result), result);
  return result;
}

OnnxTensor decode_sparse_tensor(const proto::SparseTensor& sparse, const WeightFiles& files, Session& session) {
  const OnnxTensor values = decode_tensor(sparse.values(), std::nullopt, files, session);
  OnnxTensor result = {values.name, values.type};
  Status status = read_shape(sparse.dims(), result.shape);
  if (status) status = densify(values, decode_tensor(sparse.indices(), std::nullopt, files, session), session, result);
  note(status, result);
  return result;
}

}  // namespace sennet::importer
