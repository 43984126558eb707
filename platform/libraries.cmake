# The libraries that users link. Each is a static archive, which the tool and the tests use, and may also be a shared
# library. Most objects serve both. Those that define the API are compiled twice, so that only the shared library
# exports it: a plug-in that links the archive exports nothing of Sennet's.

if(BUILD_SHARED_LIBS)
  set(SENNET_HAS_SHARED ON)
elseif(SENNET_INSTALL AND PROJECT_IS_TOP_LEVEL AND SENNET_USE_SYSTEM AND NOT EMSCRIPTEN AND NOT IOS)
  set(SENNET_HAS_SHARED ON) # A package holds both kinds.
elseif(SENNET_BUILD_TESTS AND CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT CMAKE_CROSSCOMPILING
       AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  set(SENNET_HAS_SHARED ON)
endif()

function(sennet_shared_library_flags shared name)
  target_compile_definitions(${shared} PRIVATE SENNET_BUILDING_SHARED)
  set_target_properties(${shared} PROPERTIES OUTPUT_NAME ${name} DEFINE_SYMBOL "" VERSION ${PROJECT_VERSION}
                                             SOVERSION ${PROJECT_VERSION_MAJOR} DLL_NAME_WITH_SOVERSION OFF)
  if(WIN32)
    set_target_properties(${shared} PROPERTIES PREFIX "")
    if(NOT BUILD_SHARED_LIBS) # The static library has the plain name.
      set_target_properties(${shared} PROPERTIES ARCHIVE_OUTPUT_NAME ${name}_dll)
    endif()
  elseif(APPLE)
    target_link_options(${shared} PRIVATE LINKER:-dead_strip)
  else()
    target_compile_options(${shared} PRIVATE -fno-semantic-interposition)
    target_link_options(${shared} PRIVATE LINKER:--gc-sections,-Bsymbolic-functions,--exclude-libs,ALL
                                          LINKER:--version-script=${PROJECT_SOURCE_DIR}/platform/exports.map)
  endif()
  if(ANDROID) # Phones with pages of 16 KB refuse a library that is aligned to less.
    target_link_options(${shared} PRIVATE LINKER:-z,max-page-size=16384)
  endif()
endfunction()

# sennet_add_library(NAME SOURCES source... PARTS object_library...)
# Makes sennet_NAME and perhaps sennet_NAME_shared, and lists them in `libraries`. sennet::NAME is the one that
# BUILD_SHARED_LIBS chooses. SOURCES must hold all definitions of the API, and PARTS none.
function(sennet_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PARTS")
  set(static sennet_${name})
  set(shared sennet_${name}_shared)
  add_library(${static} STATIC ${arg_SOURCES})
  set(libraries ${static})
  if(SENNET_HAS_SHARED)
    add_library(${shared} SHARED ${arg_SOURCES})
    sennet_shared_library_flags(${shared} ${static})
    set_target_properties(${shared} PROPERTIES EXPORT_COMPILE_COMMANDS OFF) # Linters need each source once.
    list(APPEND libraries ${shared})
  endif()

  foreach(library IN LISTS libraries)
    target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> PRIVATE .)
    target_compile_features(${library} PUBLIC cxx_std_20)
    sennet_library_flags(${library})
    foreach(part IN LISTS arg_PARTS)
      target_sources(${library} PRIVATE $<TARGET_OBJECTS:${part}>)
    endforeach()
  endforeach()

  if(BUILD_SHARED_LIBS)
    set_target_properties(${static} PROPERTIES OUTPUT_NAME ${static}_static)
    add_library(sennet::${name} ALIAS ${shared})
  else()
    add_library(sennet::${name} ALIAS ${static})
  endif()
  set(libraries ${libraries} PARENT_SCOPE)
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
