// Shows C++ classes to Godot, with their methods, properties and signals.
#pragma once

#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "glue/variant.h"

namespace sennet::godot {

/// The C++ half of an object, which the engine owns. A class derived from it names itself in `kName`.
class Instance {
 public:
  Instance() = default;
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;
  virtual ~Instance() = default;

  /// The engine's half. Not for constructors and destructors.
  Variant self() const { return Variant::of_object(object_); }

 private:
  friend struct ClassRecord;
  GDExtensionObjectPtr object_ = nullptr;
};

/// Null unless `object` is of that class, which must be one of ours.
Instance* find_instance(const Variant& object, const char* class_name);
Variant create_object(const char* class_name);

template <class T>
T* instance_of(const Variant& object) {
  return static_cast<T*>(find_instance(object, T::kName));
}

inline constexpr std::optional<Type> kVoid;

struct Parameter {
  const char* name;
  Type type;
  /// For a caller that leaves it out.
  std::optional<Variant> usual = std::nullopt;
};

struct Method {
  std::string name;
  std::optional<Type> result;
  std::vector<Parameter> parameters;
  bool is_const = false;
  /// Gets an argument of the declared type for each parameter.
  std::function<Variant(Instance&, const Variant* arguments)> body;
};

/// Godot's PropertyHint and PropertyUsageFlags.
enum class Hint : uint32_t { none = 0, enumeration = 2, multiline_text = 18, dictionary_type = 38 };
enum class Usage : uint32_t { stored = 2, stored_and_shown = 6, only_shown = 4 | 1 << 28 };

struct Property {
  std::string name;
  Type type;
  Usage usage = Usage::stored_and_shown;
  Hint hint = Hint::none;
  const char* hint_text = "";
};

/// A class for the editor stays out of its help and dialogs, and ends before the others.
enum class Audience { scripts, editor };

struct ClassRecord;
ClassRecord& add_class(const char* name, const char* parent, Audience audience, Instance* (*make)());
void add_method(ClassRecord& owner, Method method);
void add_override(ClassRecord& owner, Method method);
/// It is read by the method get_NAME, and written by set_NAME unless it is only shown.
void add_property(ClassRecord& owner, const Property& property);
void add_signal(ClassRecord& owner, const char* name, const Parameter& parameter);
/// The constants count from 0.
void add_enum(ClassRecord& owner, const char* name, std::initializer_list<const char*> constants);
void remove_classes(Audience audience);

/// Registers T. The parameters of its methods may be of the types that Variant::as gives.
template <class T>
class Class {
 public:
  explicit Class(const char* parent, Audience audience = Audience::scripts)
      : record_(add_class(T::kName, parent, audience, []() -> Instance* { return new T; })) {}

  ClassRecord& record() { return record_; }

  template <class Function>
  void method(const char* name, Function function, std::optional<Type> result, std::vector<Parameter> parameters = {}) {
    add_method(record_, describe({name, result, std::move(parameters)}, function));
  }

  /// Implements a virtual method of the parent, whose types these must be exactly.
  template <class Function>
  void overrides(const char* name, Function function, std::optional<Type> result,
                 std::vector<Parameter> parameters = {}) {
    add_override(record_, describe({name, result, std::move(parameters)}, function));
  }

  /// A property that is just a member.
  template <class Value, class Base>
  void field(const Property& property, Value Base::*member) {
    const auto get = [member](Instance& self, const Variant*) { return Variant(static_cast<T&>(self).*member); };
    const auto set = [member](Instance& self, const Variant* arguments) {
      static_cast<T&>(self).*member = arguments[0].as<Value>();
      return Variant();
    };
    add_method(record_, {"get_" + property.name, property.type, {}, true, get});
    add_method(record_, {"set_" + property.name, kVoid, {{"value", property.type}}, false, set});
    add_property(record_, property);
  }

 private:
  template <class Result, class Base, class... Arguments>
  static Method describe(Method method, Result (Base::*function)(Arguments...)) {
    method.body = body_of<Result, Arguments...>(function, std::index_sequence_for<Arguments...>());
    return method;
  }

  template <class Result, class Base, class... Arguments>
  static Method describe(Method method, Result (Base::*function)(Arguments...) const) {
    method.is_const = true;
    method.body = body_of<Result, Arguments...>(function, std::index_sequence_for<Arguments...>());
    return method;
  }

  template <class Result, class... Arguments, class Function, size_t... kIndices>
  static auto body_of(Function function, std::index_sequence<kIndices...>) {
    return [function](Instance& self, [[maybe_unused]] const Variant* arguments) -> Variant {
      const auto call = [&] {
        return (static_cast<T&>(self).*function)(arguments[kIndices].as<std::decay_t<Arguments>>()...);
      };
      if constexpr (std::is_void_v<Result>) {
        call();
        return {};
      } else {
        return call();
      }
    };
  }

  ClassRecord& record_;
};

}  // namespace sennet::godot
