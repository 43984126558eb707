#include "onnx/decode_tensor.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "asset/foreign_file.h"
#include "core/dim.h"
#include "layers/prepare.h"

// A tensor's elements lie in a weight file, in its raw data, or in a list of numbers that may be wider than they are.
// Those that a file holds in their final form are pointed at. All others are converted into the session's memory.
namespace sennet::importer {
namespace {

/// ONNX's TensorProto.DataLocation.EXTERNAL.
constexpr int kInWeightFile = 1;

Status read_shape(const google::protobuf::RepeatedField<int64_t>& sizes, Shape& shape) {
  if (sizes.size() > kMaxRank) {
    return error(ErrorCode::unsupported, "it has {} axes, and at most {} are supported", sizes.size(), kMaxRank);
  }
  for (const int64_t size : sizes) shape.push_back(size);
  const auto is_too_large = [](int64_t size) { return size > kMaxSize; };
  if (shape.count() < 0 || std::any_of(shape.begin(), shape.end(), is_too_large)) {
    return error(ErrorCode::invalid_model, "its shape {} is negative or too large", shape);
  }
  return {};
}

/// Where in which weight file a tensor lies.
struct ExternalPlace {
  std::string location;
  uint64_t offset = 0;
  /// 0 if the tensor does not say.
  uint64_t length = 0;
};

Status read_place(const proto::Tensor& message, ExternalPlace& place) {
  for (const proto::Entry& entry : message.external_data()) {
    const std::string& text = entry.value();
    if (entry.key() == "location") {
      place.location = text;
    } else if (entry.key() == "offset" || entry.key() == "length") {
      uint64_t& number = entry.key() == "offset" ? place.offset : place.length;
      const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), number);
      if (problem != std::errc() || end != text.data() + text.size()) {
        return error(ErrorCode::invalid_model, "its {} '{}' is not a number", entry.key(), text);
      }
    }
  }
  return {};
}

Result<Bytes> external_bytes(const proto::Tensor& message, size_t expected_size, const WeightFiles& files) {
  ExternalPlace place;
  if (Status status = read_place(message, place); !status) return status;
  const Result<Bytes> file = files(place.location);
  if (!file) return file;

  // A pointer is longer than a small tensor, and would be read as its elements.
  if (is_lfs_pointer(*file)) {
    return error(ErrorCode::invalid_model, "its weight file '{}': {}", place.location,
                 diagnose_foreign_file(*file, "weights").message());
  }
  const uint64_t length = place.length != 0 ? place.length : expected_size;
  if (place.offset > file->size() || length > file->size() - place.offset) {
    return error(ErrorCode::invalid_model, "its weight file '{}' is too short, at {} bytes; copy or download it again",
                 place.location, file->size());
  }
  return file->subspan(static_cast<size_t>(place.offset), static_cast<size_t>(length));
}

/// The list of numbers in which ONNX keeps elements of this type.
TensorView typed_list(const proto::Tensor& message, DataType type) {
  const auto view = [](const auto& list) { return TensorView(list.data(), {list.size()}); };
  switch (type) {
    case DataType::float32: return view(message.float_data());
    case DataType::float64: return view(message.double_data());
    case DataType::int64: return view(message.int64_data());
    case DataType::uint32:
    case DataType::uint64: return view(message.uint64_data());
    default: return view(message.int32_data());
  }
}

/// What one number of that list stands for. 16-bit floats and pairs of 4-bit integers are the integers with their bits.
DataType stored_type(DataType type) {
  if (is_4_bit(type)) return DataType::uint8;
  if (type_bits(type) == 16) return DataType::uint16;
  return type;
}

/// Sets the data of a tensor that has its type and shape. `in_file` outlives the import, and `message` does not.
Status read_elements(const proto::Tensor& message, std::optional<Bytes> in_file, Session& session, OnnxTensor& tensor) {
  const size_t size = byte_size(tensor.type, tensor.shape.count());
  const DataType stored = stored_type(tensor.type);
  const int64_t count = static_cast<int64_t>(size) / element_size(stored);

  TensorView source;
  size_t found_size = 0;
  if (in_file || !message.raw_data().empty()) {
    const Bytes raw = in_file ? *in_file : std::as_bytes(std::span(message.raw_data()));
    // A file's bool may be any byte, and converting makes it 0 or 1.
    const DataType raw_type = tensor.type == DataType::boolean ? DataType::uint8 : stored;
    source = TensorView(raw.data(), raw_type, {count});
    found_size = raw.size();
  } else {
    source = typed_list(message, tensor.type);
    found_size = byte_size(stored, source.shape[0]);
  }
  if (found_size != size || source.shape[0] != count) {
    return error(ErrorCode::invalid_model, "found {} bytes of data, expected {} for its shape {}", found_size, size,
                 tensor.shape);
  }

  if (in_file && size > 0 && source.type == stored) {
    // A pointer that owns nothing.
    tensor.data = SharedBytes(SharedBytes(), in_file->data());
    return {};
  }
  const std::shared_ptr<std::byte> data = session.allocate(size);
  if (!data) return session.heap.failure();
  convert(source.data, source.type, data.get(), stored, count);
  tensor.data = data;
  return {};
}

