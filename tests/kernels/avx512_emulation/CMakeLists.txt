# The AVX-512 kernels once more, for CPUs that have only AVX2. Other versions of xsimd call other intrinsics,
# and sanitizers would see nothing that they do not see in the other sets.
find_package(xsimd REQUIRED)
if(WIN32 OR APPLE OR NOT TARGET sennet_kernels_avx512 OR NOT xsimd_VERSION MATCHES "^8\\." OR CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  return()
endif()

get_target_property(sources sennet_kernels_avx512 SOURCES)
list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/kernels/)
add_library(sennet_emulated_avx512 STATIC ${sources})
target_link_libraries(sennet_emulated_avx512 PRIVATE sennet_runtime_internal)
target_include_directories(sennet_emulated_avx512 SYSTEM PRIVATE ${xsimd_INCLUDE_DIRS})
target_compile_definitions(sennet_emulated_avx512 PRIVATE SENNET_ISA=avx512_emulated SENNET_ISA_AVX512
                                                  INTERFACE SENNET_EMULATES_AVX512)
# Without forced inlining, it compiles in half the time.
target_compile_options(sennet_emulated_avx512 PRIVATE -O0 -Dalways_inline=unused -mavx2 -mfma -mf16c -Wno-psabi
                                                      "SHELL:-include ${CMAKE_CURRENT_SOURCE_DIR}/intrinsics.h")
sennet_library_flags(sennet_emulated_avx512)
sennet_compile_quickly(sennet_emulated_avx512 HEADERS ${CMAKE_CURRENT_SOURCE_DIR}/intrinsics.h <xsimd/xsimd.hpp>
                       APART ${sources})
# The linters have seen these sources already.
set_target_properties(sennet_emulated_avx512 PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_link_libraries(sennet_kernels_tests PRIVATE sennet_emulated_avx512)

add_executable(sennet_replay_avx512 stand_in.cpp)
target_link_libraries(sennet_replay_avx512 PRIVATE sennet_replay_main sennet_recording sennet_emulated_avx512
                                                   sennet_runtime_internal $<TARGET_NAME_IF_EXISTS:sennet_importer>)
sennet_test_flags(sennet_replay_avx512)
if(EXISTS /proc/cpuinfo)
  file(STRINGS /proc/cpuinfo has_avx2 REGEX " avx2 " LIMIT_COUNT 1)
endif()
if(has_avx2)
  add_test(NAME bits_pinned_avx512 COMMAND sennet_replay_avx512 ${PROJECT_SOURCE_DIR}/tests/targets/pinned)
endif()
