// Godot's Variant. All calls into the engine go through it by name, so they need no generated bindings.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "glue/engine.h"

namespace sennet::godot {

/// The type of a parameter, a result or a property, as scripts see it.
struct Type {
  GDExtensionVariantType variant = GDEXTENSION_VARIANT_TYPE_NIL;
  /// The class of an object, or the enumeration of an integer.
  const char* name = "";
};

inline constexpr Type kAny = {GDEXTENSION_VARIANT_TYPE_NIL};
inline constexpr Type kBool = {GDEXTENSION_VARIANT_TYPE_BOOL};
inline constexpr Type kInt = {GDEXTENSION_VARIANT_TYPE_INT};
inline constexpr Type kFloat = {GDEXTENSION_VARIANT_TYPE_FLOAT};
inline constexpr Type kString = {GDEXTENSION_VARIANT_TYPE_STRING};
inline constexpr Type kVector2i = {GDEXTENSION_VARIANT_TYPE_VECTOR2I};
inline constexpr Type kRect2i = {GDEXTENSION_VARIANT_TYPE_RECT2I};
inline constexpr Type kVector3 = {GDEXTENSION_VARIANT_TYPE_VECTOR3};
inline constexpr Type kVector4 = {GDEXTENSION_VARIANT_TYPE_VECTOR4};
inline constexpr Type kColor = {GDEXTENSION_VARIANT_TYPE_COLOR};
inline constexpr Type kCallable = {GDEXTENSION_VARIANT_TYPE_CALLABLE};
inline constexpr Type kDictionary = {GDEXTENSION_VARIANT_TYPE_DICTIONARY};
inline constexpr Type kArray = {GDEXTENSION_VARIANT_TYPE_ARRAY};
inline constexpr Type kBytes = {GDEXTENSION_VARIANT_TYPE_PACKED_BYTE_ARRAY};
inline constexpr Type kInts = {GDEXTENSION_VARIANT_TYPE_PACKED_INT64_ARRAY};
inline constexpr Type kFloats = {GDEXTENSION_VARIANT_TYPE_PACKED_FLOAT32_ARRAY};
inline constexpr Type kDoubles = {GDEXTENSION_VARIANT_TYPE_PACKED_FLOAT64_ARRAY};
inline constexpr Type kStrings = {GDEXTENSION_VARIANT_TYPE_PACKED_STRING_ARRAY};
constexpr Type object_of(const char* class_name) { return {GDEXTENSION_VARIANT_TYPE_OBJECT, class_name}; }
constexpr Type enum_of(const char* enum_name) { return {GDEXTENSION_VARIANT_TYPE_INT, enum_name}; }

/// As in GDScript, copies share an array, a dictionary or an object, and keep a RefCounted alive.
class Variant {
 public:
  Variant() { engine.variant_new_nil(this); }
  Variant(const Variant& other) { engine.variant_new_copy(this, &other); }
  Variant& operator=(const Variant& other);
  ~Variant() { engine.variant_destroy(this); }

  template <class Number>
    requires std::is_arithmetic_v<Number> || std::is_enum_v<Number>
  Variant(Number number) {
    if constexpr (std::is_same_v<Number, bool>) {
      wrap(kBool, &number);
    } else if constexpr (std::is_floating_point_v<Number>) {
      const double wide = number;
      wrap(kFloat, &wide);
    } else {
      const auto wide = static_cast<int64_t>(number);
      wrap(kInt, &wide);
    }
  }
  template <std::convertible_to<std::string_view> Text>
  Variant(const Text& utf8) {
    wrap(kString, String(utf8).get());
  }

  /// Calls the constructor of a built-in type.
  static Variant make(Type type, std::initializer_list<Variant> arguments = {});
  /// From a value as the engine holds it outside a Variant. For an object, that is a pointer to it.
  static Variant of_native(Type type, const void* value);
  static Variant of_object(GDExtensionObjectPtr object) { return of_native(object_of(""), &object); }
  static Variant of_bytes(std::span<const std::byte> bytes);
  static Variant singleton(std::string_view name);

  GDExtensionVariantType type() const { return engine.variant_get_type(this); }
  bool is(Type other) const { return type() == other.variant; }

  /// As bool, int64_t, double, std::string or Variant, converted as GDScript would.
  template <class T>
  T as() const {
    if constexpr (std::is_same_v<T, Variant>) {
      return *this;
    } else if constexpr (std::is_same_v<T, std::string>) {
      return text();
    } else {
      static_assert(std::is_same_v<T, bool> || std::is_same_v<T, int64_t> || std::is_same_v<T, double>);
      constexpr Type kNumber = std::is_floating_point_v<T> ? kFloat : kInt;
      T value{};
      write_native(std::is_same_v<T, bool> ? kBool : kNumber, &value);
      return value;
    }
  }
  /// Constructs the value in `memory`, as the engine holds it outside a Variant.
  void write_native(Type type, void* memory) const;
  /// Null if it is no object, or one that was freed.
  GDExtensionObjectPtr object() const;

  Variant call(std::string_view method, std::initializer_list<Variant> arguments = {}) const;
  /// An element, a component or a property. Null if there is none.
  Variant operator[](const Variant& key) const;
  int64_t size() const { return call("size").as<int64_t>(); }

  /// The elements of a packed array of numbers.
  std::span<const std::byte> bytes() const;
  /// Gives a new packed array of numbers its size, and returns its memory, which is empty if there is too little.
  std::span<std::byte> allocate(int64_t count);

 private:
  void wrap(Type type, const void* value);
  std::string text() const;

  // The engine takes 24 bytes, or 40 where it was built with double precision.
  alignas(8) std::byte storage_[40] = {};
};

}  // namespace sennet::godot
