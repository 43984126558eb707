# Writes THIRD-PARTY-NOTICES.txt: what this build links in, and the licences' texts as its packages give them.

set(notices_list "")
set(notices_texts "")

# sennet_add_notice(NAME LICENCE LINKED_INTO HOME PACKAGE...): the packages are its names in Debian and vcpkg.
function(sennet_add_notice name licence linked_into home)
  string(APPEND notices_list "- ${name} (${licence}), in ${linked_into}: ${home}\n")
  set(folders ${ARGN})
  list(TRANSFORM ARGN PREPEND doc/ OUTPUT_VARIABLE debian_folders)
  list(APPEND folders ${debian_folders})
  list(TRANSFORM folders PREPEND share/)
  if(name STREQUAL "protobuf-lite" AND SENNET_PROTOBUF_SOURCE)
    set(text_file ${SENNET_PROTOBUF_SOURCE}/LICENSE)
  else()
    find_file(text_file copyright PATHS ${CMAKE_PREFIX_PATH} /usr PATH_SUFFIXES ${folders}
              NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH NO_CACHE)
  endif()
  if(text_file)
    file(READ ${text_file} text)
    # Debian's files refer to the longer licences.
    string(REGEX MATCH "/usr/share/common-licenses/MPL-2\\.0" referred "${text}")
    if(referred AND EXISTS ${referred})
      file(READ ${referred} referred_text)
      string(APPEND text "\n${referred_text}")
    endif()
  else()
    set(text "This build did not find the text. Copy it from ${home} before you ship.\n")
    message(WARNING "THIRD-PARTY-NOTICES.txt will lack the licence text of ${name}")
  endif()
  set(notices_list "${notices_list}" PARENT_SCOPE)
  set(notices_texts "${notices_texts}\n======== ${name} ========\n\n${text}" PARENT_SCOPE)
endfunction()

sennet_add_notice(xsimd BSD-3-Clause "the runtime, and so in everything" https://github.com/xtensor-stack/xsimd
                  xsimd libxsimd-dev)
if(TARGET sennet::importer)
  sennet_add_notice(protobuf-lite BSD-3-Clause "the importer" https://protobuf.dev protobuf libprotobuf-dev)
  sennet_add_notice(Eigen MPL-2.0 "the importer, unchanged" https://gitlab.com/libeigen/eigen eigen3 libeigen3-dev)
endif()
if(TARGET sennet_tool)
  sennet_add_notice(CLI11 BSD-3-Clause "the sennet command" https://github.com/CLIUtils/CLI11 cli11 libcli11-dev)
  sennet_add_notice("JSON for Modern C++" MIT "the sennet command" https://github.com/nlohmann/json
                    nlohmann-json nlohmann-json3-dev)
  sennet_add_notice(stb "MIT or public domain" "the sennet command" https://github.com/nothings/stb stb libstb-dev)
endif()

file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/THIRD-PARTY-NOTICES.txt
     "Sennet ${PROJECT_VERSION} holds code of these projects. Ship the notices of the parts that your game links.\n\n"
     "${notices_list}${notices_texts}")
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/THIRD-PARTY-NOTICES.txt TYPE DOC)
