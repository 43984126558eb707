# The tests and the self-test with the compilers that games ship with, and the release archives.
name: Platforms

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

env:
  # Sennet builds its own protobuf, so that the archives need none.
  VCPKG_FEATURES: -DVCPKG_MANIFEST_NO_DEFAULT_FEATURES=ON -DVCPKG_MANIFEST_FEATURES=without-protobuf

jobs:
  linux:
    runs-on: ubuntu-24.04
    container: debian:12
    steps:
      - run: apt-get update && apt-get install -y ca-certificates git
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$PWD"
      - run: .ci/run
      - run: build/release/sennet selftest
      - run: cpack --config build/release/CPackConfig.cmake -B archives
      - uses: actions/upload-artifact@v4
        with:
          name: linux
          path: archives/sennet*.*

  desktop:
    name: ${{ matrix.name }}
    runs-on: ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - name: msvc
            runner: windows-2022
            flags: -A x64 -DSENNET_KERNELS_USE_CLANG_CL=OFF
          - name: msvc-with-clang-cl-kernels
            runner: windows-2022
            flags: -A x64
            is_released: true
          - name: clang-cl
            runner: windows-2022
            flags: -A x64 -T ClangCL
          - name: xcode
            runner: macos-14
            flags: -G Xcode -DCMAKE_OSX_ARCHITECTURES=arm64;x86_64 -DCMAKE_OSX_DEPLOYMENT_TARGET=13.3
            is_released: true
    defaults:
      run:
        shell: bash
    env:
      FLAGS: ${{ matrix.flags }}
    steps:
      - uses: actions/checkout@v4
      - name: Get vcpkg
        run: git clone --depth 1 https://github.com/microsoft/vcpkg "$RUNNER_TEMP/vcpkg"
      - name: Configure
        run: |
          read -ra flags <<<"$FLAGS $VCPKG_FEATURES"
          cmake -B build "${flags[@]}" -DSENNET_PROTOBUF=DOWNLOAD -DSENNET_BUILD_SAMPLES=OFF \
            --toolchain "$RUNNER_TEMP/vcpkg/scripts/buildsystems/vcpkg.cmake"
      - run: cmake --build build --config Release --parallel
      - run: build/Release/sennet selftest
      - run: ctest --test-dir build --build-config Release --output-on-failure --parallel 4
      - name: Check the kernels of a Debug build
        run: |
          cmake --build build --config Debug --parallel --target sennet_tool
          build/Debug/sennet selftest
      - if: matrix.is_released
        run: cpack --config build/CPackConfig.cmake -C Release -B archives
      - if: matrix.is_released
        uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: archives/sennet*.*

  ios:
    runs-on: macos-14
    steps:
      - uses: actions/checkout@v4
      - run: brew install ninja xsimd eigen
      - run: cmake --preset ios -DSENNET_BUILD_IMPORTER=ON -DSENNET_PROTOBUF=DOWNLOAD -DSENNET_BUILD_TOOL=OFF
      - run: cmake --build build/ios
      - run: cpack --config build/ios/CPackConfig.cmake -B archives
      - uses: actions/upload-artifact@v4
        with:
          name: ios
          path: archives/sennet*.*

  android:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: sudo apt-get update && sudo apt-get install -y ninja-build libxsimd-dev libeigen3-dev doctest-dev protobuf-compiler qemu-user
      - name: Build
        run: |
          cmake --preset android -DSENNET_BUILD_IMPORTER=ON -DSENNET_PROTOBUF=DOWNLOAD -DSENNET_BUILD_TOOL=OFF
          cmake --build build/android
      - name: Check that the shared libraries suit pages of 16 KB
        run: |
          readelf --program-headers --wide build/android/*/libsennet_*.so |
            awk '$1 == "LOAD" { ++found; if ($NF != "0x4000") wrong = 1 } END { exit wrong || !found }'
      # A static program needs nothing of a phone, so qemu can run the NDK's code.
      - name: Run the self-test, the kernels' tests and the pinned bits
        run: |
          cmake --preset android -B build/android-tests -DSENNET_BUILD_TESTS=ON -DSENNET_INSTALL=OFF \
            -DCMAKE_EXE_LINKER_FLAGS=-static -DCMAKE_CROSSCOMPILING_EMULATOR=qemu-aarch64
          cmake --build build/android-tests
          ctest --test-dir build/android-tests --output-on-failure --parallel 4
      - run: cpack --config build/android/CPackConfig.cmake -B archives
      - uses: actions/upload-artifact@v4
        with:
          name: android
          path: archives/sennet*.*

  release:
    if: startsWith(github.ref, 'refs/tags/')
    needs: [linux, desktop, ios, android]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: archives
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" archives/* --draft --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}
