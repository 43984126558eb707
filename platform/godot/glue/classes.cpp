#include "glue/classes.h"

#include <algorithm>
#include <array>
#include <cassert>
#include <list>

namespace sennet::godot {

struct ClassRecord {
  const char* name;
  const char* parent;
  Audience audience;
  Instance* (*make)();
  // The engine keeps pointers to these.
  std::list<Method> methods;
  std::list<Method> overrides;

  GDExtensionObjectPtr create(bool notify) const;
};

namespace {

constexpr size_t kMostParameters = 5;
/// Bits of Godot's PropertyUsageFlags.
constexpr uint32_t kClassIsEnum = 1 << 16;
constexpr uint32_t kNilIsVariant = 1 << 17;
/// Of Object.notification, from `godot --dump-extension-api`. Later versions of Godot keep old hashes working.
constexpr GDExtensionInt kNotificationHash = 4023243586;
constexpr int64_t kNotificationPostinitialize = 0;

std::list<ClassRecord> classes;

/// A GDExtensionPropertyInfo, and the strings that it points to.
struct Description {
  explicit Description(const Property& property)
      : name(property.name), class_name(property.type.name), hint_text(property.hint_text) {
    auto usage = static_cast<uint32_t>(property.usage);
    if (property.type.variant == kAny.variant) usage |= kNilIsVariant;
    if (property.type.variant == kInt.variant && *property.type.name) usage |= kClassIsEnum;
    const auto hint = static_cast<uint32_t>(property.hint);
    info = {property.type.variant, name.get(), class_name.get(), hint, hint_text.get(), usage};
  }

