# Programs that link only the parts that their assets need.
file(GLOB assets CONFIGURE_DEPENDS ${pinned}/*.sennet ${PROJECT_SOURCE_DIR}/tests/frozen/*/model.sennet)
add_executable(sennet_needs_test needs_test.cpp)
target_link_libraries(sennet_needs_test PRIVATE sennet_recording sennet_runtime_internal)
sennet_test_flags(sennet_needs_test)
add_test(NAME parts_needed COMMAND sennet_needs_test ${assets})

find_program(SENNET_PROTOC protoc DOC "Writes the models of tests")
if(NOT SENNET_PROTOC OR NOT SENNET_USE_SYSTEM OR NOT (SENNET_HOST_TOOL OR TARGET sennet_tool))
  return()
endif()
include(policy_model.cmake)
set(policy ${CMAKE_CURRENT_BINARY_DIR}/policy.onnx)
sennet_write_policy_model(${policy})

foreach(program whole_player policy_player two_model_player)
  add_executable(sennet_${program} player.cpp)
  target_link_libraries(sennet_${program} PRIVATE sennet_runtime)
  sennet_warnings(sennet_${program})
endforeach()
sennet_add_model(sennet_whole_player ${policy})
sennet_add_model(sennet_policy_player ${policy} ONLY_NEEDED_LAYERS)
sennet_add_model(sennet_two_model_player ${policy} ONLY_NEEDED_LAYERS)
add_subdirectory(elsewhere)

add_test(NAME parts_linked
         COMMAND ${CMAKE_COMMAND} "-DEMULATOR=${CMAKE_CROSSCOMPILING_EMULATOR}" -DBUILT=${CMAKE_CURRENT_BINARY_DIR}
                 -DPINNED=${pinned} -DWHOLE=$<TARGET_FILE:sennet_whole_player> -DPOLICY=$<TARGET_FILE:sennet_policy_player>
                 -DTWO_MODELS=$<TARGET_FILE:sennet_two_model_player> -P ${CMAKE_CURRENT_SOURCE_DIR}/linked_test.cmake)
