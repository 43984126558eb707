# Writes a walking agent's policy, as ML-Agents exports one: it normalizes and clips 243 observations, passes them through
# four dense layers with SiLU between them, and clips and scales 39 actions.
function(sennet_write_policy_model path)
  # As floats, any four of these characters lie between 0.00004 and 0.001.
  string(RANDOM LENGTH 270000 ALPHABET "89:" RANDOM_SEED 1 weights)
  cmake_path(REPLACE_FILENAME path policy_weights.bin OUTPUT_VARIABLE weights_path)
  file(CONFIGURE OUTPUT ${weights_path} CONTENT "${weights}")

  set(graph "")
  set(offset 0)
  # The tensors overlap in that file, and each starts at another place.
  macro(add_weights name dims count)
    math(EXPR length "4 * ${count}")
    math(EXPR offset "${offset} + 64")
    string(APPEND graph "initializer { name: '${name}' data_type: 1 dims: [${dims}] data_location: 1
      external_data { key: 'location' value: 'policy_weights.bin' }
      external_data { key: 'offset' value: '${offset}' } external_data { key: 'length' value: '${length}' } }\n")
  endmacro()
  macro(add_node type inputs output)
    string(APPEND graph "node { op_type: '${type}' input: [${inputs}] output: '${output}' ${ARGN} }\n")
  endmacro()
  macro(add_clip input output bound)
    add_node(Clip "'${input}'" ${output}
             "attribute { name: 'min' f: -${bound} type: 1 } attribute { name: 'max' f: ${bound} type: 1 }")
  endmacro()

  add_weights(mean 243 243)
  add_weights(deviation 243 243)
  add_node(Sub "'observations', 'mean'" centered)
  add_node(Div "'centered', 'deviation'" normalized)
  add_clip(normalized hidden0 5)
  set(inputs 243)
  set(layer 0)
  foreach(outputs 256 256 256 39)
    add_weights(weights${layer} "${inputs}, ${outputs}" "${inputs} * ${outputs}")
    add_weights(bias${layer} ${outputs} ${outputs})
    add_node(Gemm "'hidden${layer}', 'weights${layer}', 'bias${layer}'" sum${layer})
    math(EXPR next "${layer} + 1")
    if(next LESS 4)
      add_node(Sigmoid "'sum${layer}'" gate${layer})
      add_node(Mul "'sum${layer}', 'gate${layer}'" hidden${next})
    endif()
    set(layer ${next})
    set(inputs ${outputs})
  endforeach()
  add_clip(sum3 clipped 3)
  add_weights(range "" 1)
  add_node(Div "'clipped', 'range'" actions)

  file(CONFIGURE OUTPUT ${path}.txt CONTENT "ir_version: 8 opset_import { version: 9 } graph { ${graph}
    input { name: 'observations' type { tensor_type { elem_type: 1 shape { dim { dim_value: 1 } dim { dim_value: 243 } } } } }
    output { name: 'actions' } }")
  if(${path}.txt IS_NEWER_THAN ${path})
    execute_process(COMMAND ${SENNET_PROTOC} -I ${PROJECT_SOURCE_DIR}/proto --encode=sennet.proto.Model sennet_onnx.proto
                    INPUT_FILE ${path}.txt OUTPUT_FILE ${path} COMMAND_ERROR_IS_FATAL ANY)
  endif()
endfunction()
