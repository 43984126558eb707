// The functions that Godot lends to an extension, and its two kinds of string.
#pragma once

#include <gdextension_interface.h>

#include <string>
#include <string_view>

namespace sennet::godot {

#define SENNET_GODOT_FUNCTIONS(X)                                                                    \
  X(ClassdbConstructObject2, classdb_construct_object2)                                              \
  X(ClassdbGetMethodBind, classdb_get_method_bind)                                                   \
  X(ClassdbRegisterExtensionClass5, classdb_register_extension_class5)                               \
  X(ClassdbRegisterExtensionClassIntegerConstant, classdb_register_extension_class_integer_constant) \
  X(ClassdbRegisterExtensionClassMethod, classdb_register_extension_class_method)                    \
  X(ClassdbRegisterExtensionClassProperty, classdb_register_extension_class_property)                \
  X(ClassdbRegisterExtensionClassSignal, classdb_register_extension_class_signal)                    \
  X(ClassdbUnregisterExtensionClass, classdb_unregister_extension_class)                             \
  X(GetVariantFromTypeConstructor, get_variant_from_type_constructor)                                \
  X(GetVariantToTypeConstructor, get_variant_to_type_constructor)                                    \
  X(GlobalGetSingleton, global_get_singleton)                                                        \
  X(ObjectGetInstanceBinding, object_get_instance_binding)                                           \
  X(ObjectGetInstanceFromId, object_get_instance_from_id)                                            \
  X(ObjectMethodBindPtrcall, object_method_bind_ptrcall)                                             \
  X(ObjectSetInstance, object_set_instance)                                                          \
  X(ObjectSetInstanceBinding, object_set_instance_binding)                                           \
  X(PackedByteArrayOperatorIndexConst, packed_byte_array_operator_index_const)                       \
  X(PackedFloat32ArrayOperatorIndexConst, packed_float32_array_operator_index_const)                 \
  X(PackedFloat64ArrayOperatorIndexConst, packed_float64_array_operator_index_const)                 \
  X(PackedInt32ArrayOperatorIndexConst, packed_int32_array_operator_index_const)                     \
  X(PackedInt64ArrayOperatorIndexConst, packed_int64_array_operator_index_const)                     \
  X(PrintError, print_error)                                                                         \
  X(PrintWarning, print_warning)                                                                     \
  X(RefSetObject, ref_set_object)                                                                    \
  X(StringNameNewWithUtf8CharsAndLen, string_name_new_with_utf8_chars_and_len)                       \
  X(StringNewWithUtf8CharsAndLen2, string_new_with_utf8_chars_and_len2)                              \
  X(StringToUtf8Chars, string_to_utf8_chars)                                                         \
  X(VariantCall, variant_call)                                                                       \
  X(VariantCanConvertStrict, variant_can_convert_strict)                                             \
  X(VariantConstruct, variant_construct)                                                             \
  X(VariantDestroy, variant_destroy)                                                                 \
  X(VariantGet, variant_get)                                                                         \
  X(VariantGetObjectInstanceId, variant_get_object_instance_id)                                      \
  X(VariantGetPtrDestructor, variant_get_ptr_destructor)                                             \
  X(GetVariantGetInternalPtrFunc, variant_get_ptr_internal_getter)                                   \
  X(VariantGetType, variant_get_type)                                                                \
  X(VariantNewCopy, variant_new_copy)                                                                \
  X(VariantNewNil, variant_new_nil)                                                                  \
  X(VariantStringify, variant_stringify)                                                             \
  X(WorkerThreadPoolAddNativeTask, worker_thread_pool_add_native_task)

struct Engine {
  GDExtensionInterfaceGetProcAddress find_function = nullptr;
  GDExtensionClassLibraryPtr library = nullptr;
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member.
#define SENNET_DECLARE(Type, name) GDExtensionInterface##Type name = nullptr;
  SENNET_GODOT_FUNCTIONS(SENNET_DECLARE)
#undef SENNET_DECLARE
};

/// Filled once, by connect_to_engine.
extern Engine engine;

/// False if this Godot lacks one of the functions.
bool connect_to_engine(GDExtensionInterfaceGetProcAddress find_function, GDExtensionClassLibraryPtr library);

/// These reach the terminal, the log file and the editor's own log.
void log_error(const std::string& message);
void log_warning(const std::string& message);

/// Godot's String.
class String {
 public:
  explicit String(std::string_view utf8 = {});
  String(const String&) = delete;
  String& operator=(const String&) = delete;
  ~String();

  void* get() { return &handle_; }
  std::string utf8() const;

 private:
  void* handle_ = nullptr;
};

/// Godot's StringName.
class Name {
 public:
  explicit Name(std::string_view utf8);
  Name(const Name&) = delete;
  Name& operator=(const Name&) = delete;
  ~Name();

  void* get() { return &handle_; }

 private:
  void* handle_ = nullptr;
};

}  // namespace sennet::godot
