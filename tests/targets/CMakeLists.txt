# What every target must pass, even one that has nothing but the runtime.
set(SENNET_RECORDING "" CACHE PATH "Another build's `recording` folder, whose bits this build must repeat")
set(pinned ${CMAKE_CURRENT_SOURCE_DIR}/pinned)

add_library(sennet_recording OBJECT recording.cpp)
add_library(sennet_replay_main OBJECT replay.cpp)
foreach(objects sennet_recording sennet_replay_main)
  # Only the headers: each program chooses between the static and the shared libraries.
  target_include_directories(${objects} PRIVATE ${PROJECT_SOURCE_DIR}/runtime/include)
  sennet_test_flags(${objects})
endforeach()
if(NOT MSVC)
  target_compile_options(sennet_recording PRIVATE -O1) # It hashes whole tensors, often under an emulator.
endif()
if(SENNET_BUILD_IMPORTER)
  target_include_directories(sennet_replay_main PRIVATE ${PROJECT_SOURCE_DIR}/importer/include)
  target_compile_definitions(sennet_replay_main PRIVATE SENNET_REPLAY_IMPORTS)
endif()
if(EMSCRIPTEN)
  add_link_options(-sNODERAWFS=1 -sALLOW_MEMORY_GROWTH=1 -sEXIT_RUNTIME=1 -sSINGLE_FILE=1 -sSTACK_SIZE=1MB)
  add_compile_definitions(DOCTEST_CONFIG_NO_POSIX_SIGNALS)
endif()

set(recording ${SENNET_RECORDING})
if(TARGET sennet_test_models)
  add_executable(sennet_record layer_cases.cpp record.cpp)
  target_link_libraries(sennet_record PRIVATE sennet_recording sennet_test_models)
  sennet_test_flags(sennet_record)
  if(NOT SENNET_RECORDING)
    set(recording ${PROJECT_BINARY_DIR}/recording)
    add_test(NAME bits_record COMMAND sennet_record ${recording} ${PROJECT_SOURCE_DIR}/tests/cases/rules
             ${PROJECT_SOURCE_DIR}/tests/cases/tensorflow ${SENNET_ONNX_TESTDATA} ${SENNET_CASES_DIR}/real)
    set_tests_properties(bits_record PROPERTIES FIXTURES_SETUP recording)
    if(sse4_2 IN_LIST SENNET_KERNEL_SETS AND TARGET sennet_tool)
      include(old_x86.cmake)
    endif()
  endif()
endif()

# The same programs, on the static libraries or with the suffix _shared on the shared ones.
function(sennet_add_target_tests suffix)
  add_executable(sennet_system_tests${suffix} system_test.cpp)
  target_link_libraries(sennet_system_tests${suffix} PRIVATE doctest::doctest sennet_recording sennet_runtime${suffix})
  target_compile_definitions(sennet_system_tests${suffix} PRIVATE PINNED="${pinned}" USES_SYSTEM=$<BOOL:${SENNET_USE_SYSTEM}>)
  sennet_test_flags(sennet_system_tests${suffix})
  add_test(NAME system${suffix} COMMAND sennet_system_tests${suffix})

  add_executable(sennet_replay${suffix} empty.cpp) # Xcode links no target that has only objects.
  target_link_libraries(sennet_replay${suffix} PRIVATE sennet_replay_main sennet_recording sennet_runtime${suffix}
                                                       $<TARGET_NAME_IF_EXISTS:sennet_importer${suffix}>)
  add_test(NAME bits_pinned${suffix} COMMAND sennet_replay${suffix} ${pinned})
  if(recording)
    add_test(NAME bits_recorded${suffix} COMMAND sennet_replay${suffix} ${recording})
    set_tests_properties(bits_recorded${suffix} PROPERTIES FIXTURES_REQUIRED recording)
  endif()
endfunction()

sennet_add_target_tests("")
if(SENNET_HAS_SHARED)
  sennet_add_target_tests(_shared)
endif()

if(TARGET sennet_web)
  add_test(NAME browser COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/browser.sh $<TARGET_FILE_DIR:sennet_web>)
endif()

# All that is built for a target that cannot run here.
set(linked "")
foreach(target sennet_tool sennet_runtime_shared sennet_importer_shared sennet_selftest_shared sennet_system_tests
               sennet_replay sennet_replay_shared)
  if(TARGET ${target})
    list(APPEND linked ${target})
  endif()
endforeach()
add_custom_target(sennet_linked)
add_dependencies(sennet_linked ${linked})
list(TRANSFORM linked REPLACE "(.+)" "$<TARGET_FILE:\\1>\n")
list(JOIN linked "" linked)
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CONFIGURATION_TYPES)
  file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/linked.txt CONTENT "${linked}")
endif()

if(CMAKE_SYSTEM_NAME STREQUAL Linux AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  add_subdirectory(binaries)
endif()
