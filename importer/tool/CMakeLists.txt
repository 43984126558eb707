# The `sennet` program. Its folders share the files that lie here:
#   commands/      the command line, and a file for each command
#   inspection/    what `inspect` finds out, and its page
#   accuracy/      how far two imports of one file lie apart, and why
#   tensor_files/  .npy, TensorProto, PNG and JPEG
# Each folder compiles as one file. JSON and CLI11 are slow to compile, so only commands/ includes them.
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
  PRIVATE sennet_selftest sennet_runtime_internal sennet_proto CLI11::CLI11 nlohmann_json::nlohmann_json)
sennet_warnings(sennet_tool_commands)
sennet_compile_quickly(sennet_tool_commands HEADERS ${SENNET_CONTAINER_HEADERS} <filesystem>
                       APART ${CMAKE_CURRENT_SOURCE_DIR}/commands/command_line.cpp
                             ${CMAKE_CURRENT_SOURCE_DIR}/tensor_files/stb.cpp)
if(NOT MSVC)
  # The time is spent in the libraries, and CLI11 and JSON are slow to optimize.
  target_compile_options(sennet_tool_commands PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
endif()

add_executable(sennet_tool main.cpp)
add_executable(sennet::tool ALIAS sennet_tool)
target_link_libraries(sennet_tool PRIVATE sennet_tool_commands)
set_target_properties(sennet_tool PROPERTIES OUTPUT_NAME sennet RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
sennet_warnings(sennet_tool)
if(MINGW)
  target_link_options(sennet_tool PRIVATE -municode) # The entry is wmain.
endif()
