find_package(SDL2 CONFIG QUIET)
find_package(Threads)
# SDL2test is part of SDL2, and has its small font.
if(NOT TARGET SDL2::SDL2test OR NOT Threads_FOUND OR CMAKE_CROSSCOMPILING)
  message(STATUS "The shoal sample is left out: it needs SDL2 and a native build")
  return()
endif()

# All of the game but its window.
add_library(sennet_shoal_game STATIC game.cpp lagoon.cpp live_model.cpp terrain.cpp)
target_link_libraries(sennet_shoal_game PUBLIC sennet::importer sennet::runtime Threads::Threads)
target_compile_definitions(sennet_shoal_game PUBLIC SHOAL_MODELS="${CMAKE_CURRENT_SOURCE_DIR}")
sennet_warnings(sennet_shoal_game)
sennet_compile_quickly(sennet_shoal_game HEADERS <future>)

add_executable(sennet_shoal main.cpp view.cpp)
target_link_libraries(sennet_shoal PRIVATE sennet_shoal_game SDL2::SDL2test $<TARGET_NAME_IF_EXISTS:SDL2::SDL2main>
                                           SDL2::SDL2)
set_target_properties(sennet_shoal PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/..)
sennet_warnings(sennet_shoal)
sennet_compile_quickly(sennet_shoal HEADERS <future>)
