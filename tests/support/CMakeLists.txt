# Needs only the runtime, so that the kernels can be tested where there is no protobuf. Holds main().
add_library(sennet_test_support STATIC files.cpp guarded_memory.cpp main.cpp tensor.cpp)
target_include_directories(sennet_test_support PUBLIC ..)
target_link_libraries(sennet_test_support PUBLIC sennet_runtime_internal doctest::doctest)
target_compile_definitions(sennet_test_support PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
sennet_test_flags(sennet_test_support)
if(MINGW)
  target_sources(sennet_test_support PRIVATE mingw_math.cpp)
endif()
if(NOT MSVC)
  set_source_files_properties(tensor.cpp PROPERTIES COMPILE_OPTIONS -O1) # It fills and compares whole tensors.
endif()

if(SENNET_BUILD_IMPORTER)
  add_library(sennet_test_models STATIC cases.cpp language_model.cpp models.cpp nn.cpp onnx.cpp onnx_text.cpp
                                        tokens.cpp)
  target_link_libraries(sennet_test_models PUBLIC sennet_test_support sennet_importer_internal sennet_proto)
  set_source_files_properties(cases.cpp PROPERTIES COMPILE_DEFINITIONS
    "SENNET_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";SENNET_CASES_DIR=\"${SENNET_CASES_DIR}\"")
  sennet_test_flags(sennet_test_models)
  sennet_compile_quickly(sennet_test_models HEADERS ${SENNET_CONTAINER_HEADERS}) # doctest.h would pull in main().
endif()
