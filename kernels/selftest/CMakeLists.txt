file(GLOB sources CONFIGURE_DEPENDS *.cpp)
sennet_add_library(selftest SOURCES ${sources})
target_link_libraries(sennet_selftest PUBLIC sennet_runtime PRIVATE $<BUILD_INTERFACE:sennet_runtime_internal>)
if(SENNET_HAS_SHARED)
  # The runtime's library exports only the API, so this one tests a hidden copy of the same objects.
  target_link_libraries(sennet_selftest_shared PRIVATE sennet_runtime INTERFACE sennet_runtime_shared)
endif()
sennet_optimize(sennet_selftest -Os)
sennet_compile_quickly(sennet_selftest HEADERS ${SENNET_STANDARD_HEADERS})

# The private headers, for the tests.
add_library(sennet_selftest_internal INTERFACE)
target_include_directories(sennet_selftest_internal INTERFACE .)
target_link_libraries(sennet_selftest_internal INTERFACE sennet_selftest sennet_runtime_internal)
