file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(TRANSFORM SENNET_KERNEL_SETS PREPEND sennet_kernels_ OUTPUT_VARIABLE kernel_sets)
sennet_add_library(runtime SOURCES ${sources} PARTS sennet_platform sennet_kernels ${kernel_sets})
set(lower_layers ${PROJECT_SOURCE_DIR}/kernels/include ${PROJECT_SOURCE_DIR}/platform/include)
target_include_directories(sennet_runtime PRIVATE ${lower_layers})
if(SENNET_USES_PTHREADS)
  find_package(Threads REQUIRED)
  target_link_libraries(sennet_runtime PRIVATE Threads::Threads)
  if(SENNET_HAS_SHARED)
    target_link_libraries(sennet_runtime_shared PRIVATE Threads::Threads)
  endif()
endif()
sennet_optimize(sennet_runtime -O2)
target_compile_definitions(sennet_runtime PRIVATE SENNET_VERSION="${PROJECT_VERSION}")
# These are plain loops over many types, which the compiler vectorizes.
set_source_files_properties(core/convert.cpp layers/integer.cpp PROPERTIES COMPILE_OPTIONS
                            "$<$<CXX_COMPILER_ID:GNU>:-ftree-vectorize;-fno-trapping-math>")
sennet_compile_quickly(sennet_runtime HEADERS ${SENNET_STANDARD_HEADERS})

# What the importer may include: it bakes with the layers and writes assets, but neither plans nor runs a model.
add_library(sennet_runtime_headers INTERFACE)
target_include_directories(sennet_runtime_headers INTERFACE include ${lower_layers})
sennet_include_folders(sennet_runtime_headers core layers evaluate asset)

# All private headers, for the tool and the tests.
add_library(sennet_runtime_internal INTERFACE)
target_include_directories(sennet_runtime_internal INTERFACE . ${lower_layers})
target_link_libraries(sennet_runtime_internal INTERFACE sennet_runtime)
