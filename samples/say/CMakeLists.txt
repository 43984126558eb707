find_package(nlohmann_json QUIET)
find_package(PkgConfig QUIET)
if(PkgConfig_FOUND)
  pkg_check_modules(SayLibraries QUIET IMPORTED_TARGET espeak-ng sndfile)
endif()
if(NOT SayLibraries_FOUND OR NOT nlohmann_json_FOUND OR CMAKE_CROSSCOMPILING)
  message(STATUS "The say sample is left out: it needs espeak-ng, libsndfile, nlohmann-json and a native build")
  return()
endif()

add_library(sennet_say_voice STATIC phonemes.cpp voice.cpp)
target_link_libraries(sennet_say_voice PUBLIC sennet::importer sennet::runtime PkgConfig::SayLibraries
                      PRIVATE nlohmann_json::nlohmann_json)
sennet_warnings(sennet_say_voice)
# The time is spent in the libraries, and JSON is slow to optimize.
target_compile_options(sennet_say_voice PRIVATE "$<$<NOT:$<CXX_COMPILER_ID:MSVC>>:-O0>")

add_executable(sennet_say main.cpp)
target_link_libraries(sennet_say PRIVATE sennet_say_voice)
set_target_properties(sennet_say PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/..)
sennet_warnings(sennet_say)
