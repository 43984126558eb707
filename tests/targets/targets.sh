# shellcheck shell=bash disable=SC2034,SC2154
# What `./dev test TARGET` does. `dev` sources it, and passes CMake flags on to each test_ function.

readonly targets=(aarch64 aarch64-unfused old-x86 console windows wasm clang newest package sanitize tsan)
readonly aarch64_packages=(g++-aarch64-linux-gnu qemu-user libstdc++6:arm64 libprotobuf-dev:arm64)

# Leaves the bits of the release build in build/release/recording, for another build to repeat.
record() {
  build release sennet_record
  SKIP_TESTS='' run_tests release --tests-regex '^bits_record$' >/dev/null
}

# port PRESET [CMAKE FLAG]...
port() {
  record
  build "$1" all "${@:2}"
  run_tests "$1"
}

test_aarch64() {
  need "${aarch64_packages[@]}"
  port aarch64 "$@"
}

test_aarch64-unfused() {
  need "${aarch64_packages[@]}"
  port aarch64-unfused "$@"
}

test_old-x86() {
  need qemu-user
  build release all "$@"
  run_tests old-x86
}

test_console() { port console "$@"; }

test_windows() {
  need g++-mingw-w64-x86-64-posix wine64 wine
  export WINEPREFIX=$root/build/windows/wine WINEDEBUG=-all LC_ALL=C.UTF-8
  mkdir -p "$WINEPREFIX"
  wineboot --init >/dev/null 2>&1
  port windows "$@"
}

test_wasm() {
  need emscripten
  export NODE_PATH=/usr/share/nodejs
  port wasm "$@"
}

# Debian's protobuf is built for libstdc++. This one is for libc++, and can go inside a shared library.
test_clang() {
  need clang-16 libc++-16-dev libc++abi-16-dev dpkg-dev
  local protobuf=$root/build/clang-protobuf
  unpack_source protobuf "$protobuf"
  cmake -S "$protobuf/source" -B "$protobuf" -G Ninja --log-level WARNING -DCMAKE_POSITION_INDEPENDENT_CODE=ON \
    --toolchain "$root/platform/toolchains/clang-libcxx.cmake" -DCMAKE_BUILD_TYPE=MinSizeRel \
    -Dprotobuf_BUILD_TESTS=OFF -Dprotobuf_WITH_ZLIB=OFF -Dprotobuf_INSTALL=OFF >/dev/null
  cmake --build "$protobuf" --target libprotobuf-lite
  port clang "$@"
  echo "The shared importer, in a process that has another protobuf"
  LD_PRELOAD=$(c++ -print-file-name=libprotobuf-lite.so) "$root/build/clang/tests/targets/sennet_replay_shared" "$build_dir/recording"
}

test_newest() {
  if ! command -v micromamba >/dev/null; then
    echo "error: the newest libraries come from conda-forge with micromamba, which is not installed" >&2
    exit 1
  fi
  local libraries=$root/build/newest-libraries
  [[ -d $libraries ]] || micromamba create -y -q -p "$libraries" -c conda-forge xsimd eigen libprotobuf doctest
  micromamba list -p "$libraries" | grep -E ' (xsimd|eigen|libprotobuf|doctest) '
  port newest "$@"
}

test_package() {
  need git pkgconf dpkg-dev file
  build release all "$@"
  record
  local way
  for way in installed packages fetched by_hand; do "$root/tests/package/run.sh" "$way" "$build_dir"; done
}

test_sanitize() {
  build sanitize all "$@"
  run_tests sanitize
}

test_tsan() {
  build tsan all "$@"
  run_tests tsan
}
