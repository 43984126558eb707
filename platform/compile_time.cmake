# Most of a build's time goes to reading the same third-party headers again and again. A unity build reads them once
# for each folder, and suits builds from scratch. Otherwise they are precompiled, which suits editing.

set(SENNET_STANDARD_HEADERS <algorithm> <array> <chrono> <cmath> <cstring> <memory> <numeric> <optional> <span> <string_view>)
set(SENNET_CONTAINER_HEADERS ${SENNET_STANDARD_HEADERS} <deque> <functional> <map> <set> <string> <unordered_map> <vector>)

# Sets RESULT to the names that a source declares in its unnamed namespaces. clang-format starts such declarations in
# the first column.
function(sennet_local_names source result)
  file(READ ${source} text)
  string(FIND "${text}" "\nnamespace {\n" first)
  string(FIND "${text}" "\n}  // namespace\n" last REVERSE)
  set(names "")
  if(first GREATER_EQUAL 0 AND last GREATER first)
    math(EXPR length "${last} - ${first}")
    string(SUBSTRING "${text}" ${first} ${length} text)
    string(REGEX REPLACE "[;[]" "=" text "${text}") # A CMake list cannot hold these.
    string(REGEX REPLACE "\nnamespace {|\ntemplate <[^\n]*|//[^\n]*" "" text "${text}")
    string(REGEX MATCHALL "\n(struct|class|enum class|enum|using) [A-Za-z0-9_]+" types "${text}")
    string(REGEX MATCHALL "\n[a-zA-Z][^\n({=]* [a-z_k][A-Za-z0-9_]* ?[({=]" others "${text}")
    foreach(declaration IN LISTS types others)
      string(REGEX MATCH "([A-Za-z0-9_]+) ?[({=]?$" declaration "${declaration}")
      list(APPEND names ${CMAKE_MATCH_1})
    endforeach()
    string(REGEX MATCHALL "\nenum [A-Z:][^}]*" enumerations "${text}")
    string(REGEX MATCHALL "k[A-Z][A-Za-z0-9]*" enumerators "${enumerations}")
    list(APPEND names ${enumerators})
    list(REMOVE_ITEM names uint8_t int64_t Eigen kernels kOperators)
    list(REMOVE_DUPLICATES names)
  endif()
  set(${result} ${names} PARENT_SCOPE)
endfunction()

# sennet_compile_quickly(TARGET HEADERS header... [APART source...])
# HEADERS are those that most sources include. Sources that stay APART are never joined with others. Nor are two that
# declare the same local name when CMake runs, so names need not be unique in a folder.
function(sennet_compile_quickly target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "HEADERS;APART")
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${SENNET_UNITY_BUILD} UNITY_BUILD_MODE GROUP)
  list(LENGTH arg_APART apart)
  if(NOT SENNET_UNITY_BUILD OR apart GREATER 4)
    target_precompile_headers(${target} PRIVATE ${arg_HEADERS})
  endif()
  get_target_property(sources ${target} SOURCES)
  list(REMOVE_ITEM sources ${arg_APART})
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME folder)
    sennet_local_names(${source} names)
    foreach(number RANGE 1 999) # The first group of this folder that has none of the names.
      set(group ${folder}_${number})
      set(unused ${names})
      list(REMOVE_ITEM unused "" ${names_in_${group}})
      if("${unused}" STREQUAL "${names}")
        break()
      endif()
    endforeach()
    list(APPEND names_in_${group} ${names})
    # Clang's analyzer looks into included sources only from a file that is named so.
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP UnifiedSource_${group})
  endforeach()
endfunction()
