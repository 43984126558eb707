find_package(Eigen3 REQUIRED NO_MODULE)

file(GLOB sources CONFIGURE_DEPENDS *.cpp c_api/*.cpp emit/*.cpp graph/*.cpp legalize/*.cpp onnx/*.cpp passes/*.cpp)
add_library(sennet_importer STATIC ${sources})
add_library(sennet::importer ALIAS sennet_importer)
target_include_directories(sennet_importer PUBLIC include PRIVATE .)
target_link_libraries(sennet_importer PUBLIC sennet_runtime PRIVATE sennet_runtime_internal sennet_proto Eigen3::Eigen)
# Vectorized sums would differ between CPUs, and so would the asset.
target_compile_definitions(sennet_importer PRIVATE EIGEN_DONT_VECTORIZE EIGEN_NO_IO)
sennet_library_flags(sennet_importer)
if(NOT MSVC)
  # The heavy loops are the runtime's. The rest ships in games, and is better small.
  target_compile_options(sennet_importer PRIVATE $<$<NOT:$<CONFIG:Debug>>:-Os>)
  # At -Os, GCC takes every std::optional for uninitialized.
  target_compile_options(sennet_importer PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
endif()

# The private headers, for the tool and the tests.
add_library(sennet_importer_internal INTERFACE)
target_include_directories(sennet_importer_internal INTERFACE .)
target_link_libraries(sennet_importer_internal INTERFACE sennet_importer)
