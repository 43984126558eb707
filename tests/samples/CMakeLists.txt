if(NOT SENNET_BUILD_SAMPLES)
  return()
endif()

set(samples ${PROJECT_SOURCE_DIR}/samples)
set(built ${PROJECT_BINARY_DIR}/samples)

# expect_output(NAME TARGET REGEX COMMAND...): a test, if the sample was built.
function(expect_output name target regex)
  if(TARGET ${target})
    add_test(NAME sample_${name} COMMAND ${ARGN})
    set_tests_properties(sample_${name} PROPERTIES PASS_REGULAR_EXPRESSION "${regex}")
  endif()
endfunction()

# Ballistics gives 19.47 degrees for 60 m away and 5 m up. The network is within 0.3.
set(aim "Aim at 19\\.[2-7]")
expect_output(catapult sennet_catapult "${aim} degrees" sennet_catapult ${samples}/catapult/catapult.onnx)
expect_output(catapult_c sennet_catapult_c "${aim} degrees" sennet_catapult_c)
expect_output(run_asset sennet_catapult_c "angle: 1 float32 values" sennet_run_asset ${built}/catapult/catapult.sennet)
expect_output(gestures sennet_gestures "Recognised every gesture" sennet_gestures)
expect_output(detector sennet_detector "Found each thing once" sennet_detector)
expect_output(creatures sennet_creatures "The creatures eat" sennet_creatures)
# ONNX Runtime generates these tokens from the graph of that asset.
expect_output(generate sennet_generate "^17 2 23 18 1 6 9 18\n.*median token" sennet_generate
              ${PROJECT_SOURCE_DIR}/tests/frozen/growing_state 3 14 15 -n 8 --temperature 0)
expect_output(shoal sennet_shoal "Steered 1000 fish for 60 frames" sennet_shoal 60 shoal.bmp)

add_test(NAME manual_excerpts
         COMMAND ${CMAKE_COMMAND} -D ROOT=${PROJECT_SOURCE_DIR} -P ${CMAKE_CURRENT_SOURCE_DIR}/excerpts.cmake)

if(NOT TARGET sennet_tool OR CMAKE_CROSSCOMPILING)
  return()
endif()

add_executable(sennet_samples_tests agent_policy_test.cpp generator_test.cpp manual_test.cpp)
target_include_directories(sennet_samples_tests PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(sennet_samples_tests PRIVATE sennet_test_models)
target_compile_definitions(sennet_samples_tests PRIVATE SAMPLES="${samples}")
if(TARGET sennet_shoal_game)
  target_sources(sennet_samples_tests PRIVATE shoal_test.cpp)
  target_link_libraries(sennet_samples_tests PRIVATE sennet_shoal_game)
endif()
if(TARGET sennet_say_voice)
  target_sources(sennet_samples_tests PRIVATE say_test.cpp)
  target_link_libraries(sennet_samples_tests PRIVATE sennet_say_voice)
endif()
sennet_add_model(sennet_samples_tests ${samples}/catapult/catapult.onnx)
sennet_test_flags(sennet_samples_tests)
sennet_compile_quickly(sennet_samples_tests HEADERS ${SENNET_TEST_HEADERS})
add_test(NAME samples COMMAND sennet_samples_tests)

find_program(SENNET_PROTOC protoc REQUIRED DOC "Writes the model of the add_model tests")
foreach(language C CXX)
  add_test(NAME add_model_${language}
           COMMAND ${CMAKE_COMMAND} -D ROOT=${PROJECT_SOURCE_DIR} -D WORK=${CMAKE_CURRENT_BINARY_DIR}/add_model_${language}
                   -D TOOL=$<TARGET_FILE:sennet_tool> -D PROTOC=${SENNET_PROTOC}
                   -D LANGUAGE=${language} "-DCONFIGURE=-G;${CMAKE_GENERATOR};-DCMAKE_${language}_COMPILER=${CMAKE_${language}_COMPILER}"
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/add_model.cmake)
endforeach()
