find_package(CLI11 QUIET)
if(NOT TARGET CLI11::CLI11)
  message(STATUS "The generate sample is left out: it needs CLI11")
  return()
endif()

add_executable(sennet_generate main.cpp)
target_link_libraries(sennet_generate PRIVATE sennet::importer sennet::runtime CLI11::CLI11)
set_target_properties(sennet_generate PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/..)
sennet_warnings(sennet_generate)
if(NOT MSVC)
  target_compile_options(sennet_generate PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>) # CLI11 is slow to optimize.
endif()