  Name name;
  Name class_name;
  String hint_text;
  GDExtensionPropertyInfo info = {};
};

/// Nothing where GDScript would not convert it either.
std::optional<Variant> converted(const Variant& value, Type type) {
  if (type.variant == kAny.variant) return value;
  if (!engine.variant_can_convert_strict(value.type(), type.variant)) return std::nullopt;
  if (type.variant != GDEXTENSION_VARIANT_TYPE_OBJECT) return value.is(type) ? value : Variant::make(type, {value});
  if (value.object() && !value.call("is_class", {type.name}).as<bool>()) return std::nullopt;
  return value;
}

/// A call whose arguments the engine has not checked.
void call_with_variants(void* data, void* instance, const GDExtensionConstVariantPtr* given, GDExtensionInt given_count,
                        GDExtensionVariantPtr result, GDExtensionCallError* error) {
  const Method& method = *static_cast<const Method*>(data);
  const auto count = static_cast<int32_t>(method.parameters.size());
  if (given_count > count) {
    *error = {GDEXTENSION_CALL_ERROR_TOO_MANY_ARGUMENTS, 0, count};
    return;
  }
  std::array<Variant, kMostParameters> arguments;
  for (int32_t i = 0; i < count; ++i) {
    const Parameter& parameter = method.parameters[i];
    const std::optional<Variant> argument =
        i < given_count ? converted(Variant::of_native(kAny, given[i]), parameter.type) : parameter.usual;
    if (!argument) {
      *error = {GDEXTENSION_CALL_ERROR_TOO_FEW_ARGUMENTS, 0, i + 1};
      if (i < given_count) *error = {GDEXTENSION_CALL_ERROR_INVALID_ARGUMENT, i, int32_t(parameter.type.variant)};
      return;
    }
    arguments[i] = *argument;
  }
  const Variant value = method.body(*static_cast<Instance*>(instance), arguments.data());
  engine.variant_new_copy(result, &value);
}

/// A call from typed code, with every argument in its own type. `result` holds a value already.
void call_with_natives(void* data, void* instance, const GDExtensionConstTypePtr* given, GDExtensionTypePtr result) {
  const Method& method = *static_cast<const Method*>(data);
  std::array<Variant, kMostParameters> arguments;
  for (size_t i = 0; i < method.parameters.size(); ++i) {
    arguments[i] = Variant::of_native(method.parameters[i].type, given[i]);
  }
  const Variant value = method.body(*static_cast<Instance*>(instance), arguments.data());
  if (!method.result || !result) return;
  assert(method.result->variant != kAny.variant);
  if (method.result->variant == GDEXTENSION_VARIANT_TYPE_OBJECT) {  // Each that we return is a RefCounted.
    if (value.object()) engine.ref_set_object(result, value.object());
    return;
  }
  if (const auto destroy = engine.variant_get_ptr_destructor(method.result->variant)) destroy(result);
  value.write_native(*method.result, result);
}

void* find_override(void* data, GDExtensionConstStringNamePtr name, uint32_t /*hash*/) {
  std::list<Method>& overrides = static_cast<ClassRecord*>(data)->overrides;
  const auto wanted = Variant::of_native({GDEXTENSION_VARIANT_TYPE_STRING_NAME}, name).as<std::string>();
  const auto found = std::ranges::find(overrides, wanted, &Method::name);
  return found == overrides.end() ? nullptr : &*found;
}

}  // namespace

GDExtensionObjectPtr ClassRecord::create(bool notify) const {
  static constexpr GDExtensionInstanceBindingCallbacks kNoCallbacks = {};
  Instance* instance = make();
  GDExtensionObjectPtr object = instance->object_ = engine.classdb_construct_object2(Name(parent).get());
  engine.object_set_instance(object, Name(name).get(), instance);
  engine.object_set_instance_binding(object, engine.library, instance, &kNoCallbacks);
  if (notify) {
    // Not through a Variant, which would be the first and last reference to a new RefCounted.
    const bool reversed = false;
    const GDExtensionConstTypePtr arguments[] = {&kNotificationPostinitialize, &reversed};
    const GDExtensionMethodBindPtr notification =
        engine.classdb_get_method_bind(Name("Object").get(), Name("notification").get(), kNotificationHash);
    engine.object_method_bind_ptrcall(notification, object, arguments, nullptr);
  }
  return object;
}

Instance* find_instance(const Variant& object, const char* class_name) {
  if (!object.object() || !object.call("is_class", {class_name}).as<bool>()) return nullptr;
  return static_cast<Instance*>(engine.object_get_instance_binding(object.object(), engine.library, nullptr));
}

Variant create_object(const char* class_name) {
  const auto found = std::ranges::find(classes, std::string_view(class_name), &ClassRecord::name);
  assert(found != classes.end());
  return Variant::of_object(found->create(true));
}

ClassRecord& add_class(const char* name, const char* parent, Audience audience, Instance* (*make)()) {
  ClassRecord& record = classes.emplace_back(ClassRecord{name, parent, audience, make, {}, {}});
  GDExtensionClassCreationInfo5 info = {};
  info.is_exposed = audience == Audience::scripts;
  info.class_userdata = &record;
  info.create_instance_func = [](void* data, GDExtensionBool notify) {
    return static_cast<ClassRecord*>(data)->create(notify);
  };
  info.free_instance_func = [](void*, void* instance) { delete static_cast<Instance*>(instance); };
  info.get_virtual_call_data_func = find_override;
  info.call_virtual_with_data_func = [](void* instance, const void*, void* data, const void* const* given,
                                        void* result) { call_with_natives(data, instance, given, result); };
  engine.classdb_register_extension_class5(engine.library, Name(name).get(), Name(parent).get(), &info);
  return record;
}

void add_method(ClassRecord& owner, Method method) {
  assert(method.parameters.size() <= kMostParameters);
  Method& kept = owner.methods.emplace_back(std::move(method));
  std::list<Description> descriptions;
  std::vector<GDExtensionPropertyInfo> parameters;
  std::vector<GDExtensionVariantPtr> defaults;
  for (Parameter& parameter : kept.parameters) {
    parameters.push_back(descriptions.emplace_back(Property{parameter.name, parameter.type}).info);
    if (parameter.usual) defaults.push_back(&*parameter.usual);
  }
  GDExtensionClassMethodArgumentMetadata no_metadata[kMostParameters] = {};
  Description result({"", kept.result.value_or(kAny)});
  Name name(kept.name);

  GDExtensionClassMethodInfo info = {};
  info.name = name.get();
  info.method_userdata = &kept;
  info.call_func = call_with_variants;
  info.ptrcall_func = call_with_natives;
  info.method_flags = GDEXTENSION_METHOD_FLAG_NORMAL | (kept.is_const ? GDEXTENSION_METHOD_FLAG_CONST : 0);
  info.has_return_value = kept.result.has_value();
  info.return_value_info = &result.info;
  info.argument_count = static_cast<uint32_t>(parameters.size());
  info.arguments_info = parameters.data();
  info.arguments_metadata = no_metadata;
  info.default_argument_count = static_cast<uint32_t>(defaults.size());
  info.default_arguments = defaults.data();
  engine.classdb_register_extension_class_method(engine.library, Name(owner.name).get(), &info);
}

void add_override(ClassRecord& owner, Method method) {
  assert(method.parameters.size() <= kMostParameters);
  owner.overrides.push_back(std::move(method));
}

void add_property(ClassRecord& owner, const Property& property) {
  const Description description(property);
  Name setter(property.usage == Usage::only_shown ? "" : "set_" + property.name);
  Name getter("get_" + property.name);
  engine.classdb_register_extension_class_property(engine.library, Name(owner.name).get(), &description.info,
                                                   setter.get(), getter.get());
}

void add_signal(ClassRecord& owner, const char* name, const Parameter& parameter) {
  const Description description({parameter.name, parameter.type});
  engine.classdb_register_extension_class_signal(engine.library, Name(owner.name).get(), Name(name).get(),
                                                 &description.info, 1);
}

void add_enum(ClassRecord& owner, const char* name, std::initializer_list<const char*> constants) {
  GDExtensionInt value = 0;
  for (const char* constant : constants) {
    engine.classdb_register_extension_class_integer_constant(engine.library, Name(owner.name).get(), Name(name).get(),
                                                             Name(constant).get(), value++, false);
  }
}

void remove_classes(Audience audience) {
  while (!classes.empty() && classes.back().audience == audience) {
    engine.classdb_unregister_extension_class(engine.library, Name(classes.back().name).get());
    classes.pop_back();
  }
}

}  // namespace sennet::godot
