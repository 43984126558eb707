# Builds the project in add_model/ as a game's would be, changes its model, and looks at what is baked again.
#   cmake -D ROOT=... -D WORK=... -D TOOL=... -D PROTOC=... -D LANGUAGE=C|CXX -D CONFIGURE=FLAGS -P add_model.cmake
cmake_minimum_required(VERSION 3.21)

set(source "${WORK}/my game")
set(binary "${WORK}/my build")
file(REMOVE_RECURSE "${WORK}")
file(COPY "${CMAKE_CURRENT_LIST_DIR}/add_model/" DESTINATION "${source}")

function(run)
  execute_process(COMMAND ${ARGN} RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "${ARGN} failed:\n${output}")
  endif()
  set(output "${output}" PARENT_SCOPE)
endfunction()

# y = x + w, where w is 140,000 bytes in a file of its own.
function(write_model output_name)
  file(WRITE "${WORK}/model.txt" "ir_version: 8 opset_import { version: 17 } graph {
    input { name: 'x' type { tensor_type { elem_type: 2 shape { dim { dim_value: 140000 } } } } }
    output { name: '${output_name}' }
    node { op_type: 'Add' input: 'x' input: 'w' output: '${output_name}' }
    initializer { name: 'w' data_type: 2 dims: 140000 data_location: 1
                  external_data { key: 'location' value: 'the weights.bin' } } }")
  execute_process(COMMAND "${PROTOC}" -I "${ROOT}/proto" --encode=sennet.proto.Model sennet_onnx.proto
                  INPUT_FILE "${WORK}/model.txt" OUTPUT_FILE "${source}/the model.onnx" COMMAND_ERROR_IS_FATAL ANY)
endfunction()

# They have no zero byte, and all that a string literal must escape.
function(write_weights mark)
  string(REPEAT "${mark}??/\"\\1é\n" 14000 weights)
  file(WRITE "${source}/the weights.bin" "${weights}")
endfunction()

# Both programs compare what is linked into them with the baked file.
function(build expected_bakes)
  run("${CMAKE_COMMAND}" --build "${binary}")
  string(REGEX MATCHALL "sennet: 1 node in" bakes "${output}")
  list(LENGTH bakes bakes)
  if(NOT bakes EQUAL expected_bakes)
    message(FATAL_ERROR "expected ${expected_bakes} imports, and saw ${bakes}:\n${output}")
  endif()
  foreach(program first second)
    run(${EMULATOR} "${binary}/${program}${SUFFIX}" "${binary}/the model.sennet")
  endforeach()
endfunction()

function(expect_in_asset asset text)
  file(STRINGS "${binary}/${asset}" found REGEX "${text}" LIMIT_COUNT 1)
  if(NOT found)
    message(FATAL_ERROR "${asset} lacks '${text}'")
  endif()
endfunction()

write_model(sum)
write_weights(A)
set(configure "${CMAKE_COMMAND}" -S "${source}" -B "${binary}" ${CONFIGURE} "-DLANGUAGE=${LANGUAGE}"
              "-DCMAKE_MODULE_PATH=${ROOT}/platform/cmake" "-DSENNET_HOST_TOOL=${TOOL}")
run(${configure})
build(2)
expect_in_asset("the model.sennet" "A\\?\\?/")
expect_in_asset("data/renamed.sennet" "new_name")
build(0)

write_weights(B)
build(2)
expect_in_asset("the model.sennet" "B\\?\\?/")

write_model(total)
build(2)
expect_in_asset("the model.sennet" "total")

execute_process(COMMAND ${configure} -DCLASH=ON OUTPUT_QUIET ERROR_VARIABLE output)
if(NOT output MATCHES "other[ \n]+arguments")
  message(FATAL_ERROR "two different requests for one asset were accepted:\n${output}")
endif()
