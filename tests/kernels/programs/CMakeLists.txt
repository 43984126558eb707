# Tests of the kernels that need a program to themselves. The first runs on every target.
if(TARGET sennet_kernels_tests)
  target_link_libraries(sennet_kernels_tests PRIVATE sennet_selftest_internal)
endif()

add_executable(sennet_selftest_from_c selftest_from_c.c)
target_link_libraries(sennet_selftest_from_c PRIVATE sennet::selftest)
if(EMSCRIPTEN)
  target_link_options(sennet_selftest_from_c PRIVATE -sEXIT_RUNTIME=1 -sSINGLE_FILE=1)
endif()
add_test(NAME selftest COMMAND sennet_selftest_from_c)

# The toolchain's core has no extension. The first of these has the dot product, and the second also i8mm.
if(CMAKE_CROSSCOMPILING_EMULATOR MATCHES "^qemu-aarch64")
  foreach(core neoverse-n1 max)
    add_test(NAME selftest_${core} COMMAND qemu-aarch64 -cpu ${core} $<TARGET_FILE:sennet_selftest_from_c>)
    add_test(NAME bits_pinned_${core} COMMAND qemu-aarch64 -cpu ${core} $<TARGET_FILE:sennet_replay>
                                              ${PROJECT_SOURCE_DIR}/tests/targets/pinned)
  endforeach()
endif()

if(NOT EMSCRIPTEN)
  foreach(enabled 0 1)
    add_executable(sennet_assert_test_${enabled} assert_test.cpp)
    target_include_directories(sennet_assert_test_${enabled} PRIVATE ${PROJECT_SOURCE_DIR}/platform/include)
    target_compile_definitions(sennet_assert_test_${enabled} PRIVATE TEST_ENABLED=${enabled})
    sennet_warnings(sennet_assert_test_${enabled})
    add_test(NAME assertions_${enabled} COMMAND sennet_assert_test_${enabled})
  endforeach()
endif()
