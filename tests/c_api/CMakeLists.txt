if(NOT TARGET sennet::importer)
  return()
endif()

add_executable(sennet_c_api_tests main.c builder_test.c counter_model.c host.c hooks_test.c layer_test.c model_test.c
               options_test.c worker_test.c)
target_link_libraries(sennet_c_api_tests PRIVATE sennet::importer sennet::runtime)
target_compile_definitions(sennet_c_api_tests PRIVATE GESTURES_ONNX="${PROJECT_SOURCE_DIR}/samples/gestures/gestures.onnx")
set_target_properties(sennet_c_api_tests PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
sennet_warnings(sennet_c_api_tests)
add_test(NAME c_api COMMAND sennet_c_api_tests)
