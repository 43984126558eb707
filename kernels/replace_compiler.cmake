# A compiler launcher that gives MSVC's arguments to clang-cl:
#   cmake -DCOMPILER=clang-cl -DINCLUDE_PREFIX=text -P replace_compiler.cmake -- cl ARGUMENT...
cmake_minimum_required(VERSION 3.21)

set(arguments "")
math(EXPR last "${CMAKE_ARGC} - 1")
foreach(index RANGE ${last})
  string(REPLACE ";" "\\;" argument "${CMAKE_ARGV${index}}")
  if(DEFINED first_argument AND index GREATER_EQUAL first_argument)
    # A backslash at the end, as in /Fd's folder, would escape the list's separator.
    string(REGEX REPLACE "\\\\$" "/" argument "${argument}")
    list(APPEND arguments "${argument}")
  elseif(argument STREQUAL "--")
    math(EXPR first_argument "${index} + 2")
  endif()
endforeach()

execute_process(COMMAND "${COMPILER}" ${arguments} RESULT_VARIABLE result OUTPUT_VARIABLE output)
# Ninja learns the headers from lines that start as MSVC's do, which depends on Visual Studio's language.
if(INCLUDE_PREFIX)
  string(REPLACE "Note: including file:" "${INCLUDE_PREFIX}" output "${output}")
endif()
if(output)
  message(NOTICE "${output}")
endif()
if(NOT result EQUAL 0)
  message(FATAL_ERROR "${COMPILER} failed: ${result}")
endif()
