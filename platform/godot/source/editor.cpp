#include "source/editor.h"

#include "help_pages.h"
#include "source/importer.h"
#include "source/model.h"

namespace sennet::godot {
namespace {

constexpr const char* kAssetExtension = "sennet";
/// A binary resource that holds the asset and nothing of the ONNX file.
constexpr const char* kBakedExtension = "res";
constexpr const char* kPolicyScript = "res://addons/sennet/sennet_policy.gd";

/// Only the editor has these functions.
template <class Function>
Function editor_function(const char* name) {
  return reinterpret_cast<Function>(engine.find_function(name));
}

class SennetImportPlugin : public Instance {
 public:
  static constexpr const char* kName = "SennetImportPlugin";

  static void register_class() {
    Class<SennetImportPlugin> plugin("EditorImportPlugin", Audience::editor);
    const auto answers = [&](const char* method, Type type, const Variant& answer) {
      add_override(plugin.record(), {method, type, {}, true, [answer](Instance&, const Variant*) { return answer; }});
    };
    const Variant extensions = Variant::make(kStrings);
    for (const char* extension : {"onnx", kAssetExtension}) extensions.call("append", {extension});
    answers("_get_importer_name", kString, "sennet.model");
    answers("_get_visible_name", kString, "Sennet Model");
    answers("_get_recognized_extensions", kStrings, extensions);
    answers("_get_resource_type", kString, SennetModel::kName);
    answers("_get_save_extension", kString, kBakedExtension);
    answers("_can_import_threaded", kBool, true);
    plugin.overrides("_get_import_options", &SennetImportPlugin::options, kArray, {{"path", kString}});
    plugin.overrides("_import", &SennetImportPlugin::bake, kError,
                     {{"source_file", kString}, {"save_path", kString}, {"options", kDictionary}});
  }

 private:
  /// The properties of a SennetImporter, but for its limits. A baked asset has none.
  Variant options(const Variant& path) const {
    Variant options = Variant::make(kArray);
    if (path.call("get_extension").call("to_lower").as<std::string>() == kAssetExtension) return options;
    const Variant importer = create_object(SennetImporter::kName);
    const Variant properties =
        Variant::singleton("ClassDB").call("class_get_property_list", {SennetImporter::kName, /*no_inheritance=*/true});
    for (int64_t i = 0; i < properties.size(); ++i) {
      const Variant property = properties[i];
      if (static_cast<Usage>(property["usage"].as<int64_t>()) == Usage::stored) continue;
      property.call("set", {"default_value", importer[property["name"]]});
      property.call("set", {"property_hint", property["hint"]});
      options.call("append", {property});
    }
    return options;
  }

  Variant bake(const std::string& source, const std::string& target, const Variant& options) const {
    const Variant object = create_object(SennetImporter::kName);
    SennetImporter& importer = *instance_of<SennetImporter>(object);
    importer.lift_limits();
    const Variant names = options.call("keys");
    for (int64_t i = 0; i < names.size(); ++i) object.call("set", {names[i], options[names[i]]});
    const Variant model = importer.import_file(source);
    if (!model.object()) return importer.error();
    return Variant::singleton("ResourceSaver").call("save", {model, target + "." + kBakedExtension});
  }
};

std::optional<Variant> import_plugin;

void add_import_plugin(const Variant& editor_plugin) {
  import_plugin = create_object(SennetImportPlugin::kName);
  editor_plugin.call("add_import_plugin", {*import_plugin});
}

/// The editor rebuilds its help on a thread after it has found a new extension, and Godot 4.6 crashes if it quits
/// meanwhile, as `godot --import` does. Adding a script's page waits for that thread.
void add_help_of_policy() {
  const Variant loader = Variant::singleton("ResourceLoader");
  if (!loader.call("exists", {kPolicyScript}).as<bool>()) return;
  const Variant script_editor = Variant::singleton("EditorInterface").call("get_script_editor");
  script_editor.call("update_docs_from_script", {loader.call("load", {kPolicyScript})});
}

class SennetEditorPlugin : public Instance {
 public:
  static constexpr const char* kName = "SennetEditorPlugin";

  static void register_class() {
    Class<SennetEditorPlugin> plugin("EditorPlugin", Audience::editor);
    plugin.overrides("_enter_tree", &SennetEditorPlugin::enter, kVoid);
    plugin.overrides("_exit_tree", &SennetEditorPlugin::leave, kVoid);
  }

 private:
  void enter() {
    const bool is_new_to_project = import_plugin.has_value();
    if (is_new_to_project) {
      add_help_of_policy();
    } else {
      add_import_plugin(self());
    }
  }

  void leave() {
    self().call("remove_import_plugin", {*import_plugin});
    import_plugin.reset();
  }
};

}  // namespace

void add_to_editor() {
  SennetImportPlugin::register_class();
  SennetEditorPlugin::register_class();
  editor_function<GDExtensionInterfaceEditorAddPlugin>("editor_add_plugin")(Name(SennetEditorPlugin::kName).get());
  // In a new project or a fresh clone, the editor finds the extension while it runs, and adds its plug-in only after
  // the scan that should import the models.
  const Variant godot = Variant::singleton("Engine");
  if (godot.call("is_editor_hint").as<bool>() && godot.call("get_main_loop").object()) {
    const Variant stand_in = Variant::singleton("ClassDB").call("instantiate", {"EditorPlugin"});
    add_import_plugin(stand_in);
    stand_in.call("free");
  }
  const auto add_help = editor_function<void (*)(const char*)>("editor_help_load_xml_from_utf8_chars");
  for (const char* page : kHelpPages) add_help(page);
}

void remove_from_editor() {
  editor_function<GDExtensionInterfaceEditorRemovePlugin>("editor_remove_plugin")(
      Name(SennetEditorPlugin::kName).get());
  import_plugin.reset();
  remove_classes(Audience::editor);
}

}  // namespace sennet::godot
