# 64-bit Windows from Clang with libc++, run under Wine.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
set(CMAKE_RC_COMPILER llvm-rc-16)
set(CMAKE_CROSSCOMPILING_EMULATOR wine)
set(zig_target x86_64-windows-gnu)
include(${CMAKE_CURRENT_LIST_DIR}/zig/zig.cmake)
