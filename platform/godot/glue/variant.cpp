#include "glue/variant.h"

#include <algorithm>
#include <cassert>

namespace sennet::godot {
namespace {

constexpr size_t kMostArguments = 8;

/// The engine takes arguments as an array of pointers.
struct ArgumentPointers {
  explicit ArgumentPointers(std::initializer_list<Variant> arguments) : count(static_cast<int>(arguments.size())) {
    assert(arguments.size() <= kMostArguments);
    std::ranges::transform(arguments, pointers, [](const Variant& argument) { return &argument; });
  }
  GDExtensionConstVariantPtr pointers[kMostArguments] = {};
  int count;
};

template <class Element>
std::span<const std::byte> bytes_of(const Element* first, int64_t count) {
  return std::as_bytes(std::span(first, count));
}

}  // namespace

// Throughout, the engine constructs a result over a null Variant, which has nothing to destroy.

Variant& Variant::operator=(const Variant& other) {
  Variant copy = other;
  std::ranges::swap_ranges(storage_, copy.storage_);
  return *this;
}

void Variant::wrap(Type type, const void* value) {
  engine.get_variant_from_type_constructor(type.variant)(this, const_cast<void*>(value));
}

void Variant::write_native(Type type, void* memory) const {
  engine.get_variant_to_type_constructor(type.variant)(memory, const_cast<Variant*>(this));
}

Variant Variant::make(Type type, std::initializer_list<Variant> arguments) {
  const ArgumentPointers given(arguments);
  Variant result;
  GDExtensionCallError error = {};
  engine.variant_construct(type.variant, &result, given.pointers, given.count, &error);
  assert(error.error == GDEXTENSION_CALL_OK);
  return result;
}

Variant Variant::of_native(Type type, const void* value) {
  Variant result;
  if (type.variant == kAny.variant) {
    engine.variant_new_copy(&result, value);
  } else if (value) {  // A null object may come as no pointer at all.
    result.wrap(type, value);
  }
  return result;
}

Variant Variant::of_bytes(std::span<const std::byte> bytes) {
  Variant result = make(kBytes);
  const std::span<std::byte> memory = result.allocate(std::ssize(bytes));
  std::ranges::copy(bytes.first(memory.size()), memory.begin());
  return result;
}

Variant Variant::singleton(std::string_view name) { return of_object(engine.global_get_singleton(Name(name).get())); }

std::string Variant::text() const {
  String result;
  engine.variant_stringify(this, result.get());
  return result.utf8();
}

GDExtensionObjectPtr Variant::object() const {
  return engine.object_get_instance_from_id(engine.variant_get_object_instance_id(this));
}

Variant Variant::call(std::string_view method, std::initializer_list<Variant> arguments) const {
  const ArgumentPointers given(arguments);
  Variant result;
  GDExtensionCallError error = {};
  engine.variant_call(const_cast<Variant*>(this), Name(method).get(), given.pointers, given.count, &result, &error);
  if (error.error != GDEXTENSION_CALL_OK) log_error("Godot refused a call of " + std::string(method));
  return result;
}

Variant Variant::operator[](const Variant& key) const {
  Variant result;
  GDExtensionBool is_valid = false;
  engine.variant_get(this, &key, &result, &is_valid);
  return is_valid ? result : Variant();
}

std::span<const std::byte> Variant::bytes() const {
  const int64_t count = size();
  if (count == 0) return {};
  const void* array = engine.variant_get_ptr_internal_getter(type())(const_cast<Variant*>(this));
  switch (type()) {
    case GDEXTENSION_VARIANT_TYPE_PACKED_INT32_ARRAY:
      return bytes_of(engine.packed_int32_array_operator_index_const(array, 0), count);
    case GDEXTENSION_VARIANT_TYPE_PACKED_INT64_ARRAY:
      return bytes_of(engine.packed_int64_array_operator_index_const(array, 0), count);
    case GDEXTENSION_VARIANT_TYPE_PACKED_FLOAT32_ARRAY:
      return bytes_of(engine.packed_float32_array_operator_index_const(array, 0), count);
    case GDEXTENSION_VARIANT_TYPE_PACKED_FLOAT64_ARRAY:
      return bytes_of(engine.packed_float64_array_operator_index_const(array, 0), count);
    default: assert(is(kBytes)); return bytes_of(engine.packed_byte_array_operator_index_const(array, 0), count);
  }
}

std::span<std::byte> Variant::allocate(int64_t count) {
  assert(size() == 0);  // So no other array shares the memory.
  call("resize", {count});
  const std::span<const std::byte> memory = bytes();
  return {const_cast<std::byte*>(memory.data()), memory.size()};
}

}  // namespace sennet::godot
