# The sources in integer/ are compiled once more for each extension of a set: see Extension in kernels/bytes.h.

option(SENNET_KERNEL_EXTENSIONS "Also compile the integer kernels for VNNI, and for AArch64's dot product and i8mm" ON)

set(extensions_of_avx2 dot_product)
set(extensions_of_avx512 dot_product)
set(extensions_of_neon dot_product matrix_product)

if(CMAKE_CXX_COMPILER_ID STREQUAL "MSVC" AND NOT clang_cl)
  set(flags_avx2_dot_product ${flags_avx2})
  set(flags_avx512_dot_product ${flags_avx512})
  set(extensions_of_neon dot_product)
else()
  set(flags_avx2_dot_product ${flags_avx2} -mavxvnni)
  set(flags_avx512_dot_product ${flags_avx512} -mavx512vnni)
  set(flags_neon_dot_product -march=armv8.2-a+dotprod)
  set(flags_neon_matrix_product -march=armv8.2-a+dotprod+i8mm)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU") # Its first scheduler hoists loads until the sums spill.
  list(APPEND flags_neon_dot_product -fno-schedule-insns)
  list(APPEND flags_neon_matrix_product -fno-schedule-insns)
endif()

# These learnt AVX-VNNI and i8mm later than C++20.
if(NOT SENNET_KERNEL_EXTENSIONS OR (CMAKE_CXX_COMPILER_ID MATCHES "^(GNU|Clang)$" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12))
  foreach(set IN LISTS SENNET_KERNEL_SETS)
    set(extensions_of_${set} "")
  endforeach()
endif()

function(sennet_add_extensions set)
  set(macros "")
  foreach(extension IN LISTS extensions_of_${set})
    string(TOUPPER ${extension} EXTENSION)
    list(APPEND macros SENNET_EXTENSION_${EXTENSION}) # Each extension includes those before it.
    sennet_add_kernels(${set}_${extension} ${set} ${integer_sources})
    target_compile_definitions(sennet_kernels_${set}_${extension} PRIVATE ${macros})
    target_compile_definitions(sennet_kernels_${set} PRIVATE SENNET_${EXTENSION}_ISA=${set}_${extension})
  endforeach()
  set(kernel_namespaces ${kernel_namespaces} PARENT_SCOPE)
endfunction()
