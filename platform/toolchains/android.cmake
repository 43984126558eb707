# 64-bit ARM phones, with the NDK that ANDROID_NDK_HOME names.
if(NOT IS_DIRECTORY "$ENV{ANDROID_NDK_HOME}")
  message(FATAL_ERROR "Set ANDROID_NDK_HOME to the folder of the Android NDK, r26 or later")
endif()
set(ANDROID_ABI arm64-v8a CACHE STRING "")
set(ANDROID_PLATFORM android-24 CACHE STRING "")
include($ENV{ANDROID_NDK_HOME}/build/cmake/android.toolchain.cmake)
# xsimd is only headers, and lies outside the NDK.
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE BOTH)
include(${CMAKE_CURRENT_LIST_DIR}/header-libraries.cmake)
