if(NOT TARGET sennet_tool)
  return()
endif()

# sennet_add_cases(NAME FOLDER [FLAGS flag...] [EXPECTED_FAILURES case...]): the tests cases_NAME and
# cases_NAME_unoptimized. Only the first gets the flags. Both report themselves as skipped without the folder.
function(sennet_add_cases name folder)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "FLAGS;EXPECTED_FAILURES")
  set(sennet ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:sennet_tool>)
  set(tests cases_${name} cases_${name}_unoptimized)
  foreach(test IN LISTS tests)
    add_test(NAME ${test} COMMAND ${CMAKE_COMMAND} "-DSENNET=${sennet}" "-DFOLDER=${folder}" "-DFLAGS=${arg_FLAGS}"
                                  "-DEXPECTED=${arg_EXPECTED_FAILURES}" -P ${CMAKE_CURRENT_SOURCE_DIR}/verify.cmake)
    set(arg_FLAGS --no-optimize)
  endforeach()
  set_tests_properties(${tests} PROPERTIES SKIP_REGULAR_EXPRESSION "^Skipped, for want of")
endfunction()

sennet_add_cases(rules ${CMAKE_CURRENT_SOURCE_DIR}/rules FLAGS --structure)
sennet_add_cases(tensorflow ${CMAKE_CURRENT_SOURCE_DIR}/tensorflow)
sennet_add_cases(real ${SENNET_CASES_DIR}/real)
sennet_add_cases(faults ${SENNET_CASES_DIR}/faults)
sennet_add_cases(contrib ${SENNET_CASES_DIR}/contrib)
sennet_add_cases(classic ${SENNET_CASES_DIR}/classic)
sennet_add_cases(barracuda ${SENNET_CASES_DIR}/barracuda)

# docs/operators.md says why each of these fails.
set(contradictory
  test_maxunpool_export_with_output_shape
  test_resize_downsample_scales_cubic_align_corners
  test_resize_downsample_scales_linear_align_corners)
if(SENNET_ONNX_SUITE)
  sennet_add_cases(onnx_1.21 ${SENNET_ONNX_SUITE} EXPECTED_FAILURES ${contradictory}
    test_qlinearmatmul_2D_int8_float16
    test_qlinearmatmul_2D_int8_float32
    test_qlinearmatmul_3D_int8_float16
    test_qlinearmatmul_3D_int8_float32
    # Stored before ONNX corrected Attention.
    test_attention_3d_with_past_and_present_qk_matmul_bias
    test_attention_3d_with_past_and_present_qk_matmul_softcap
    test_attention_4d_with_past_and_present_qk_matmul_bias
    test_attention_4d_with_past_and_present_qk_matmul_bias_3d_mask
    test_attention_4d_with_past_and_present_qk_matmul_bias_3d_mask_causal
    test_attention_4d_with_past_and_present_qk_matmul_bias_4d_mask
    test_attention_4d_with_past_and_present_qk_matmul_bias_4d_mask_causal
    test_attention_4d_with_qk_matmul_bias
    test_attention_4d_with_qk_matmul_softcap)
endif()
sennet_add_cases(onnx ${SENNET_ONNX_TESTDATA} EXPECTED_FAILURES ${contradictory}
  # A stored input does not have the shape that the model declares.
  test_castlike_BFLOAT16_to_FLOAT
  test_castlike_BFLOAT16_to_FLOAT_expanded
  test_castlike_FLOAT_to_BFLOAT16
  test_castlike_FLOAT_to_BFLOAT16_expanded)
