# The native part of the wheel. Sennet's own project adds this folder when pip builds it. As a project of its own, the
# folder takes an installed Sennet instead, and so builds in seconds.
cmake_minimum_required(VERSION 3.21)
if(NOT TARGET sennet::importer)
  project(sennet_python LANGUAGES C CXX)
  find_package(sennet REQUIRED COMPONENTS importer tool)
  find_file(notices THIRD-PARTY-NOTICES.txt PATH_SUFFIXES share/doc/sennet REQUIRED NO_CACHE)
else()
  include(GNUInstallDirs)
  include(../package/notices.cmake)
  set(notices ${CMAKE_CURRENT_BINARY_DIR}/THIRD-PARTY-NOTICES.txt)
endif()
include(../compiler.cmake)

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(sennet_python NB_SUPPRESS_WARNINGS
                    native/bridge.cpp native/builder.cpp native/custom_layers.cpp native/import.cpp native/model.cpp
                    native/module.cpp native/worker.cpp)
set_target_properties(sennet_python PROPERTIES OUTPUT_NAME _native UNITY_BUILD ON)
target_link_libraries(sennet_python PRIVATE sennet::importer sennet::runtime)
sennet_warnings(sennet_python)
if(TARGET sennet_tool)
  add_dependencies(sennet_python sennet_tool)
endif()

install(TARGETS sennet_python LIBRARY DESTINATION sennet COMPONENT python)
install(PROGRAMS $<TARGET_FILE:sennet::tool> DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)

# The module also holds nanobind and its hash map, whose licence is the first comment of its header.
file(GLOB nanobind_licence ${nanobind_DIR}/../../nanobind-*.dist-info/licenses/LICENSE)
file(READ ${nanobind_DIR}/../ext/robin_map/include/tsl/robin_map.h header)
string(FIND "${header}" "#ifndef" end)
string(SUBSTRING "${header}" 0 ${end} map_licence)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/robin_map.txt "${map_licence}")
set(licences ${SKBUILD_METADATA_DIR}/licenses)
install(FILES ${notices} DESTINATION ${licences} COMPONENT python)
install(FILES ${nanobind_licence} ${CMAKE_CURRENT_BINARY_DIR}/robin_map.txt DESTINATION ${licences}/nanobind
        COMPONENT python)
