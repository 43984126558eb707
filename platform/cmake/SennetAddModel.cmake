# sennet_add_model(TARGET MODEL.onnx [EMBED] [NAME name] [DESTINATION folder] [OPTIONS flag...])
#
# Bakes NAME.sennet before TARGET is built, and again whenever the model, a weight file, a tensor file in OPTIONS or the
# tool changes.
#
#   NAME         By default the model's file name, without its extension.
#   DESTINATION  The asset's folder. It is relative to the current binary folder, which is the default.
#   OPTIONS      Flags of `sennet import`. Paths in them, like the model's, are relative to the current source folder.
#   EMBED        Also links the asset into TARGET, aligned for Model::borrow. "NAME_asset.h" declares NAME_asset and
#                NAME_asset_size for C and C++, with _ for each character that an identifier cannot hold.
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

function(sennet_add_model target model)
  cmake_parse_arguments(PARSE_ARGV 2 arg EMBED "NAME;DESTINATION" OPTIONS)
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
      # The source is both C and C++, and the host may have enabled only one of them.
      if(CMAKE_C_COMPILER_LOADED)
        set(source "${generated}/${symbol}.c")
      else()
        set(source "${generated}/${symbol}.cpp")
      endif()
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
    target_sources(${target} PRIVATE "${source}")
    target_include_directories(${target} PRIVATE "${generated}")
    set_source_files_properties("${source}" TARGET_DIRECTORY ${target} PROPERTIES
                                GENERATED ON SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)
  endif()
endfunction()

cmake_policy(POP)
