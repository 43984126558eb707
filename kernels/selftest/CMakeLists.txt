file(GLOB checks CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM checks ${CMAKE_CURRENT_SOURCE_DIR}/selftest.cpp)
add_library(sennet_selftest_checks OBJECT ${checks})
target_include_directories(sennet_selftest_checks PRIVATE . include)
sennet_library_flags(sennet_selftest_checks)

sennet_add_library(selftest SOURCES selftest.cpp PARTS sennet_selftest_checks)
foreach(target IN LISTS libraries ITEMS sennet_selftest_checks)
  # The runtime's shared library exports only the API, so the shared self-test has a hidden copy of the same kernels.
  target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:sennet_runtime_internal>)
  sennet_optimize(${target} -Os)
endforeach()
sennet_compile_quickly(sennet_selftest_checks HEADERS ${SENNET_STANDARD_HEADERS})
target_link_libraries(sennet_selftest PUBLIC sennet_runtime)
if(SENNET_HAS_SHARED)
  target_link_libraries(sennet_selftest_shared INTERFACE sennet_runtime_shared)
endif()

# The private headers, for the tests.
add_library(sennet_selftest_internal INTERFACE)
target_include_directories(sennet_selftest_internal INTERFACE .)
target_link_libraries(sennet_selftest_internal INTERFACE sennet_selftest sennet_runtime_internal)
