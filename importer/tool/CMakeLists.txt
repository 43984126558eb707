find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_path(STB_INCLUDE_DIR stb_image.h PATH_SUFFIXES stb REQUIRED)

# Everything but main(), so that tests and fuzzers can call it.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(sennet_tool_commands STATIC ${sources})
target_include_directories(sennet_tool_commands SYSTEM PRIVATE ${STB_INCLUDE_DIR})
target_link_libraries(sennet_tool_commands
  PUBLIC sennet_importer_internal
  PRIVATE sennet_runtime_internal sennet_proto CLI11::CLI11 nlohmann_json::nlohmann_json)
sennet_warnings(sennet_tool_commands)
sennet_compile_quickly(sennet_tool_commands HEADERS ${SENNET_CONTAINER_HEADERS} <filesystem> <nlohmann/json.hpp>
                       APART ${CMAKE_CURRENT_SOURCE_DIR}/command_line.cpp ${CMAKE_CURRENT_SOURCE_DIR}/stb.cpp)
if(NOT MSVC)
  # The time is spent in the libraries, and CLI11 and JSON are slow to optimize.
  target_compile_options(sennet_tool_commands PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
endif()

add_executable(sennet_tool main.cpp)
add_executable(sennet::tool ALIAS sennet_tool)
target_link_libraries(sennet_tool PRIVATE sennet_tool_commands)
set_target_properties(sennet_tool PROPERTIES OUTPUT_NAME sennet RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
sennet_warnings(sennet_tool)
