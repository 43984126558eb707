if(NOT TARGET sennet_tool)
  return()
endif()

option(SENNET_FUZZ "Build the libFuzzer programs, which need Clang and the sanitizers" OFF)

add_library(sennet_fuzz_targets STATIC choices.cpp examples.cpp exercise.cpp import_with.cpp inputs.cpp
                                       model_parts.cpp mutate_asset.cpp mutate_graph.cpp mutate_nn.cpp
                                       mutate_tensor.cpp targets.cpp ../importer/random_graph.cpp)
target_link_libraries(sennet_fuzz_targets PUBLIC sennet_test_models sennet_tool_commands)
set_source_files_properties(targets.cpp PROPERTIES COMPILE_DEFINITIONS "OWN_CASES=\"${PROJECT_SOURCE_DIR}/tests/cases\"")
sennet_test_flags(sennet_fuzz_targets)
sennet_compile_quickly(sennet_fuzz_targets HEADERS ${SENNET_TEST_HEADERS})

add_executable(sennet_fuzz_tests replay_test.cpp)
target_link_libraries(sennet_fuzz_tests PRIVATE sennet_fuzz_targets)
sennet_test_flags(sennet_fuzz_tests)
add_test(NAME fuzz COMMAND sennet_fuzz_tests)

if(SENNET_FUZZ)
  # Coverage of the kernels, and a trace of comparisons, would cost more runs than they guide.
  set(coverage -fsanitize-coverage=inline-8bit-counters,pc-table)
  get_directory_property(stages DIRECTORY ${PROJECT_SOURCE_DIR}/importer DEFINITION stages)
  foreach(library IN ITEMS sennet_runtime sennet_runtime_inner sennet_runtime_setup sennet_importer ${stages})
    target_compile_options(${library} PRIVATE ${coverage} -O2)
    target_compile_definitions(${library} PRIVATE _GLIBCXX_ASSERTIONS)
  endforeach()
  set(tool ${PROJECT_SOURCE_DIR}/importer/tool)
  set_source_files_properties(${tool}/tensor_files/npy.cpp ${tool}/tensor_files/tensor_files.cpp ${tool}/tensors.cpp
                              TARGET_DIRECTORY sennet_tool_commands PROPERTIES COMPILE_OPTIONS ${coverage},trace-cmp)
  # The linker keeps one copy of each inline function, so an unoptimized one from here would slow the libraries too.
  foreach(library IN ITEMS sennet_fuzz_targets sennet_test_models sennet_test_support sennet_tool_commands)
    target_compile_options(${library} PRIVATE -O2)
  endforeach()

  add_custom_target(sennet_fuzzers)
  foreach(name IN ITEMS onnx graph asset npy nn)
    add_executable(sennet_fuzz_${name} input_heap.cpp libfuzzer.cpp)
    target_compile_definitions(sennet_fuzz_${name} PRIVATE FUZZ_TARGET="${name}")
    target_link_libraries(sennet_fuzz_${name} PRIVATE sennet_fuzz_targets)
    target_link_options(sennet_fuzz_${name} PRIVATE -fsanitize=fuzzer)
    sennet_warnings(sennet_fuzz_${name})
    add_dependencies(sennet_fuzzers sennet_fuzz_${name})
  endforeach()
endif()
