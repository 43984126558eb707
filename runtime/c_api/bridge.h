#pragma once

#include <algorithm>
#include <cstring>
#include <span>
#include <string_view>

#include "sennet/custom_layer.h"
#include "sennet/model.h"
#include "sennet/sennet.h"

// Conversions between the C API's types and those of the C++ API, which it only forwards to. A null pointer or a number
// out of range becomes something that the C++ call refuses, so that most errors have one source and one wording.
namespace sennet::c_api {

/// Fills in `error` if the status is one, and returns the code.
sennet_code report(const Status& status, sennet_error* error);
/// "`subject` is null".
Status null_argument(const char* subject);

/// Null counts as empty. A zero follows the result.
inline std::string_view from_c(const char* text) { return text ? text : ""; }
inline Allocator from_c(const sennet_allocator& allocator) {
  return {.allocate = allocator.allocate, .free = allocator.free, .user = allocator.user};
}
/// A rank out of range gives a shape that every call refuses.
Shape from_c(const sennet_shape& shape);
TensorView from_c(const sennet_tensor& tensor);
/// The result points at `layer`.
CustomLayer from_c(const sennet_custom_layer& layer);

sennet_shape to_c(const Shape& shape);
/// Returns whether there is such a tensor, and somewhere to write it.
int32_t write_tensor(const TensorView& view, sennet_tensor* tensor);

/// Null counts as an empty buffer, which the C++ API refuses where it needs bytes.
template <class T>
std::span<T> span_of(T* elements, size_t count) {
  return {elements, elements ? count : 0};
}
inline std::span<const std::byte> bytes_of(const void* memory, size_t size) {
  return span_of(static_cast<const std::byte*>(memory), size);
}
inline std::span<std::byte> bytes_of(void* memory, size_t size) {
  return span_of(static_cast<std::byte*>(memory), size);
}
/// Whether a pointer and a count from the caller can be read as a list.
inline bool is_array(const void* elements, int32_t count) { return count == 0 || (count > 0 && elements); }
inline bool is_index_below(int32_t index, int count) { return index >= 0 && index < count; }

/// Replaces a default of the C++ API, unless the C field is zero.
template <class T>
void set_if_given(T& value, T given) {
  if (given != 0) value = given;
}

/// The part of read_options that is the same for every struct. `options` has `size` bytes, all zero.
Status copy_options(const void* given, void* options, size_t size);

/// Fields that an older caller does not have become zero. Fields of a newer caller must be zero. Null gives
/// all zeros. layout.h says how a struct may grow.
template <class Options>
Result<Options> read_options(const Options* given) {
  static_assert(offsetof(Options, struct_size) == 0);
  Options options{};
  if (Status status = copy_options(given, &options, sizeof options); !status) return status;
  return options;
}

/// Writes as much of `info` as the caller's struct has room for, and returns whether it has any.
template <class Info>
int32_t write_info(Info info, Info* to) {
  if (!to || to->struct_size <= sizeof(size_t)) return 0;
  info.struct_size = to->struct_size;
  std::memcpy(to, &info, std::min(info.struct_size, sizeof info));
  return 1;
}

}  // namespace sennet::c_api
