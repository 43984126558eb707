add_library(sennet_proto_objects OBJECT sennet_onnx.proto)
protobuf_generate(TARGET sennet_proto_objects)

# The generated header. Its code is part of the importer.
add_library(sennet_proto INTERFACE)
add_dependencies(sennet_proto sennet_proto_objects)
target_include_directories(sennet_proto SYSTEM INTERFACE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(sennet_proto INTERFACE protobuf::libprotobuf-lite)
target_compile_definitions(sennet_proto INTERFACE GOOGLE_PROTOBUF_NO_RTTI)

target_link_libraries(sennet_proto_objects PRIVATE protobuf::libprotobuf-lite)
target_include_directories(sennet_proto_objects PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(sennet_proto_objects PRIVATE GOOGLE_PROTOBUF_NO_RTTI)
sennet_library_flags(sennet_proto_objects)
target_compile_options(sennet_proto_objects PRIVATE -w)
