find_package(Threads REQUIRED)

add_library(sennet_platform STATIC clock.cpp cpu.cpp file_posix.cpp float_mode.cpp heap.cpp thread_posix.cpp)
target_include_directories(sennet_platform PUBLIC include)
target_link_libraries(sennet_platform PRIVATE Threads::Threads)
sennet_library_flags(sennet_platform)
