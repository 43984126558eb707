#include "onnx/tensor_file.h"

#include "onnx/decode_tensor.h"

namespace sennet::importer {

Result<TensorFile> parse_tensor_proto(std::span<const std::byte> contents) {
  proto::Tensor message;
  if (contents.size() > INT32_MAX || !message.ParseFromArray(contents.data(), static_cast<int>(contents.size())) ||
      !message.has_data_type()) {
    return Status(ErrorCode::invalid_input, "this is not an ONNX TensorProto, or it is truncated");
  }

  // Decoding takes its memory from a session, here one with the default limits.
  const ImportOptions options;
  Session session(options);
  const WeightFiles no_files = [](const std::string&) {
    return Status(ErrorCode::unsupported, "its data lies in another file");
  };
  const OnnxTensor tensor = decode_tensor(message, std::nullopt, no_files, session);
  if (!tensor.data) return Status(tensor.problem_code, tensor.problem);

  const std::byte* elements = tensor.data.get();
  const size_t size = byte_size(tensor.type, tensor.shape.count());
  return TensorFile{
      .name = tensor.name, .type = tensor.type, .shape = tensor.shape, .bytes = {elements, elements + size}};
}

std::string serialize_tensor_proto(std::string_view name, const TensorView& tensor) {
  proto::Tensor message;
  message.set_name(std::string(name));
  message.set_data_type(static_cast<int32_t>(tensor.type));
  for (const int64_t size : tensor.shape) message.add_dims(size);
  // An empty tensor may have no address.
  const char* elements = tensor.bytes() > 0 ? static_cast<const char*>(tensor.data) : "";
  message.set_raw_data(std::string(elements, tensor.bytes()));
  return message.SerializeAsString();
}

}  // namespace sennet::importer