Status decode_dense(const proto::Tensor& message, std::optional<Bytes> in_file, const WeightFiles& files,
                    Session& session, OnnxTensor& tensor) {
  const Result<DataType> type = supported_type(message.data_type());
  if (!type) return type.status();
  tensor.type = *type;
  if (Status status = read_shape(message.dims(), tensor.shape); !status) return status;

  if (message.data_location() == kInWeightFile) {
    const Result<Bytes> external = external_bytes(message, byte_size(tensor.type, tensor.shape.count()), files);
    if (!external) return external.status();
    in_file = *external;
  }
  return read_elements(message, in_file, session, tensor);
}

/// Sets the data of a tensor that has its type and shape: zeros, but for `values` at `indices`.
Status densify(const OnnxTensor& values, const OnnxTensor& indices, Session& session, OnnxTensor& tensor) {
  if (!values.data) return {values.problem_code, values.problem};
  if (!indices.data) return {indices.problem_code, indices.problem};

  // Each value has either a row of coordinates, or one index into all elements.
  const int64_t count = values.shape.count();
  const int64_t width = indices.shape.rank() == 2 ? tensor.shape.rank() : 1;
  const int64_t coordinate_count = count * width;
  if (is_4_bit(values.type) || indices.shape.count() != coordinate_count) {
    return {ErrorCode::invalid_model, "its indices do not match its values"};
  }

  const size_t size = byte_size(values.type, tensor.shape.count());
  const std::shared_ptr<std::byte> data = session.allocate(size);
  if (!data || !session.has_room(coordinate_count * sizeof(int64_t))) return session.heap.failure();
  if (!session.spend((count + coordinate_count) * kScalarWork)) return session.work.failure();
  std::memset(data.get(), 0, size);
  std::vector<int64_t> coordinates(static_cast<size_t>(coordinate_count));
  convert(indices.data.get(), indices.type, coordinates.data(), DataType::int64, coordinate_count);

  const size_t element_bytes = byte_size(values.type, 1);
  for (int64_t i = 0; i < count; ++i) {
    int64_t place = 0;
    for (int axis = 0; axis < width; ++axis) {
      const int64_t index = coordinates[i * width + axis];
      const int64_t limit = width == 1 ? tensor.shape.count() : tensor.shape[axis];
      if (index < 0 || index >= limit) return error(ErrorCode::invalid_model, "its index {} is out of range", index);
      place = place * limit + index;
    }
    std::memcpy(data.get() + place * element_bytes, values.data.get() + i * element_bytes, element_bytes);
  }
  tensor.data = data;
  return {};
}

void note_problem(const Status& status, OnnxTensor& tensor) {
  tensor.problem = status.message();
  tensor.problem_code = status.code();
}

}  // namespace

OnnxTensor decode_tensor(const proto::Tensor& message, std::optional<Bytes> in_file, const WeightFiles& files,
                         Session& session) {
  OnnxTensor tensor = {.name = message.name()};
  const Status status = decode_dense(message, in_file, files, session, tensor);
  note_problem(status, tensor);
  if (message.dims_size() == 1 && message.dims(0) == message.string_data_size() && !tensor.data) {
    tensor.strings.assign(message.string_data().begin(), message.string_data().end());
  }
  return tensor;
}

OnnxTensor decode_sparse_tensor(const proto::SparseTensor& message, const WeightFiles& files, Session& session) {
  const OnnxTensor values = decode_tensor(message.values(), std::nullopt, files, session);
  OnnxTensor tensor = {.name = values.name, .type = values.type};
  Status status = read_shape(message.dims(), tensor.shape);
  if (status) {
    const OnnxTensor indices = decode_tensor(message.indices(), std::nullopt, files, session);
    status = densify(values, indices, session, tensor);
  }
  note_problem(status, tensor);
  return tensor;
}

}  // namespace sennet::importer
