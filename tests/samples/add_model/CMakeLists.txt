# A game with one language enabled, for ../add_model.cmake.
cmake_minimum_required(VERSION 3.21)
project(game LANGUAGES ${LANGUAGE})
include(SennetAddModel)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}>)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_EXTENSIONS OFF)
if(NOT MSVC)
  add_compile_options(-Wall -Wextra -Wpedantic -Werror)
endif()
set(main ${PROJECT_BINARY_DIR}/compare.c)
if(LANGUAGE STREQUAL "CXX")
  string(APPEND main pp)
endif()
configure_file(compare.c ${main} COPYONLY)

add_executable(first ${main})
sennet_add_model(first "the model.onnx" EMBED)
sennet_add_model(first "the model.onnx" NAME renamed DESTINATION data OPTIONS --rename x=new_name)

add_subdirectory(elsewhere)
sennet_add_model(second "the model.onnx" EMBED)

if(CLASH)
  sennet_add_model(second "the model.onnx" OPTIONS --no-optimize)
endif()
