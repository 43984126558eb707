# Flags for Sennet's own targets. None of them reaches a host project.

function(sennet_warnings target)
  target_compile_features(${target} PRIVATE cxx_std_20)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF)
  if(MSVC)
    target_compile_options(${target} PRIVATE /W3 /utf-8 $<$<BOOL:${SENNET_WERROR}>:/WX>)
  else()
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers
                                             $<$<BOOL:${SENNET_WERROR}>:-Werror>)
  endif()
endfunction()

# For code that ships in a game. Equal bits need the arithmetic exactly as written, whatever flags the host sets.
function(sennet_library_flags target)
  sennet_warnings(${target})
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
                                             POSITION_INDEPENDENT_CODE ON)
  if(MSVC)
    target_compile_options(${target} PRIVATE /fp:precise /GR- /EHs-c-)
    target_compile_definitions(${target} PRIVATE _HAS_EXCEPTIONS=0)
  else()
    target_compile_options(${target} PRIVATE -fno-exceptions -fno-rtti -fno-fast-math -ffp-contract=off
                                             -fno-math-errno -ffunction-sections -fdata-sections)
  endif()
endfunction()
