find_package(xsimd REQUIRED)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|ARM64)$")
  set(default_sets neon)
else()
  set(default_sets sse4_2 avx2 avx512)
endif()
set(SENNET_KERNEL_SETS "${default_sets}" CACHE STRING "The instruction sets to compile the kernels for")

if(MSVC)
  set(flags_avx2 /arch:AVX2)
  set(flags_avx512 /arch:AVX512)
else()
  set(flags_sse4_2 -msse4.2)
  set(flags_avx2 -mavx2 -mfma)
  set(flags_avx512 -mavx512f -mavx512cd -mavx512dq -mavx512bw -mavx512vl -mfma)
  list(APPEND flags_avx512 -Wno-uninitialized $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>) # GCC 12 warns in its own headers.
endif()

add_library(sennet_kernels STATIC kernel_sets.cpp scalar_math.cpp)
target_include_directories(sennet_kernels PUBLIC include)
sennet_library_flags(sennet_kernels)

foreach(set IN LISTS SENNET_KERNEL_SETS)
  string(TOUPPER ${set} SET)
  add_library(sennet_kernels_${set} OBJECT blend.cpp depthwise.cpp gemm.cpp kernel_set.cpp map.cpp pool.cpp reduce.cpp
                                           pixels.cpp transpose.cpp winograd.cpp)
  target_include_directories(sennet_kernels_${set} PRIVATE include)
  target_link_libraries(sennet_kernels_${set} PRIVATE xsimd)
  target_compile_definitions(sennet_kernels_${set} PRIVATE SENNET_ISA=${set} SENNET_ISA_${SET})
  # Optimized in every configuration: an xsimd helper left out of line could be shared between instruction sets.
  target_compile_options(sennet_kernels_${set} PRIVATE ${flags_${set}} $<$<NOT:$<BOOL:${MSVC}>>:-O2>)
  set_target_properties(sennet_kernels_${set} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
  sennet_library_flags(sennet_kernels_${set})
  target_sources(sennet_kernels PRIVATE $<TARGET_OBJECTS:sennet_kernels_${set}>)
  target_compile_definitions(sennet_kernels PRIVATE SENNET_HAS_${SET})
endforeach()
