# What the libraries need, what they export, and how large they are.
function(sennet_check_binary name check)
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${check} ${ARGN} COMMAND_EXPAND_LISTS)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "NM=${CMAKE_NM};STRIP=${CMAKE_STRIP}")
endfunction()

set(libraries runtime)
if(SENNET_BUILD_IMPORTER)
  list(APPEND libraries importer)
endif()
set(archives "")
foreach(name IN LISTS libraries)
  list(APPEND archives $<TARGET_FILE:sennet_${name}>)
  sennet_check_binary(${name}_is_lean lean ${PROJECT_SOURCE_DIR}/${name} $<TARGET_FILE:sennet_${name}>)
  if(NOT SENNET_USE_SYSTEM)
    sennet_check_binary(${name}_needs needs ${CMAKE_CURRENT_SOURCE_DIR}/${name}_needs.txt ${archives})
  endif()
  if(SENNET_HAS_SHARED)
    sennet_check_binary(${name}_exports exports ${PROJECT_SOURCE_DIR}/${name} $<TARGET_FILE:sennet_${name}_shared>)
  endif()
endforeach()

# A plug-in that holds all of the static libraries.
if(SENNET_USE_SYSTEM AND NOT CMAKE_CROSSCOMPILING)
  add_library(sennet_plug_in MODULE empty.cpp)
  target_link_libraries(sennet_plug_in PRIVATE -Wl,--whole-archive ${archives} -Wl,--no-whole-archive)
  list(TRANSFORM libraries PREPEND sennet_ OUTPUT_VARIABLE targets)
  add_dependencies(sennet_plug_in ${targets})
  sennet_check_binary(plug_in_exports_nothing mentions_none "^sennet(_|::)" $<TARGET_FILE:sennet_plug_in>)
endif()
if(TARGET sennet_importer_shared AND SENNET_PROTOBUF_SOURCE)
  sennet_check_binary(importer_hides_protobuf mentions_none google $<TARGET_FILE:sennet_importer_shared>)
endif()

# The kernels that use instructions which some CPUs lack.
set(special_sets ${SENNET_KERNEL_NAMESPACES})
list(FILTER special_sets INCLUDE REGEX "^(sse|avx)|_product$")
foreach(set IN LISTS special_sets)
  sennet_check_binary(kernels_${set}_share_nothing unshared sennet::kernels::${set}::
                      "$<FILTER:$<TARGET_OBJECTS:sennet_kernels_${set}>,INCLUDE,[.]o$>")
endforeach()

add_subdirectory(parts)

# The limits are for the default kernel sets or fewer, as GCC optimizes them.
if(NOT CMAKE_BUILD_TYPE STREQUAL Release OR NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU OR neon_unfused IN_LIST SENNET_KERNEL_SETS)
  return()
endif()

# Each program keeps all of the libraries' code, as if a game called every function, and is linked with no tricks.
function(sennet_add_sized_program name)
  add_executable(sennet_size_of_${name} empty.cpp)
  target_link_libraries(sennet_size_of_${name} PRIVATE -Wl,--whole-archive ${ARGN} -Wl,--no-whole-archive)
endfunction()

sennet_add_sized_program(nothing)
sennet_add_sized_program(runtime $<TARGET_FILE:sennet_runtime>)
target_link_libraries(sennet_size_of_runtime PRIVATE sennet_runtime)
if(neon IN_LIST SENNET_KERNEL_SETS)
  set(most_kilobytes 750)
else()
  set(most_kilobytes 1500)
endif()
sennet_check_binary(runtime_size growth $<TARGET_FILE:sennet_size_of_nothing> $<TARGET_FILE:sennet_size_of_runtime>
                    ${most_kilobytes})

# With pages of 64 KB, padding would hide up to that much growth.
if(TARGET sennet_policy_player AND neon IN_LIST SENNET_KERNEL_SETS AND NOT SENNET_ASSERTIONS STREQUAL ON
   AND NOT SENNET_UNWIND_TABLES)
  add_executable(sennet_size_of_nothing_unpadded empty.cpp)
  foreach(program sennet_size_of_nothing_unpadded sennet_policy_player)
    target_link_options(${program} PRIVATE LINKER:-z,max-page-size=4096)
  endforeach()
  sennet_check_binary(policy_size growth $<TARGET_FILE:sennet_size_of_nothing_unpadded> $<TARGET_FILE:sennet_policy_player> 150)
endif()

find_library(SENNET_PROTOBUF_ARCHIVE libprotobuf-lite.a)
if(SENNET_BUILD_IMPORTER AND (SENNET_PROTOBUF_SOURCE OR (SENNET_PROTOBUF_ARCHIVE AND NOT Protobuf_DIR)))
  sennet_add_sized_program(importer ${archives})
  target_link_libraries(sennet_size_of_importer PRIVATE $<$<NOT:$<BOOL:${SENNET_PROTOBUF_SOURCE}>>:${SENNET_PROTOBUF_ARCHIVE}>
                                                        sennet_runtime)
  add_dependencies(sennet_size_of_importer sennet_importer)
  sennet_check_binary(importer_size growth $<TARGET_FILE:sennet_size_of_runtime> $<TARGET_FILE:sennet_size_of_importer> 1500)
endif()
