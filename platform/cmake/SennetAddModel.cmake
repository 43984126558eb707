# sennet_add_model(TARGET MODEL.onnx [EMBED] [ONLY_NEEDED_LAYERS] [NAME name] [DESTINATION folder] [OPTIONS flag...])
#
# Bakes NAME.sennet before TARGET is built, and again whenever the model, a weight file, a tensor file in OPTIONS or the
# tool changes.
#
#   NAME         By default the model's file name, without its extension.
#   DESTINATION  The asset's folder. It is relative to the current binary folder, which is the default.
#   OPTIONS      Flags of `sennet import`. Paths in them, like the model's, are relative to the current source folder.
#   EMBED        Also links the asset into TARGET, aligned for Model::borrow. "NAME_asset.h" declares NAME_asset and
#                NAME_asset_size for C and C++, with _ for each character that an identifier cannot hold.
#   ONLY_NEEDED_LAYERS
#                TARGET links only the layers and kernels that its models need, and refuses an asset that needs others.
#                All of its models count, from any folder, and whether or not they repeat this word.
#
# Several targets may add one model with the same arguments, and it is baked once.

include_guard(GLOBAL)
cmake_policy(PUSH)
cmake_policy(VERSION 3.21)

set(SENNET_HOST_TOOL "" CACHE FILEPATH "The sennet command that bakes models, where this build's own cannot run")

# Sets `command` to what starts the tool on this machine, and `tool` to the file or target that it is.
function(_sennet_find_tool)
  set(emulator "")
  if(SENNET_HOST_TOOL)
    set(tool "${SENNET_HOST_TOOL}")
  elseif(TARGET sennet::tool AND (NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR))
    set(tool "$<TARGET_FILE:sennet::tool>")
    if(CMAKE_CROSSCOMPILING)
      set(emulator ${CMAKE_CROSSCOMPILING_EMULATOR})
    endif()
  else()
    # Only the PATH: the prefixes of a cross build hold programs for the other machine.
    find_program(_sennet_on_path sennet PATHS ENV PATH NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH NO_CACHE)
    if(NOT _sennet_on_path)
      message(FATAL_ERROR "sennet_add_model needs a sennet command that runs on this machine. Put one on the PATH, or "
                          "set SENNET_HOST_TOOL to it. A native build can also make its own: set SENNET_BUILD_TOOL to "
                          "ON before add_subdirectory or FetchContent.")
    endif()
    set(tool "${_sennet_on_path}")
  endif()
  set(tool "${tool}" PARENT_SCOPE)
  set(command ${emulator} "${tool}" PARENT_SCOPE)
endfunction()

# Sets `source` to STEM with an extension. What the tool writes is both C and C++, and the host may have enabled only one.
function(_sennet_name_source stem)
  if(CMAKE_C_COMPILER_LOADED)
    set(source "${stem}.c" PARENT_SCOPE)
  else()
    set(source "${stem}.cpp" PARENT_SCOPE)
  endif()
endfunction()

