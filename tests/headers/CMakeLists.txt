# The public headers beside other libraries' macros, and under a standard that is too old. Each source is compiled alone.
add_executable(sennet_header_tests macros_first.cpp macros_last.cpp)
target_link_libraries(sennet_header_tests PRIVATE sennet::runtime)
target_include_directories(sennet_header_tests PRIVATE ${PROJECT_SOURCE_DIR}/importer/include)
sennet_test_flags(sennet_header_tests)
add_test(NAME headers COMMAND sennet_header_tests)

if(NOT MSVC AND NOT CMAKE_CROSSCOMPILING)
  foreach(header runtime/include/sennet/worker runtime/include/sennet/texture importer/include/sennet/import)
    cmake_path(GET header FILENAME name)
    add_test(NAME headers_cxx17_${name}
             COMMAND ${CMAKE_CXX_COMPILER} -std=c++17 -fsyntax-only -w -I${PROJECT_SOURCE_DIR}/runtime/include -x c++
                     ${PROJECT_SOURCE_DIR}/${header}.h)
    set_tests_properties(headers_cxx17_${name} PROPERTIES PASS_REGULAR_EXPRESSION "error: .?sennet/these headers need C"
                                                          FAIL_REGULAR_EXPRESSION "error: .*error: ")
  endforeach()
endif()
