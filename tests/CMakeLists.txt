find_package(doctest REQUIRED)

set(SENNET_CASES_DIR "${PROJECT_SOURCE_DIR}/../shared/cases" CACHE PATH "Published models and rule cases, if present")
set(SENNET_ONNX_TESTDATA "/usr/share/libonnx-testdata/data" CACHE PATH "The conformance cases of onnx 1.12, if present")
set(SENNET_ONNX_SUITE "" CACHE PATH "Those of onnx 1.21, which the manual quotes, if present")
set(SENNET_SKIPPED_SUITES "" CACHE STRING "Of runtime, importer and fuzz, the suites not to build")

set(SENNET_TEST_HEADERS ${SENNET_CONTAINER_HEADERS} <doctest/doctest.h> <filesystem> <random> <sstream>)

# Tests spend their time in the libraries, and compile about twice as fast without optimization.
function(sennet_test_flags target)
  sennet_warnings(${target})
  if(NOT MSVC)
    target_compile_options(${target} PRIVATE -O0 -ffp-contract=off)
    # New Clangs warn of doctest's __COUNTER__.
    target_compile_options(${target} PRIVATE "$<$<CXX_COMPILER_ID:Clang,AppleClang>:-Wno-unknown-warning-option;-Wno-c2y-extensions>")
  endif()
endfunction()

# sennet_add_suite(FOLDER LIBRARY...): the program sennet_FOLDER_tests, of all the sources in that folder.
function(sennet_add_suite folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(sources AND NOT folder IN_LIST SENNET_SKIPPED_SUITES)
    add_executable(sennet_${folder}_tests ${sources})
    target_link_libraries(sennet_${folder}_tests PRIVATE ${ARGN})
    sennet_test_flags(sennet_${folder}_tests)
    sennet_compile_quickly(sennet_${folder}_tests HEADERS ${SENNET_TEST_HEADERS})
    add_test(NAME ${folder} COMMAND sennet_${folder}_tests)
  endif()
endfunction()

# With these checks, the kernels' unrolled tiles compile many times slower.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=address")
  foreach(set IN LISTS SENNET_KERNEL_NAMESPACES)
    target_compile_options(sennet_kernels_${set} PRIVATE -fno-sanitize=pointer-overflow -fno-sanitize-address-use-after-scope)
  endforeach()
  if(TARGET sennet_tool_commands) # It takes far longer to optimize than the tests spend in it.
    target_compile_options(sennet_tool_commands PRIVATE -O0)
  endif()
endif()

# The suites need files, threads and exceptions.
if(NOT SENNET_USE_SYSTEM OR EMSCRIPTEN)
  add_subdirectory(targets)
  return()
endif()

find_package(Threads REQUIRED)
add_subdirectory(support)
add_subdirectory(headers)
add_subdirectory(targets)
sennet_add_suite(kernels sennet_test_support)
add_subdirectory(kernels/avx512_emulation)
if(SENNET_BUILD_IMPORTER)
  # It counts calls of the heap by standing in for glibc's malloc, and measures stacks with its ucontext.
  include(CheckSymbolExists)
  check_symbol_exists(__GLIBC__ stdlib.h SENNET_HAS_GLIBC)
  if(SENNET_HAS_GLIBC)
    sennet_add_suite(runtime sennet_test_models Threads::Threads)
  endif()
  sennet_add_suite(importer sennet_test_models)
  add_subdirectory(c_api)
  add_subdirectory(tool)
  add_subdirectory(samples)
  if(NOT fuzz IN_LIST SENNET_SKIPPED_SUITES)
    add_subdirectory(fuzz)
  endif()
  add_subdirectory(cases)
endif()
