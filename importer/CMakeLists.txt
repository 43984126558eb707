find_package(Eigen3 REQUIRED NO_MODULE)

# sennet_importer_flags(TARGET)
function(sennet_importer_flags target)
  target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:sennet_runtime_headers>)
  # The heavy loops are the runtime's. The rest ships in games, and is better small.
  # GCC's -Oz only chooses shorter instructions, while Clang's gives up much speed.
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 12)
    sennet_optimize(${target} -Oz)
  else()
    sennet_optimize(${target} -Os)
  endif()
  # At -Os, GCC takes every std::optional for uninitialized.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
  sennet_compile_quickly(${target} HEADERS ${SENNET_CONTAINER_HEADERS})
endfunction()

# sennet_importer_stage(FOLDER [USED_FOLDER]...): the objects sennet_importer_FOLDER, which can include the headers of
# their own folder and of those listed, and no others of the importer.
function(sennet_importer_stage folder)
  set(target sennet_importer_${folder})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(${target} OBJECT ${sources})
  sennet_library_flags(${target})
  sennet_importer_flags(${target})
  target_include_directories(${target} PRIVATE include)
  sennet_include_folders(${target} ${folder} ${ARGN})
  set(stages ${stages} ${target} PARENT_SCOPE)
endfunction()

set(stages "")
sennet_importer_stage(session)
sennet_importer_stage(onnx session)
sennet_importer_stage(graph session)
sennet_importer_stage(boundary session graph)
sennet_importer_stage(legalize session graph boundary onnx)
sennet_importer_stage(barracuda session graph boundary)
sennet_importer_stage(builder session graph boundary onnx legalize barracuda)
sennet_importer_stage(passes session graph)
sennet_importer_stage(quantize session graph passes)
sennet_importer_stage(emit session graph)

target_link_libraries(sennet_importer_onnx PRIVATE sennet_proto)
target_link_libraries(sennet_importer_passes PRIVATE Eigen3::Eigen)
# Vectorized sums would differ between CPUs, and so would the asset. In a namespace of its own, Eigen's code cannot be
# exchanged for a host's.
target_compile_definitions(sennet_importer_passes PRIVATE EIGEN_DONT_VECTORIZE EIGEN_NO_IO Eigen=SennetEigen)
# Each family of operators has a table of this name.
set_target_properties(sennet_importer_legalize PROPERTIES UNITY_BUILD_UNIQUE_ID kOperators)

sennet_add_library(importer SOURCES import.cpp builder_api.cpp c_api/import_api.cpp c_api/builder_api.cpp
                   PARTS ${stages} ${SENNET_PROTO_PARTS})
foreach(library IN LISTS libraries)
  sennet_importer_flags(${library})
  # The runtime's shared library exports only the API, so the importer's bakes with a hidden copy of the layers.
  target_link_libraries(${library} PRIVATE $<BUILD_INTERFACE:sennet_runtime_internal> ${SENNET_PROTO_LIBRARIES})
endforeach()
target_link_libraries(sennet_importer PUBLIC sennet_runtime)
if(SENNET_HAS_SHARED)
  target_link_libraries(sennet_importer_shared INTERFACE sennet_runtime_shared)
endif()

# The private headers, for the tool and the tests.
add_library(sennet_importer_internal INTERFACE)
target_include_directories(sennet_importer_internal INTERFACE .)
target_link_libraries(sennet_importer_internal INTERFACE sennet_importer)
