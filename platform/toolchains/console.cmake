# Stands in for a closed platform: the build machine's compiler, without the operating system's services and with only
# one kernel set, as a console has only one CPU. Start a real port from a copy.
set(SENNET_USE_SYSTEM OFF CACHE BOOL "")
if(CMAKE_HOST_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  set(SENNET_KERNEL_SETS avx2 CACHE STRING "")
endif()
