# The Godot add-on, built against an installed Sennet. It ends up in addons/sennet of the build folder.
cmake_minimum_required(VERSION 3.21)
project(sennet_godot LANGUAGES CXX)

option(SENNET_WERROR "Treat compiler warnings as errors" OFF)
option(SENNET_UNITY_BUILD "Compile each folder as one file, which is faster from scratch" ON)
find_program(GODOT NAMES godot godot4 REQUIRED DOC "The editor of Godot 4.6 or later")
find_package(sennet 0.1 REQUIRED)
include(../compiler.cmake)
include(../compile_time.cmake)

set(addon ${PROJECT_BINARY_DIR}/addons/sennet)
set(generated ${PROJECT_BINARY_DIR}/generated)

file(MAKE_DIRECTORY ${addon} ${generated})
if(${GODOT} IS_NEWER_THAN ${generated}/gdextension_interface.h)
  execute_process(COMMAND ${GODOT} --headless --dump-gdextension-interface WORKING_DIRECTORY ${generated}
                  OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
endif()

file(GLOB pages CONFIGURE_DEPENDS help/*.xml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})
foreach(page IN LISTS pages)
  file(READ ${page} text)
  string(APPEND page_strings "R\"xml(${text})xml\",\n")
endforeach()
file(CONFIGURE OUTPUT ${generated}/help_pages.h
     CONTENT "constexpr const char* kHelpPages[] = {\n@page_strings@};\n" @ONLY)

# The system and the architecture, as sennet.gdextension names them.
string(TOLOWER "${CMAKE_SYSTEM_NAME}.${CMAKE_SYSTEM_PROCESSOR}" target)
string(REGEX REPLACE "^darwin.*" macos target ${target})
string(REPLACE amd64 x86_64 target ${target})
string(REPLACE aarch64 arm64 target ${target})

function(sennet_godot_flags name)
  sennet_library_flags(${name})
  target_include_directories(${name} PRIVATE .)
  target_include_directories(${name} SYSTEM PRIVATE ${generated})
endfunction()

add_library(common OBJECT glue/classes.cpp glue/engine.cpp glue/variant.cpp source/builder.cpp source/entry.cpp
                          source/errors.cpp source/files.cpp source/images.cpp source/importer.cpp source/jobs.cpp
                          source/model.cpp source/tensors.cpp source/worker.cpp source/worker_tensors.cpp)
sennet_godot_flags(common)
target_link_libraries(common PRIVATE sennet::runtime)
target_compile_definitions(common PRIVATE
  "SENNET_GODOT_EXPORT=$<IF:$<BOOL:${WIN32}>,__declspec(dllexport),__attribute__((visibility(\"default\")))>")
sennet_compile_quickly(common HEADERS <functional> <string> <vector>)

# sennet_godot_library(NAME SOURCE...)
function(sennet_godot_library name)
  add_library(${name} MODULE ${ARGN} $<TARGET_OBJECTS:common>)
  sennet_godot_flags(${name})
  # The generator expression keeps Visual Studio and Xcode from adding a folder for the configuration.
  set_target_properties(${name} PROPERTIES OUTPUT_NAME ${name}.${target} PREFIX lib
                                           SUFFIX ${CMAKE_SHARED_LIBRARY_SUFFIX}
                                           LIBRARY_OUTPUT_DIRECTORY $<1:${addon}/bin>)
  if(APPLE)
    target_link_options(${name} PRIVATE LINKER:-dead_strip)
  elseif(MINGW)
    target_link_options(${name} PRIVATE -static LINKER:--gc-sections $<$<CONFIG:Release>:-s>)
  elseif(NOT MSVC) # A player's machine may have an older C++ library.
    target_link_options(${name} PRIVATE -static-libstdc++ -static-libgcc $<$<CONFIG:Release>:-s>
                        LINKER:--gc-sections,--no-undefined,--version-script=${PROJECT_SOURCE_DIR}/exports.map)
  endif()
endfunction()

sennet_godot_library(sennet_runtime source/without_importer.cpp)
target_link_libraries(sennet_runtime PRIVATE sennet::runtime)
if(TARGET sennet::importer) # A package for a platform that only plays games may lack it.
  sennet_godot_library(sennet_importer source/editor.cpp source/onnx.cpp source/replay.cpp)
  target_link_libraries(sennet_importer PRIVATE sennet::importer sennet::runtime)
endif()

file(GLOB addon_files CONFIGURE_DEPENDS addon/*)
find_file(SENNET_NOTICES THIRD-PARTY-NOTICES.txt PATHS ${sennet_DIR}/../../.. ${sennet_DIR}/../../../..
          PATH_SUFFIXES share/doc/sennet NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH REQUIRED)
foreach(file IN LISTS addon_files SENNET_NOTICES)
  configure_file(${file} ${addon}/ COPYONLY)
endforeach()
