# Most of a build's time goes to reading the same third-party headers again and again. A unity build reads them once
# for each folder, and suits builds from scratch. Otherwise they are precompiled, which suits editing.

set(SENNET_STANDARD_HEADERS <algorithm> <array> <chrono> <cmath> <cstring> <memory> <numeric> <optional> <span> <string_view>)
set(SENNET_CONTAINER_HEADERS ${SENNET_STANDARD_HEADERS} <deque> <functional> <map> <set> <string> <unordered_map> <vector>)

# sennet_compile_quickly(TARGET HEADERS header... [APART source...])
# HEADERS are those that most sources include. Sources that stay APART are never joined with others. In the rest, a
# file-local name must be unique within its folder.
function(sennet_compile_quickly target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "HEADERS;APART")
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${SENNET_UNITY_BUILD} UNITY_BUILD_MODE GROUP)
  list(LENGTH arg_APART apart)
  if(NOT SENNET_UNITY_BUILD OR apart GREATER 4)
    target_precompile_headers(${target} PRIVATE ${arg_HEADERS})
  endif()
  get_target_property(sources ${target} SOURCES)
  list(REMOVE_ITEM sources ${arg_APART})
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME folder)
    # Clang's analyzer looks into included sources only from a file that is named so.
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP UnifiedSource_${folder})
  endforeach()
endfunction()
