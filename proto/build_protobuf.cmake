# protobuf-lite from SENNET_PROTOBUF_SOURCE, as objects that go into the importer. They are hidden and have a namespace
# of their own, so even the static importer links beside any other protobuf.

# The headers, and what must hold wherever they are included.
add_library(sennet_protobuf INTERFACE)
target_include_directories(sennet_protobuf SYSTEM INTERFACE ${SENNET_PROTOBUF_SOURCE}/src)
target_compile_definitions(sennet_protobuf INTERFACE google=sennet_google GOOGLE_PROTOBUF_NO_RTTI)

file(STRINGS ${SENNET_PROTOBUF_SOURCE}/cmake/libprotobuf-lite.cmake sources REGEX "/src/google/protobuf/.*\\.cc$")
list(TRANSFORM sources REPLACE "^.*(/src/google/protobuf/)" "${SENNET_PROTOBUF_SOURCE}\\1")
add_library(sennet_protobuf_objects OBJECT ${sources})
target_link_libraries(sennet_protobuf_objects PRIVATE sennet_protobuf)
sennet_library_flags(sennet_protobuf_objects)
sennet_optimize(sennet_protobuf_objects -Os)
target_compile_options(sennet_protobuf_objects PRIVATE -w)
set_target_properties(sennet_protobuf_objects PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
if(ANDROID)
  set(SENNET_PROTO_LIBRARIES log) # Where protobuf prints on Android.
endif()

# protoc runs on the build machine, and must be of the same series.
find_program(SENNET_PROTOC protoc NO_CMAKE_FIND_ROOT_PATH DOC "Compiles the schema, if it is of the series 3.21")
set(protoc ${SENNET_PROTOC})
set(protoc_version "")
if(SENNET_PROTOC)
  execute_process(COMMAND ${SENNET_PROTOC} --version OUTPUT_VARIABLE protoc_version)
endif()
if(NOT protoc_version MATCHES " 3\\.21\\.")
  message(STATUS "Sennet builds protoc for this machine, since it found none of the series 3.21")
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/protoc)
  set(protoc ${folder}/bin/protoc)
  if(CMAKE_HOST_WIN32)
    string(APPEND protoc .exe)
  endif()
  # A project of its own, so that it gets the build machine's compiler and not the target's.
  set(on_this_machine ${CMAKE_COMMAND} -E env --unset=CMAKE_TOOLCHAIN_FILE --unset=SDKROOT)
  add_custom_command(
    OUTPUT ${protoc}
    COMMAND ${on_this_machine} ${CMAKE_COMMAND} -S ${SENNET_PROTOBUF_SOURCE} -B ${folder} --log-level WARNING
            -DCMAKE_BUILD_TYPE=Debug -DCMAKE_RUNTIME_OUTPUT_DIRECTORY_DEBUG=${folder}/bin -DCMAKE_POLICY_VERSION_MINIMUM=3.5
            -Dprotobuf_BUILD_TESTS=OFF -Dprotobuf_WITH_ZLIB=OFF -Dprotobuf_INSTALL=OFF --no-warn-unused-cli
    COMMAND ${on_this_machine} ${CMAKE_COMMAND} --build ${folder} --config Debug --target protoc --parallel 2
    VERBATIM)
endif()

set(schema ${CMAKE_CURRENT_SOURCE_DIR}/sennet_onnx.proto)
add_custom_command(OUTPUT sennet_onnx.pb.cc sennet_onnx.pb.h
                   COMMAND ${protoc} --cpp_out=${CMAKE_CURRENT_BINARY_DIR} -I ${CMAKE_CURRENT_SOURCE_DIR} ${schema}
                   DEPENDS ${schema} ${protoc} VERBATIM)
