add_executable(sennet_gestures gestures/main.cpp)
target_link_libraries(sennet_gestures PRIVATE sennet::importer sennet::runtime)
target_compile_definitions(sennet_gestures PRIVATE GESTURES_ONNX="${CMAKE_CURRENT_SOURCE_DIR}/gestures/gestures.onnx")
sennet_warnings(sennet_gestures)

# What every game ships, and nothing else: its size is the runtime's.
add_executable(sennet_run_asset run_asset.cpp)
target_link_libraries(sennet_run_asset PRIVATE sennet::runtime)
sennet_warnings(sennet_run_asset)

if(SENNET_BUILD_TESTS)
  add_test(NAME sample_gestures COMMAND sennet_gestures)
  if(TARGET sennet_tool)
    add_test(NAME sample_asset_import
             COMMAND sennet_tool import ${CMAKE_CURRENT_SOURCE_DIR}/gestures/gestures.onnx -o gestures.sennet)
    add_test(NAME sample_run_asset COMMAND sennet_run_asset gestures.sennet)
    set_tests_properties(sample_asset_import PROPERTIES FIXTURES_SETUP gestures_asset)
    set_tests_properties(sample_run_asset PROPERTIES FIXTURES_REQUIRED gestures_asset
                                                     PASS_REGULAR_EXPRESSION "probabilities: 6 float32 values")
  endif()
endif()