function(_sennet_add_source target source)
  target_sources(${target} PRIVATE "${source}")
  set_source_files_properties("${source}" TARGET_DIRECTORY ${target} PROPERTIES
                              GENERATED ON SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

function(_sennet_refuse_shared_runtime target)
  get_target_property(libraries ${target} LINK_LIBRARIES)
  foreach(library IN LISTS libraries)
    if(library MATCHES "^sennet(::|_)(runtime|importer|selftest)" AND TARGET "${library}")
      get_target_property(type ${library} TYPE)
      if(type STREQUAL "SHARED_LIBRARY")
        message(FATAL_ERROR "sennet_add_model: ONLY_NEEDED_LAYERS needs the static runtime, and '${target}' links the "
                            "shared library ${library}, which always holds every layer.")
      endif()
    endif()
  endforeach()
endfunction()

# Gives the target a table of parts, made from all the assets that it has once every folder has been read.
function(_sennet_link_only_needed_parts target)
  get_target_property(type ${target} TYPE)
  if(NOT type MATCHES "^(EXECUTABLE|SHARED_LIBRARY|MODULE_LIBRARY)$")
    message(FATAL_ERROR "sennet_add_model: ONLY_NEEDED_LAYERS acts when a target is linked, and '${target}' never is. "
                        "Add the models to the program or shared library that uses it.")
  endif()
  cmake_language(EVAL CODE
    "cmake_language(DEFER DIRECTORY [[${CMAKE_SOURCE_DIR}]] CALL _sennet_refuse_shared_runtime [[${target}]])")

  set(generated "${CMAKE_BINARY_DIR}/CMakeFiles/sennet_parts_of_${target}")
  _sennet_name_source("${generated}/sennet_parts")
  set(assets "$<TARGET_PROPERTY:${target},SENNET_ASSETS>")
  # Make does not notice a changed command, but this file changes with the list.
  file(GENERATE OUTPUT "${generated}/assets.txt" CONTENT "${assets}")
  add_custom_command(
    OUTPUT "${source}"
    COMMAND ${command} parts "${assets}" -o "${source}"
    DEPENDS "${assets}" "${generated}/assets.txt" "${tool}"
    COMMENT "Listing the layers that ${target} needs"
    COMMAND_EXPAND_LISTS VERBATIM)
  add_custom_target(sennet_parts_of_${target} DEPENDS "${source}")
  add_dependencies(${target} sennet_parts_of_${target})
  _sennet_add_source(${target} "${source}")

  if(MSVC) # Debug builds link incrementally, which this would end.
    target_link_options(${target} PRIVATE $<$<NOT:$<CONFIG:Debug>>:LINKER:/OPT:REF>)
  elseif(APPLE)
    target_link_options(${target} PRIVATE LINKER:-dead_strip)
  else()
    target_link_options(${target} PRIVATE LINKER:--gc-sections)
  endif()
endfunction()

function(sennet_add_model target model)
  cmake_parse_arguments(PARSE_ARGV 2 arg "EMBED;ONLY_NEEDED_LAYERS" "NAME;DESTINATION" OPTIONS)
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "sennet_add_model: unexpected '${arg_UNPARSED_ARGUMENTS}'. Flags go after OPTIONS.")
  elseif(NOT TARGET ${target})
    message(FATAL_ERROR "sennet_add_model: there is no target '${target}'")
  endif()
  _sennet_find_tool()

  cmake_path(ABSOLUTE_PATH model NORMALIZE)
  if(NOT DEFINED arg_NAME)
    cmake_path(GET model STEM LAST_ONLY arg_NAME)
  endif()
  cmake_path(APPEND asset "${CMAKE_CURRENT_BINARY_DIR}" ${arg_DESTINATION} "${arg_NAME}.sennet")
  cmake_path(NORMAL_PATH asset)
  cmake_path(GET asset PARENT_PATH destination)

  # One rule for each asset, whichever targets and folders ask for it.
  string(MAKE_C_IDENTIFIER "${arg_NAME}_asset" symbol)
  string(SHA1 place "${asset}")
  string(SUBSTRING ${place} 0 8 place)
  set(rule sennet_${symbol}_${place})
  set(generated "${CMAKE_BINARY_DIR}/CMakeFiles/${rule}")
  set(request "${model};${arg_EMBED};${arg_OPTIONS}")

  if(NOT TARGET ${rule})
    set(source "")
    set(embed_flags "")
    if(arg_EMBED)
      _sennet_name_source("${generated}/${symbol}")
      set(embed_flags --embed "${source}")
      # Written now, so that editors find it and a new model recompiles nothing that includes it.
      file(CONFIGURE OUTPUT "${generated}/${symbol}.h" @ONLY CONTENT [[
/* Written by sennet_add_model. */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif
extern const void* const @symbol@;
extern const size_t @symbol@_size;
#ifdef __cplusplus
}
#endif
]])
    endif()
    add_custom_command(
      OUTPUT "${asset}" ${source}
      COMMAND "${CMAKE_COMMAND}" -E make_directory "${destination}" "${generated}"
      COMMAND ${command} import "${model}" -o "${asset}" --depfile "${generated}/import.d" ${embed_flags} ${arg_OPTIONS}
      DEPENDS "${model}" "${tool}"
      DEPFILE "${generated}/import.d"
      WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
      COMMENT "Baking ${arg_NAME}.sennet"
      VERBATIM)
    add_custom_target(${rule} DEPENDS "${asset}" ${source})
    set_target_properties(${rule} PROPERTIES SENNET_REQUEST "${request}" SENNET_SOURCE "${source}")
  endif()

  get_target_property(first_request ${rule} SENNET_REQUEST)
  if(NOT request STREQUAL first_request)
    message(FATAL_ERROR "sennet_add_model: ${asset} is already made from other arguments. Give one of them a NAME.")
  endif()
  add_dependencies(${target} ${rule})
  if(arg_EMBED)
    get_target_property(source ${rule} SENNET_SOURCE)
    _sennet_add_source(${target} "${source}")
    target_include_directories(${target} PRIVATE "${generated}")
  endif()

  set_property(TARGET ${target} APPEND PROPERTY SENNET_ASSETS "${asset}")
  set_property(TARGET ${target} APPEND PROPERTY SENNET_ASSET_RULES ${rule})
  if(arg_ONLY_NEEDED_LAYERS AND NOT TARGET sennet_parts_of_${target})
    _sennet_link_only_needed_parts(${target})
  endif()
  if(TARGET sennet_parts_of_${target})
    get_target_property(rules ${target} SENNET_ASSET_RULES)
    add_dependencies(sennet_parts_of_${target} ${rules})
  endif()
endfunction()

cmake_policy(POP)
