# Newer protobuf brings a config file, and needs it to find Abseil. Debian 12's has none.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf REQUIRED)
endif()

add_library(sennet_proto STATIC sennet_onnx.proto)
protobuf_generate(TARGET sennet_proto)
target_include_directories(sennet_proto SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(sennet_proto PUBLIC protobuf::libprotobuf-lite)
target_compile_definitions(sennet_proto PUBLIC GOOGLE_PROTOBUF_NO_RTTI)
sennet_library_flags(sennet_proto)
target_compile_options(sennet_proto PRIVATE -w)
