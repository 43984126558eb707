// What the extension adds to the editor: the import plug-in and the help.
#pragma once

namespace sennet::godot {

/// In editor.cpp, or in without_importer.cpp for the small library.
void add_to_editor();
void remove_from_editor();

}  // namespace sennet::godot
