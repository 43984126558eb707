# The two libraries that users link. Each is a static archive, which the tool and the tests use, and may also be a
# shared library of the same objects.

if(BUILD_SHARED_LIBS OR (SENNET_BUILD_TESTS AND CMAKE_SYSTEM_NAME STREQUAL Linux AND NOT CMAKE_CROSSCOMPILING))
  set(SENNET_HAS_SHARED ON)
endif()

# sennet_add_library(NAME SOURCES source... PARTS object_library...)
# Makes sennet_NAME and sennet_NAME_shared. sennet::NAME is the one that BUILD_SHARED_LIBS chooses.
function(sennet_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PARTS")
  set(static sennet_${name})
  set(shared sennet_${name}_shared)
  add_library(${static} STATIC ${arg_SOURCES})
  target_include_directories(${static} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> PRIVATE .)
  target_compile_features(${static} PUBLIC cxx_std_20)
  sennet_library_flags(${static})
  set(objects $<TARGET_OBJECTS:${static}>)
  foreach(part IN LISTS arg_PARTS)
    target_sources(${static} PRIVATE $<TARGET_OBJECTS:${part}>)
    list(APPEND objects $<TARGET_OBJECTS:${part}>)
  endforeach()

  if(SENNET_HAS_SHARED)
    target_compile_definitions(${static} PRIVATE SENNET_BUILDING_SHARED)
    add_library(${shared} SHARED ${objects})
    add_dependencies(${shared} ${static})
    target_include_directories(${shared} INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
    target_compile_features(${shared} INTERFACE cxx_std_20)
    set_target_properties(${shared} PROPERTIES OUTPUT_NAME ${static} LINKER_LANGUAGE CXX VERSION ${PROJECT_VERSION}
                                               SOVERSION ${PROJECT_VERSION_MAJOR} DLL_NAME_WITH_SOVERSION OFF)
    if(WIN32)
      set_target_properties(${shared} PROPERTIES PREFIX "")
    elseif(NOT APPLE)
      target_compile_options(${static} PRIVATE -fno-semantic-interposition)
      target_link_options(${shared} PRIVATE LINKER:--gc-sections,-Bsymbolic-functions,--exclude-libs,ALL
                                            LINKER:--version-script=${PROJECT_SOURCE_DIR}/platform/exports.map)
    endif()
  endif()

  if(BUILD_SHARED_LIBS)
    set_target_properties(${static} PROPERTIES OUTPUT_NAME ${static}_static)
    add_library(sennet::${name} ALIAS ${shared})
  else()
    add_library(sennet::${name} ALIAS ${static})
  endif()
endfunction()

# sennet_include_folders(TARGET FOLDER...): lets the target include "FOLDER/name.h" from those folders of the current
# directory, and not from their neighbours. An include path can only open a whole directory, so each header gets a
# one-line stand-in in the build tree.
function(sennet_include_folders target)
  get_target_property(type ${target} TYPE)
  set(scope PRIVATE)
  if(type STREQUAL "INTERFACE_LIBRARY")
    set(scope INTERFACE)
  endif()
  foreach(folder IN LISTS ARGN)
    set(root ${CMAKE_CURRENT_BINARY_DIR}/headers_of_${folder})
    file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${folder}/*.h)
    foreach(header IN LISTS headers)
      file(CONFIGURE OUTPUT ${root}/${header} CONTENT "#include \"@CMAKE_CURRENT_SOURCE_DIR@/@header@\"\n" @ONLY)
    endforeach()
    target_include_directories(${target} ${scope} ${root})
  endforeach()
endfunction()
