set(SENNET_USES_PTHREADS ON PARENT_SCOPE)

add_library(sennet_platform OBJECT clock.cpp cpu.cpp file_posix.cpp float_mode.cpp heap.cpp thread_posix.cpp)
target_include_directories(sennet_platform PRIVATE include)
sennet_library_flags(sennet_platform)
