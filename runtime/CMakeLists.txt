set(lower_layers ${PROJECT_SOURCE_DIR}/kernels/include ${PROJECT_SOURCE_DIR}/platform/include)
# These are plain loops over many types, which the compiler vectorizes.
set_source_files_properties(core/convert.cpp layers/integer.cpp PROPERTIES COMPILE_OPTIONS
                            "$<$<CXX_COMPILER_ID:GNU>:-ftree-vectorize;-fno-trapping-math>")

# The folders that define nothing of the API.
file(GLOB_RECURSE inner_sources CONFIGURE_DEPENDS layers/*.cpp evaluate/*.cpp plan/*.cpp)
add_library(sennet_runtime_inner OBJECT ${inner_sources})
target_include_directories(sennet_runtime_inner PRIVATE . include)
sennet_library_flags(sennet_runtime_inner)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources ${inner_sources})
list(TRANSFORM SENNET_KERNEL_SETS PREPEND sennet_kernels_ OUTPUT_VARIABLE kernel_sets)
sennet_add_library(runtime SOURCES ${sources} PARTS sennet_runtime_inner sennet_platform sennet_kernels ${kernel_sets})

foreach(target IN LISTS libraries ITEMS sennet_runtime_inner)
  target_include_directories(${target} PRIVATE ${lower_layers})
  target_compile_definitions(${target} PRIVATE SENNET_VERSION="${PROJECT_VERSION}")
  sennet_optimize(${target} -O2)
  sennet_compile_quickly(${target} HEADERS ${SENNET_STANDARD_HEADERS})
endforeach()
if(SENNET_USES_PTHREADS)
  find_package(Threads REQUIRED)
  foreach(library IN LISTS libraries)
    target_link_libraries(${library} PRIVATE Threads::Threads)
  endforeach()
endif()

# What the importer may include: it bakes with the layers and writes assets, but neither plans nor runs a model.
add_library(sennet_runtime_headers INTERFACE)
target_include_directories(sennet_runtime_headers INTERFACE include ${lower_layers})
sennet_include_folders(sennet_runtime_headers core layers evaluate asset)

# All private headers, for the tool and the tests.
add_library(sennet_runtime_internal INTERFACE)
target_include_directories(sennet_runtime_internal INTERFACE . ${lower_layers})
target_link_libraries(sennet_runtime_internal INTERFACE sennet_runtime)
