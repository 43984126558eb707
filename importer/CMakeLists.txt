find_package(Eigen3 REQUIRED NO_MODULE)

file(GLOB sources CONFIGURE_DEPENDS *.cpp c_api/*.cpp emit/*.cpp graph/*.cpp legalize/*.cpp onnx/*.cpp passes/*.cpp)
sennet_add_library(importer SOURCES ${sources} PARTS sennet_proto_objects)
target_link_libraries(sennet_importer PUBLIC sennet_runtime PRIVATE protobuf::libprotobuf-lite
                      $<BUILD_INTERFACE:sennet_runtime_internal> $<BUILD_INTERFACE:sennet_proto> $<BUILD_INTERFACE:Eigen3::Eigen>)
if(SENNET_HAS_SHARED)
  # The runtime's library exports only the API, so this one bakes with a hidden copy of the layers.
  target_link_libraries(sennet_importer_shared PRIVATE sennet_runtime protobuf::libprotobuf-lite
                                               INTERFACE sennet_runtime_shared)
endif()
# Vectorized sums would differ between CPUs, and so would the asset. In a namespace of its own, Eigen's code cannot be
# exchanged for a host's.
target_compile_definitions(sennet_importer PRIVATE EIGEN_DONT_VECTORIZE EIGEN_NO_IO Eigen=SennetEigen)
# The heavy loops are the runtime's. The rest ships in games, and is better small.
sennet_optimize(sennet_importer -Os)
# At -Os, GCC takes every std::optional for uninitialized.
target_compile_options(sennet_importer PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
sennet_compile_quickly(sennet_importer HEADERS ${SENNET_CONTAINER_HEADERS})
# Each family of legalizers has a table of this name.
set_target_properties(sennet_importer PROPERTIES UNITY_BUILD_UNIQUE_ID kOperators)

# The private headers, for the tool and the tests.
add_library(sennet_importer_internal INTERFACE)
target_include_directories(sennet_importer_internal INTERFACE .)
target_link_libraries(sennet_importer_internal INTERFACE sennet_importer)
