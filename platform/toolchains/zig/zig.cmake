# Clang and libc++ from zig, which brings the headers and libraries of other systems. Set `zig_target` first, and ZIG in
# the environment.
set(CMAKE_C_COMPILER ${CMAKE_CURRENT_LIST_DIR}/compile.sh cc ${zig_target})
set(CMAKE_CXX_COMPILER ${CMAKE_CURRENT_LIST_DIR}/compile.sh c++ ${zig_target})
set(CMAKE_AR /usr/bin/llvm-ar-16 CACHE FILEPATH "")
set(CMAKE_RANLIB /usr/bin/llvm-ranlib-16 CACHE FILEPATH "")
set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
# zig adds debug information unless it is told not to, which doubles the time.
set(CMAKE_C_FLAGS_INIT -g0)
set(CMAKE_CXX_FLAGS_INIT -g0)
include(${CMAKE_CURRENT_LIST_DIR}/../header-libraries.cmake)
