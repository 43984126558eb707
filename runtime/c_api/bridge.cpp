#include "c_api/bridge.h"

#include "core/message.h"

namespace sennet::c_api {
namespace {

/// In bytes, and far above any real struct. A larger struct_size was never set, and must not decide how much is read.
constexpr size_t kLargestOptions = 4096;

}  // namespace

sennet_code report(const Status& status, sennet_error* error) {
  const auto code = static_cast<sennet_code>(status.code());
  if (error && !status) {
    error->code = code;
    std::memcpy(error->message, status.message(), std::strlen(status.message()) + 1);
  }
  return code;
}

Status null_argument(const char* subject) { return runtime::error(ErrorCode::invalid_argument, "{} is null", subject); }

Shape from_c(const sennet_shape& shape) {
  if (shape.rank < 0 || shape.rank > kMaxRank) return Shape{INT64_MIN};
  return Shape(std::span(shape.sizes, static_cast<size_t>(shape.rank)));
}

TensorView from_c(const sennet_tensor& tensor) {
  return {tensor.data, static_cast<DataType>(tensor.type), from_c(tensor.shape)};
}

sennet_shape to_c(const Shape& shape) {
  sennet_shape result = {.rank = shape.rank()};
  std::copy(shape.begin(), shape.end(), result.sizes);
  return result;
}

int32_t write_tensor(const TensorView& view, sennet_tensor* tensor) {
  if (!view || !tensor) return 0;
  *tensor = {.data = view.data, .type = static_cast<sennet_type>(view.type), .shape = to_c(view.shape)};
  return 1;
}

Status copy_options(const void* given, void* options, size_t size) {
  if (!given) return {};
  const size_t given_size = *static_cast<const size_t*>(given);
  if (given_size < sizeof(size_t) || given_size > kLargestOptions) {
    return {ErrorCode::invalid_argument, "set the options' struct_size to their sizeof"};
  }

  // To ignore an option of a newer release would silently do something else than the caller asked.
  const size_t known = std::min(given_size, size);
  for (const std::byte unknown : bytes_of(given, given_size).subspan(known)) {
    if (unknown != std::byte{0}) return {ErrorCode::unsupported, "an option is set that needs a newer Sennet"};
  }
  std::memcpy(options, given, known);
  return {};
}

}  // namespace sennet::c_api
