# iPhones and iPads, with Xcode 15 or later.
set(CMAKE_SYSTEM_NAME iOS)
set(CMAKE_SYSTEM_PROCESSOR arm64)
set(CMAKE_OSX_ARCHITECTURES arm64 CACHE STRING "")
set(CMAKE_OSX_DEPLOYMENT_TARGET 14.0 CACHE STRING "")
# xsimd is only headers, and lies outside the SDK.
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE BOTH)
