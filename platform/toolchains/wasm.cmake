# WebAssembly with SIMD, from the Emscripten SDK or else Debian's emscripten, run under Node.js.
if(DEFINED ENV{EMSDK})
  include($ENV{EMSDK}/upstream/emscripten/cmake/Modules/Platform/Emscripten.cmake)
else()
  include(/usr/share/emscripten/cmake/Modules/Platform/Emscripten.cmake)
endif()
include(${CMAKE_CURRENT_LIST_DIR}/header-libraries.cmake)
