# Flags for Sennet's own targets. None of them reaches a host project.

function(sennet_warnings target)
  target_compile_features(${target} PRIVATE cxx_std_20)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF CXX_SCAN_FOR_MODULES OFF)
  if(MSVC)
    target_compile_options(${target} PRIVATE /W3 /utf-8 /permissive- /Zc:__cplusplus /bigobj
                                             $<$<CXX_COMPILER_ID:MSVC>:/Zc:preprocessor>
                                             $<$<BOOL:${SENNET_WERROR}>:/WX>)
    target_compile_definitions(${target} PRIVATE _CRT_SECURE_NO_WARNINGS)
  else()
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers
                                             $<$<BOOL:${SENNET_WERROR}>:-Werror>)
  endif()
endfunction()

# For code that ships in a game. Equal bits need the arithmetic exactly as written, whatever flags the host sets, and
# link-time optimization would mix it with the host's.
function(sennet_library_flags target)
  sennet_warnings(${target})
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
                                             POSITION_INDEPENDENT_CODE ON INTERPROCEDURAL_OPTIMIZATION OFF)
  if(MSVC)
    target_compile_options(${target} PRIVATE /fp:precise /GR- /EHs-c- /Gy /Gw
                                             $<IF:$<CXX_COMPILER_ID:MSVC>,/GL-,/clang:-ffp-contract=off>)
    target_compile_definitions(${target} PRIVATE _HAS_EXCEPTIONS=0)
  else()
    target_compile_options(${target} PRIVATE -fno-exceptions -fno-rtti -fno-fast-math -ffp-contract=off -fno-lto
                                             -fno-math-errno -ffunction-sections -fdata-sections)
  endif()
  if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    target_compile_options(${target} PRIVATE -Wa,-muse-unaligned-vector-move) # GCC does not align AVX spills on Win64.
  endif()
endfunction()

# Sets the macros of platform/assert.h for all targets in and below the calling folder, so that they agree.
function(sennet_define_assertions)
  if(NOT SENNET_ASSERTIONS STREQUAL "AUTO")
    set(enabled $<BOOL:${SENNET_ASSERTIONS}>)
  elseif(SENNET_FUZZ OR CMAKE_CXX_FLAGS MATCHES "[-/]fsanitize=")
    set(enabled 1)
  else()
    set(enabled $<CONFIG:Debug>)
  endif()
  add_compile_definitions($<${enabled}:SENNET_ASSERTS_ENABLED=1>)
  if(SENNET_ASSERT_HANDLER)
    add_compile_definitions(SENNET_ASSERT_HANDLER=${SENNET_ASSERT_HANDLER})
  endif()
endfunction()

# sennet_optimize(TARGET FLAG): inside a host project, even its debug build gets this level. Sennet is of no use
# unoptimized, and would call the host's -ffast-math copy of an inline function such as std::isnan.
function(sennet_optimize target flag)
  if(NOT MSVC)
    target_compile_options(${target} PRIVATE $<$<NOT:$<AND:$<CONFIG:Debug>,$<BOOL:${PROJECT_IS_TOP_LEVEL}>>>:${flag}>)
  endif()
endfunction()
