# What the kernels need under MSVC and clang-cl. These functions change the flags of the folder that calls them.

# A Debug build's flags forbid optimization. Unoptimized, the kernels are of no use, and would leave xsimd's helpers out
# of line, where the linker may give the AVX copy of one to the SSE kernels or to the game.
function(sennet_drop_msvc_debug_flags)
  set(forbidden "[-/](RTC[1csu]+|Od|Ob[01]|JMC)")
  set(configurations DEBUG RELWITHDEBINFO MINSIZEREL ${CMAKE_CONFIGURATION_TYPES} ${CMAKE_BUILD_TYPE})
  string(TOUPPER "${configurations}" configurations)
  list(TRANSFORM configurations PREPEND CMAKE_CXX_FLAGS_ OUTPUT_VARIABLE variables)
  foreach(variable CMAKE_CXX_FLAGS ${variables})
    separate_arguments(flags WINDOWS_COMMAND "${${variable}}")
    list(FILTER flags INCLUDE REGEX "^${forbidden}$")
    set(kept " ${${variable}} ")
    foreach(flag IN LISTS flags)
      string(REPLACE " ${flag} " " " kept "${kept}")
    endforeach()
    string(REGEX REPLACE " [-/]ZI " " /Zi " kept "${kept}") # Edit and Continue.
    string(STRIP "${kept}" kept)
    set(${variable} "${kept}" PARENT_SCOPE)
  endforeach()

  # A host may also give them with add_compile_options, even inside a generator expression.
  get_directory_property(options COMPILE_OPTIONS)
  list(TRANSFORM options REPLACE "(^|:)${forbidden}(>*)$" "\\1\\3")
  list(TRANSFORM options REPLACE "(^|:)[-/]ZI(>*)$" "\\1/Zi\\2")
  set_directory_properties(PROPERTIES COMPILE_OPTIONS "${options}")

  set(CMAKE_MSVC_RUNTIME_CHECKS "" PARENT_SCOPE)
  set(CMAKE_VS_JUST_MY_CODE_DEBUGGING OFF PARENT_SCOPE)
  if(CMAKE_MSVC_DEBUG_INFORMATION_FORMAT)
    string(REPLACE EditAndContinue ProgramDatabase format "${CMAKE_MSVC_DEBUG_INFORMATION_FORMAT}")
    set(CMAKE_MSVC_DEBUG_INFORMATION_FORMAT "${format}" PARENT_SCOPE)
  endif()
endfunction()

# Sets `result` to the clang-cl of the Visual Studio that holds the compiler, if this generator can use it, or else "".
function(sennet_find_clang_cl result)
  set(${result} "" PARENT_SCOPE)
  if(NOT CMAKE_CXX_COMPILER MATCHES "^(.*)/VC/Tools/MSVC/")
    return()
  endif()
  set(visual_studio "${CMAKE_MATCH_1}")
  set(host x64)
  if(CMAKE_HOST_SYSTEM_PROCESSOR STREQUAL "ARM64")
    set(host ARM64)
  endif()
  set(clang_cl "${visual_studio}/VC/Tools/Llvm/${host}/bin/clang-cl.exe")
  if(NOT EXISTS "${clang_cl}")
    return()
  endif()

  if(CMAKE_GENERATOR MATCHES "^Visual Studio")
    # The toolset is a component of its own, and consoles' platforms may lack it.
    file(GLOB toolset "${visual_studio}/MSBuild/Microsoft/VC/*/Platforms/${CMAKE_VS_PLATFORM_NAME}/PlatformToolsets/ClangCL")
    if(toolset)
      set(${result} "${clang_cl}" PARENT_SCOPE)
    endif()
  elseif(CMAKE_GENERATOR MATCHES "Ninja")
    set(${result} "${clang_cl}" PARENT_SCOPE)
  endif()
endfunction()

# A project has one C++ compiler. But clang-cl takes MSVC's flags, so it can stand in for one target, whose objects then
# have the same runtime library and iterator checks as the rest.
function(sennet_compile_with_clang_cl target clang_cl)
  if(CMAKE_GENERATOR MATCHES "^Visual Studio")
    set_target_properties(${target} PROPERTIES VS_PLATFORM_TOOLSET ClangCL)
  else()
    set_property(TARGET ${target} PROPERTY CXX_COMPILER_LAUNCHER "${CMAKE_COMMAND}" "-DCOMPILER=${clang_cl}"
                 "-DINCLUDE_PREFIX=${CMAKE_CL_SHOWINCLUDES_PREFIX}"
                 -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/replace_compiler.cmake" --)
    if(CMAKE_CXX_COMPILER_ARCHITECTURE_ID STREQUAL "ARM64")
      target_compile_options(${target} PRIVATE --target=aarch64-pc-windows-msvc)
    else()
      target_compile_options(${target} PRIVATE --target=x86_64-pc-windows-msvc)
    endif()
  endif()
  # Its /fp:precise would fuse products and sums. It has no use for a few of MSVC's flags, and precompiles differently.
  target_compile_options(${target} PRIVATE /clang:-ffp-contract=off -Wno-unused-command-line-argument -Wno-unknown-argument)
  set_target_properties(${target} PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
endfunction()
