#pragma once

#include <cstddef>
#include <cstdint>

// Programs that were built with an older header, and bindings in other languages, have the C structs' sizes and offsets
// compiled in. These macros pin them, so that a change which would break such a program does not compile. Each takes
// two numbers of bytes: for targets with 64-bit pointers, and for those with 32-bit ones (WebAssembly).
//
// A released number never changes, but for the size of a struct that starts with `struct_size`. Its new fields start at
// or past its old size, in both columns, since an older caller's padding may hold anything.
namespace sennet::c_api {

constexpr bool is_pinned_at(size_t found, size_t with_64_bits, size_t with_32_bits) {
  struct Probe {
    int32_t narrow;
    int64_t wide;
  };
  // 32-bit x86, outside Windows, packs 64-bit fields more tightly. Its layouts are not pinned.
  if (offsetof(Probe, wide) != sizeof(int64_t)) return true;
  return found == (sizeof(void*) == 8 ? with_64_bits : with_32_bits);
}

}  // namespace sennet::c_api

#define SENNET_PIN_SIZE(type, with_64_bits, with_32_bits) \
  static_assert(::sennet::c_api::is_pinned_at(sizeof(type), with_64_bits, with_32_bits), #type " changed its size")

#define SENNET_PIN_FIELD(type, field, with_64_bits, with_32_bits)                                 \
  static_assert(::sennet::c_api::is_pinned_at(offsetof(type, field), with_64_bits, with_32_bits), \
                #type "::" #field " has moved")
