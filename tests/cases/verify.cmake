# Runs `sennet verify` on a folder, and passes only if exactly the expected cases fail.
#   cmake -DSENNET=COMMAND -DFOLDER=DIR [-DFLAGS=FLAG;...] [-DEXPECTED=CASE;...] -P verify.cmake
if(NOT IS_DIRECTORY "${FOLDER}")
  message("Skipped, for want of the folder ${FOLDER}")
  return()
endif()

execute_process(COMMAND ${SENNET} verify ${FOLDER} ${FLAGS} RESULT_VARIABLE status OUTPUT_VARIABLE report
                ERROR_VARIABLE diagnostics)
message("${report}")
if(NOT status MATCHES "^[01]$" OR NOT report MATCHES "(^|\n)[1-9][0-9]* passed, ")
  message(FATAL_ERROR "sennet ended with \"${status}\":\n${diagnostics}")
endif()

string(REGEX MATCHALL "\nFAIL [^:]+" failed "\n${report}")
list(TRANSFORM failed REPLACE "\nFAIL " "")
list(SORT failed)
set(expected ${EXPECTED})
list(SORT expected)
if(NOT "${failed}" STREQUAL "${expected}")
  message(FATAL_ERROR "The cases that failed are [${failed}], expected [${expected}]")
endif()
