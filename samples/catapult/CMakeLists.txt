# A project of its own: copy the folder, and point CMAKE_PREFIX_PATH at an installed Sennet.
cmake_minimum_required(VERSION 3.21)
project(catapult C CXX)
if(NOT TARGET sennet::runtime)
  find_package(sennet REQUIRED)
endif()

add_executable(sennet_catapult main.cpp)
target_link_libraries(sennet_catapult PRIVATE sennet::importer)

add_executable(sennet_catapult_c main.c)
target_link_libraries(sennet_catapult_c PRIVATE sennet::runtime)
sennet_add_model(sennet_catapult_c catapult.onnx EMBED)
