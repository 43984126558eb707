# Each sample is left out where something that it needs is missing. tests/samples runs them.

if(EMSCRIPTEN)
  add_subdirectory(web)
  return()
endif()

# What every game ships, and nothing else: its size is the runtime's.
add_executable(sennet_run_asset run_asset.cpp)
target_link_libraries(sennet_run_asset PRIVATE sennet::runtime)
sennet_warnings(sennet_run_asset)

if(TARGET sennet::importer)
  add_executable(sennet_gestures gestures/main.cpp)
  target_link_libraries(sennet_gestures PRIVATE sennet::importer sennet::runtime)
  target_compile_definitions(sennet_gestures PRIVATE GESTURES_ONNX="${CMAKE_CURRENT_SOURCE_DIR}/gestures/gestures.onnx")
  sennet_warnings(sennet_gestures)

  add_executable(sennet_detector detector/main.cpp)
  target_link_libraries(sennet_detector PRIVATE sennet::importer sennet::runtime)
  target_compile_definitions(sennet_detector PRIVATE DETECTOR_ONNX="${CMAKE_CURRENT_SOURCE_DIR}/detector/detector.onnx")
  sennet_warnings(sennet_detector)

  add_executable(sennet_creatures creatures/main.cpp)
  target_link_libraries(sennet_creatures PRIVATE sennet::importer sennet::runtime)
  sennet_warnings(sennet_creatures)

  add_subdirectory(generate)
  add_subdirectory(say)
  add_subdirectory(shoal)
endif()

if(TARGET sennet::tool AND (NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR OR SENNET_HOST_TOOL))
  add_subdirectory(catapult)
  sennet_warnings(sennet_catapult)
  sennet_warnings(sennet_catapult_c)
endif()
