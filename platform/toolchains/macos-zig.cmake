# Universal binaries for macOS, from Linux. Nothing here can run them.
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_VERSION 22)
set(CMAKE_SYSTEM_PROCESSOR universal)
set(CMAKE_OSX_ARCHITECTURES arm64 x86_64 CACHE STRING "")
set(CMAKE_APPLE_ARCH_SYSROOTS "/;/" CACHE INTERNAL "") # zig brings its own, so there is no SDK to look for.
set(CMAKE_INSTALL_NAME_TOOL /usr/bin/llvm-install-name-tool-16 CACHE FILEPATH "")
# Apple's ar takes universal objects, and LLVM's does not.
foreach(language C CXX)
  set(CMAKE_${language}_CREATE_STATIC_LIBRARY
      "llvm-libtool-darwin-16 -static -no_warning_for_no_symbols -o <TARGET> <OBJECTS>")
endforeach()
set(zig_target aarch64-macos)
include(${CMAKE_CURRENT_LIST_DIR}/zig/zig.cmake)
# Where modules are on, the <math.h> that zig brings leaves libc++'s <float.h> half defined.
string(APPEND CMAKE_CXX_FLAGS_INIT " -fno-cxx-modules")
