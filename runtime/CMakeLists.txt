file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(sennet_runtime STATIC ${sources})
add_library(sennet::runtime ALIAS sennet_runtime)
target_include_directories(sennet_runtime PUBLIC include PRIVATE .)
target_compile_features(sennet_runtime PUBLIC cxx_std_20)
target_compile_definitions(sennet_runtime PRIVATE SENNET_VERSION="${PROJECT_VERSION}")
target_link_libraries(sennet_runtime PRIVATE sennet_kernels sennet_platform)
sennet_library_flags(sennet_runtime)
# These are plain loops over many types, which the compiler vectorizes.
set_source_files_properties(core/convert.cpp layers/integer.cpp PROPERTIES COMPILE_OPTIONS
                            "$<$<CXX_COMPILER_ID:GNU>:-ftree-vectorize;-fno-trapping-math>")

# The private headers, for the importer and the tests.
add_library(sennet_runtime_internal INTERFACE)
target_include_directories(sennet_runtime_internal INTERFACE .)
target_link_libraries(sennet_runtime_internal INTERFACE sennet_runtime sennet_kernels sennet_platform)
