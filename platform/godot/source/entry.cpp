// The one function that the library exports.
#include "source/builder.h"
#include "source/editor.h"
#include "source/images.h"
#include "source/importer.h"
#include "source/jobs.h"
#include "source/model.h"
#include "source/worker.h"

namespace sennet::godot {
namespace {

void initialize(void* /*user*/, GDExtensionInitializationLevel level) {
  if (level == GDEXTENSION_INITIALIZATION_EDITOR) add_to_editor();
  if (level != GDEXTENSION_INITIALIZATION_SCENE) return;
  SennetImageOptions::register_class();
  SennetWorker::register_class();
  SennetModel::register_class();
  SennetBuilder::register_class();
  SennetImporter::register_class();
}

void deinitialize(void* /*user*/, GDExtensionInitializationLevel level) {
  if (level == GDEXTENSION_INITIALIZATION_EDITOR) remove_from_editor();
  if (level != GDEXTENSION_INITIALIZATION_SCENE) return;
  finish_jobs();
  remove_classes(Audience::scripts);
}

}  // namespace
}  // namespace sennet::godot

extern "C" SENNET_GODOT_EXPORT GDExtensionBool sennet_godot_start(GDExtensionInterfaceGetProcAddress find_function,
                                                                  GDExtensionClassLibraryPtr library,
                                                                  GDExtensionInitialization* initialization) {
  *initialization = {.minimum_initialization_level = GDEXTENSION_INITIALIZATION_SCENE,
                     .userdata = nullptr,
                     .initialize = sennet::godot::initialize,
                     .deinitialize = sennet::godot::deinitialize};
  return sennet::godot::connect_to_engine(find_function, library);
}
