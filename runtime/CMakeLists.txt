set(lower_layers ${PROJECT_SOURCE_DIR}/kernels/include ${PROJECT_SOURCE_DIR}/platform/include)
# These are plain loops over many types, which the compiler vectorizes.
set_source_files_properties(core/convert.cpp PROPERTIES COMPILE_OPTIONS
                            "$<$<CXX_COMPILER_ID:GNU>:-ftree-vectorize;-fno-trapping-math;--param=vect-epilogues-nomask=0>")

# The folders that define nothing of the API.
file(GLOB_RECURSE inner_sources CONFIGURE_DEPENDS layers/*.cpp evaluate/*.cpp)
add_library(sennet_runtime_inner OBJECT ${inner_sources})
# The same, for what runs only when a model is loaded or planned.
file(GLOB_RECURSE setup_sources CONFIGURE_DEPENDS plan/*.cpp asset/validate*.cpp asset/foreign_file.cpp)
add_library(sennet_runtime_setup OBJECT ${setup_sources})
set(inner_parts sennet_runtime_inner sennet_runtime_setup)
foreach(part IN LISTS inner_parts)
  target_include_directories(${part} PRIVATE . include)
  sennet_library_flags(${part})
endforeach()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources ${inner_sources} ${setup_sources})
list(TRANSFORM SENNET_KERNEL_NAMESPACES PREPEND sennet_kernels_ OUTPUT_VARIABLE kernel_sets)
sennet_add_library(runtime SOURCES ${sources} PARTS ${inner_parts} sennet_platform sennet_kernels ${kernel_sets})

# A game may define the table of parts itself, so the library's must be alone in its archive member.
set(all_parts ${CMAKE_CURRENT_SOURCE_DIR}/parts/all_parts.cpp)
foreach(target IN LISTS libraries inner_parts)
  target_include_directories(${target} PRIVATE ${lower_layers})
  target_compile_definitions(${target} PRIVATE SENNET_VERSION="${PROJECT_VERSION}")
  sennet_optimize(${target} -O2)
  sennet_compile_quickly(${target} HEADERS ${SENNET_STANDARD_HEADERS} APART ${all_parts})
endforeach()
# Games count kilobytes, so what runs once for a model is compiled for size.
if(NOT MSVC)
  set(optimized $<NOT:$<CONFIG:Debug>>)
  sennet_optimize(sennet_runtime_setup -Os)
  file(GLOB wrappers c_api/*.cpp)
  set_source_files_properties(asset/asset.cpp asset/model.cpp core/memory.cpp core/message.cpp layers/layer.cpp
                              layers/needs.cpp worker/worker_create.cpp worker/carried_saving.cpp
                              worker/growing_state.cpp ${wrappers}
                              PROPERTIES COMPILE_OPTIONS $<${optimized}:-Os>)
  foreach(target IN LISTS libraries inner_parts) # The kernels, where the time goes, stay aligned.
    target_compile_options(${target} PRIVATE
                           "$<$<CXX_COMPILER_ID:GNU>:-fno-align-functions;-fno-align-jumps;-fno-inline-functions>")
  endforeach()
endif()
# A walk along frame pointers, or with debug information, still finds these functions on a stack. Kernels call nothing of
# the host's, so no exception passes them.
if(NOT WIN32 AND NOT APPLE)
  option(SENNET_UNWIND_TABLES "On Linux and Android, keep all of the runtime's unwind tables in optimized builds" OFF)
  set(without_tables ${kernel_sets} sennet_kernels)
  if(neon IN_LIST SENNET_KERNEL_SETS)
    list(APPEND without_tables ${libraries} ${inner_parts})
  endif()
  if(NOT SENNET_UNWIND_TABLES AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    foreach(target IN LISTS without_tables)
      target_compile_options(${target} PRIVATE "$<${optimized}:-fno-asynchronous-unwind-tables;-fno-unwind-tables>")
    endforeach()
  endif()
endif()
if(SENNET_USES_PTHREADS)
  find_package(Threads REQUIRED)
  foreach(library IN LISTS libraries)
    target_link_libraries(${library} PRIVATE Threads::Threads)
  endforeach()
endif()

# What the importer may include: it bakes with the layers and writes assets, and runs a model only through the API.
add_library(sennet_runtime_headers INTERFACE)
target_include_directories(sennet_runtime_headers INTERFACE include ${lower_layers})
sennet_include_folders(sennet_runtime_headers core layers evaluate asset)

# All private headers, for the tool and the tests.
add_library(sennet_runtime_internal INTERFACE)
target_include_directories(sennet_runtime_internal INTERFACE . ${lower_layers})
target_link_libraries(sennet_runtime_internal INTERFACE sennet_runtime)
