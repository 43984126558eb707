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

  add_subdirectory(generate)
  add_subdirectory(shoal)
endif()

if(TARGET sennet::tool AND (NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR OR SENNET_HOST_TOOL))
  add_subdirectory(catapult)
  sennet_warnings(sennet_catapult)
  sennet_warnings(sennet_catapult_c)
endif()

find_program(SENNET_MCS mcs DOC "Mono's C# compiler")
if(NOT SENNET_MCS)
  message(STATUS "The C# sample is left out: it needs Mono's mcs")
elseif(TARGET sennet_runtime_shared AND TARGET sennet_catapult_c)
  file(GLOB sources CONFIGURE_DEPENDS csharp/*.cs)
  add_custom_command(OUTPUT catapult.exe COMMAND ${SENNET_MCS} -out:catapult.exe ${sources} DEPENDS ${sources} VERBATIM)
  add_custom_target(sennet_csharp ALL DEPENDS catapult.exe)
  add_dependencies(sennet_csharp sennet_runtime_shared sennet_catapult_c)
endif()
