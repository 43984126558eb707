#include "glue/engine.h"

namespace sennet::godot {

Engine engine;

bool connect_to_engine(GDExtensionInterfaceGetProcAddress find_function, GDExtensionClassLibraryPtr library) {
  engine.find_function = find_function;
  engine.library = library;
#define SENNET_FIND(Type, name)                                                     \
  engine.name = reinterpret_cast<GDExtensionInterface##Type>(find_function(#name)); \
  if (!engine.name) return false;
  SENNET_GODOT_FUNCTIONS(SENNET_FIND)
#undef SENNET_FIND
  return true;
}

void log_error(const std::string& message) { engine.print_error(message.c_str(), "", "Sennet", 0, true); }

void log_warning(const std::string& message) { engine.print_warning(message.c_str(), "", "Sennet", 0, false); }

String::String(std::string_view utf8) {
  if (!utf8.empty()) engine.string_new_with_utf8_chars_and_len2(&handle_, utf8.data(), std::ssize(utf8));
}

String::~String() { engine.variant_get_ptr_destructor(GDEXTENSION_VARIANT_TYPE_STRING)(&handle_); }

std::string String::utf8() const {
  std::string text(engine.string_to_utf8_chars(&handle_, nullptr, 0), '\0');
  engine.string_to_utf8_chars(&handle_, text.data(), std::ssize(text));
  return text;
}

Name::Name(std::string_view utf8) {
  if (!utf8.empty()) engine.string_name_new_with_utf8_chars_and_len(&handle_, utf8.data(), std::ssize(utf8));
}

Name::~Name() { engine.variant_get_ptr_destructor(GDEXTENSION_VARIANT_TYPE_STRING_NAME)(&handle_); }

}  // namespace sennet::godot
