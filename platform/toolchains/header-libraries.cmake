# These libraries are only headers, but Debian files them beside the build machine's C library, which a cross compiler
# must not see. So a cross build gets packages of its own that link to them alone.

# sennet_offer_headers(TARGET FOLDER), where /usr/include/FOLDER holds the headers.
function(sennet_offer_headers target folder)
  string(REGEX REPLACE "::.*" "" package ${target})
  if(NOT IS_DIRECTORY /usr/include/${folder} OR DEFINED ${package}_DIR)
    return()
  endif()
  set(${package}_DIR ${CMAKE_BINARY_DIR}/header-libraries/${package} CACHE PATH "")
  file(WRITE ${${package}_DIR}/${package}Config.cmake
    "if(NOT TARGET ${target})\n"
    "  add_library(${target} INTERFACE IMPORTED)\n"
    "  target_include_directories(${target} INTERFACE \${CMAKE_CURRENT_LIST_DIR})\n"
    "endif()\n")
  cmake_path(GET folder FILENAME included_as)
  file(CREATE_LINK /usr/include/${folder} ${${package}_DIR}/${included_as} SYMBOLIC)
endfunction()

get_property(in_try_compile GLOBAL PROPERTY IN_TRY_COMPILE)
if(NOT in_try_compile)
  sennet_offer_headers(xsimd xsimd)
  sennet_offer_headers(doctest::doctest doctest)
  sennet_offer_headers(Eigen3::Eigen eigen3/Eigen)
  sennet_offer_headers(CLI11::CLI11 CLI)
  sennet_offer_headers(nlohmann_json::nlohmann_json nlohmann)
  if(IS_DIRECTORY /usr/include/stb)
    set(STB_INCLUDE_DIR /usr/include/stb CACHE PATH "")
  endif()
endif()
