# xsimd and doctest are only headers, but Debian files them beside the build machine's C library, which a cross
# compiler must not see. So a cross build gets packages of its own that link to them alone.
get_property(in_try_compile GLOBAL PROPERTY IN_TRY_COMPILE)
foreach(target xsimd doctest::doctest)
  string(REGEX REPLACE "::.*" "" package ${target})
  if(IS_DIRECTORY /usr/include/${package} AND NOT DEFINED ${package}_DIR AND NOT in_try_compile)
    set(${package}_DIR ${CMAKE_BINARY_DIR}/header-libraries/${package} CACHE PATH "")
    file(WRITE ${${package}_DIR}/${package}-config.cmake
      "if(NOT TARGET ${target})\n"
      "  add_library(${target} INTERFACE IMPORTED)\n"
      "  target_include_directories(${target} INTERFACE \${CMAKE_CURRENT_LIST_DIR})\n"
      "endif()\n")
    file(CREATE_LINK /usr/include/${package} ${${package}_DIR}/${package} SYMBOLIC)
  endif()
endforeach()
