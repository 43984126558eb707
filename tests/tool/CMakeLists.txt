if(NOT TARGET sennet_tool)
  return()
endif()

find_package(doctest REQUIRED)
find_package(nlohmann_json REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(sennet_tool_tests ${sources})
target_link_libraries(sennet_tool_tests PRIVATE sennet_tool_commands sennet_proto sennet_test_support Threads::Threads nlohmann_json::nlohmann_json)
target_compile_definitions(sennet_tool_tests PRIVATE GESTURES_ONNX="${PROJECT_SOURCE_DIR}/samples/gestures/gestures.onnx"
                                                     FROZEN_FOLDER="${PROJECT_SOURCE_DIR}/tests/frozen")
sennet_test_flags(sennet_tool_tests)
sennet_compile_quickly(sennet_tool_tests HEADERS ${SENNET_TEST_HEADERS} <nlohmann/json.hpp>)
add_test(NAME tool COMMAND sennet_tool_tests)

# The tests above call the commands in their own process. This one starts the real program.
add_test(NAME tool_version COMMAND sennet_tool --version)
set_tests_properties(tool_version PROPERTIES PASS_REGULAR_EXPRESSION "^sennet ${PROJECT_VERSION}")

# Its arguments must arrive whole, with letters that no single code page holds.
set(unusual_name "modèle 模型 модель 🎮")
configure_file(${PROJECT_SOURCE_DIR}/samples/catapult/catapult.onnx "${unusual_name}.onnx" COPYONLY)
add_test(NAME tool_unusual_arguments COMMAND sennet_tool import "${unusual_name}.onnx" -o "${unusual_name}.sennet")
set_tests_properties(tool_unusual_arguments PROPERTIES PASS_REGULAR_EXPRESSION "${unusual_name}.sennet: 6 nodes in")
