# A game that uses Sennet. run.sh builds it outside the checkout, in each way that Sennet is shipped.
cmake_minimum_required(VERSION 3.21)
project(game LANGUAGES C CXX)
set(flags_before "${CMAKE_C_FLAGS} ${CMAKE_CXX_FLAGS} ${CMAKE_EXE_LINKER_FLAGS} ${CMAKE_BUILD_TYPE} ${CMAKE_CXX_STANDARD}")

if(SENNET_URL)
  include(FetchContent)
  FetchContent_Declare(sennet GIT_REPOSITORY ${SENNET_URL} GIT_TAG ${SENNET_TAG})
  FetchContent_MakeAvailable(sennet)
else()
  find_package(sennet 0.1 REQUIRED)
endif()

add_executable(game game.c)
target_link_libraries(game PRIVATE sennet::runtime)
sennet_add_model(game model.onnx EMBED)

# The rest tests Sennet.
if(NOT flags_before STREQUAL
   "${CMAKE_C_FLAGS} ${CMAKE_CXX_FLAGS} ${CMAKE_EXE_LINKER_FLAGS} ${CMAKE_BUILD_TYPE} ${CMAKE_CXX_STANDARD}")
  message(FATAL_ERROR "Sennet changed the game's flags")
endif()
if(TARGET sennet_replay OR TARGET sennet_run_asset)
  message(FATAL_ERROR "Sennet added its tests or samples to the game")
endif()

if(TARGET sennet::runtime_shared)
  add_executable(game_on_shared_library game.c)
  target_link_libraries(game_on_shared_library PRIVATE sennet::runtime_shared)
  sennet_add_model(game_on_shared_library model.onnx EMBED)
endif()

if(TARGET sennet::importer)
  add_executable(replay replay.cpp recording.cpp)
  target_compile_definitions(replay PRIVATE SENNET_REPLAY_IMPORTS)
  target_link_libraries(replay PRIVATE sennet::importer)
endif()
