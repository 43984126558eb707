#include "c_api/bridge.h"

#include "core/message.h"
#include "sennet/isa.h"

namespace sennet::c_api {
namespace {

template <class Enum>
constexpr bool same(int constant, Enum value) {
  return constant == static_cast<int>(value);
}

// Constants cross the boundary by a cast.
static_assert(same(SENNET_CANCELLED, ErrorCode::cancelled) && same(SENNET_INT4, DataType::int4) &&
              same(SENNET_ISA_BEST_UNFUSED, Isa::best_unfused) &&
              same(SENNET_LAYOUT_CHANNELS_LAST, Layout::channels_last) && same(SENNET_MAX_RANK, kMaxRank) &&
              same(SENNET_DYNAMIC, kDynamic));
static_assert(sizeof(sennet_error::message) == Status::kMessageCapacity);

/// Far above any real struct. A larger struct_size was never set, and must not decide how much is read.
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
  if (shape.rank < 0 || shape.rank > kMaxRank) return {INT64_MIN};
  return Shape(std::span(shape.sizes, static_cast<size_t>(shape.rank)));
}

TensorView from_c(const sennet_tensor& tensor) {
  return {tensor.data, static_cast<DataType>(tensor.type), from_c(tensor.shape)};
}

sennet_shape to_c(const Shape& shape) {
  sennet_shape result{shape.rank(), {}};
  std::copy(shape.begin(), shape.end(), result.sizes);
  return result;
}

int32_t write_tensor(const TensorView& view, sennet_tensor* tensor) {
  if (!view || !tensor) return 0;
  *tensor = {view.data, static_cast<sennet_type>(view.type), to_c(view.shape)};
  return 1;
}

Status copy_options(const void* given, void* options, size_t size) {
  if (!given) return {};
  const size_t given_size = *static_cast<const size_t*>(given);
  if (given_size < sizeof(size_t) || given_size > kLargestOptions) {
    return {ErrorCode::invalid_argument, "set the options' struct_size to their sizeof"};
  }
  const size_t known = std::min(given_size, size);
  for (const std::byte unknown : bytes_of(given, given_size).subspan(known)) {
    if (unknown != std::byte{0}) return {ErrorCode::unsupported, "an option is set that needs a newer Sennet"};
  }
  std::memcpy(options, given, known);
  return {};
}

}  // namespace sennet::c_api

using namespace sennet;

const char* sennet_version() { return version(); }
const char* sennet_isa_name(sennet_isa isa) { return isa_name(static_cast<Isa>(isa)); }
int32_t sennet_isa_available(sennet_isa isa) { return isa_available(static_cast<Isa>(isa)); }
const char* sennet_type_name(sennet_type type) { return type_name(static_cast<DataType>(type)); }
int64_t sennet_shape_count(const sennet_shape* shape) { return shape ? c_api::from_c(*shape).count() : -1; }
size_t sennet_byte_size(sennet_type type, int64_t count) { return byte_size(static_cast<DataType>(type), count); }

void sennet_convert(const void* from, sennet_type from_type, void* to, sennet_type to_type, int64_t count) {
  convert(from, static_cast<DataType>(from_type), to, static_cast<DataType>(to_type), count);
}
