# A page that imports an .onnx file and runs it in frames. Serve this folder of the build.
add_executable(sennet_web bridge.cpp)
target_link_libraries(sennet_web PRIVATE sennet::importer)
sennet_warnings(sennet_web)
target_link_options(sennet_web PRIVATE
  --no-entry -sEXPORT_ES6=1 -sENVIRONMENT=web -sALLOW_MEMORY_GROWTH=1
  -sSTACK_SIZE=1MB # Emscripten's 64 KB is too little to import nested graphs.
  -sEXPORTED_FUNCTIONS=_malloc,_free -sEXPORTED_RUNTIME_METHODS=HEAPU8,HEAPF64,UTF8ToString)
configure_file(index.html index.html COPYONLY)
configure_file(page.js page.js COPYONLY)
configure_file(../catapult/catapult.onnx catapult.onnx COPYONLY)
