# shellcheck shell=bash disable=SC2034,SC2154
# What `./dev test TARGET` does. `dev` sources it, and passes CMake flags on to each test_ function.

readonly targets=(aarch64 aarch64-unfused aarch64-clang old-x86 console windows windows-clang windows-arm64 macos wasm
  browser clang newest package each-file sanitize tsan godot dotnet python python-git)
readonly aarch64_packages=(g++-aarch64-linux-gnu qemu-user libstdc++6:arm64 libprotobuf-dev:arm64)
readonly clang_packages=(clang-16 libc++-16-dev libc++abi-16-dev)

# shellcheck source=platform/godot/test.sh
source "$root/platform/godot/test.sh"
# shellcheck source=platform/dotnet/test.sh
source "$root/platform/dotnet/test.sh"
# shellcheck source=platform/python/test.sh
source "$root/platform/python/test.sh"

readonly unoptimized=(-DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=)
readonly own_protobuf=-DSENNET_PROTOBUF=$root/build/protobuf/source

# Debian's source of protobuf, for `own_protobuf`.
get_protobuf() {
  need dpkg-dev
  unpack_source protobuf "$root/build/protobuf"
}

readonly installed_dir=$root/build/installed

# install_release [CMAKE FLAG]...: builds Sennet, and installs it in `installed_dir` for a binding to pack.
install_release() {
  build_release "$@"
  cmake --install "$build_dir" --prefix "$installed_dir" --strip >/dev/null
}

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

test_aarch64-clang() {
  need "${aarch64_packages[@]}" clang-19
  port aarch64-clang "$@"
}

test_old-x86() {
  need qemu-user
  build release all "$@"
  run_tests old-x86
}

test_console() { port console "$@"; }

start_wine() {
  need wine64 wine
  export WINEPREFIX=$root/build/wine WINEDEBUG=-all LC_ALL=C.UTF-8
  mkdir -p "$WINEPREFIX"
  wineboot --init >/dev/null 2>&1
}

# From its makers' package on PyPI.
get_zig() {
  need python3-venv llvm-16
  local folder=$root/build/zig
  /usr/bin/python3 -m venv "$folder"
  "$folder/bin/pip" install --quiet --disable-pip-version-check ziglang==0.17.1
  ZIG=$(echo "$folder"/lib/python3*/site-packages/ziglang/zig)
  export ZIG CCACHE_DISABLE=1
}

test_windows() {
  need g++-mingw-w64-x86-64-posix
  start_wine
  get_protobuf
  port windows "$own_protobuf" "$@"
}

test_windows-clang() {
  start_wine
  get_protobuf
  record
  get_zig
  build windows-clang all "$own_protobuf" -DSENNET_SKIPPED_SUITES='importer;fuzz' "$@"
  run_tests windows-clang
}

# link_only PRESET PATTERN [CMAKE FLAG]...: builds what nothing here can run, and checks what `file` calls the results.
link_only() {
  need file
  get_protobuf
  get_zig
  build "$1" sennet_linked "$own_protobuf" "${@:3}"
  local binary
  while read -r binary; do
    [[ $(file --brief --dereference "$binary" | tr '\n' ' ') =~ $2 ]] || {
      echo "error: $binary is not for $1" >&2
      exit 1
    }
    echo "Linked, not run: ${binary#"$root/"}"
  done <"$root/build/$1/linked.txt"
}

test_windows-arm64() { link_only windows-arm64 'PE32\+ .*Aarch64' "$@"; }

test_macos() { link_only macos 'Mach-O universal .*x86_64.*arm64' "$@"; }

# from_conda_forge FOLDER PACKAGE...
from_conda_forge() {
  if ! command -v micromamba >/dev/null; then
    echo "error: ${*:2} come from conda-forge with micromamba, which is not installed" >&2
    exit 1
  fi
  [[ -d $1 ]] || micromamba create -y -q -p "$1" -c conda-forge "${@:2}"
}

# conda-forge pairs Emscripten with a wasm-opt that is too old for it, and a link at -O1 does not call that.
readonly without_wasm_opt=-DCMAKE_EXE_LINKER_FLAGS_RELEASE=-O1

# Debian's is too old for the importer.
get_emscripten() {
  from_conda_forge "$root/build/emscripten" emscripten=4.0.9 nodejs
  export PATH=$root/build/emscripten/bin:$PATH CCACHE_DISABLE=1
}

test_wasm() {
  record
  get_emscripten
  build wasm all "$without_wasm_opt" "$@"
  run_tests wasm
}

test_browser() {
  need chromium
  get_protobuf
  record
  get_emscripten
  build browser all "$own_protobuf" "$without_wasm_opt" "$@"
  run_tests browser
}

# Debian's protobuf is built for libstdc++.
test_clang() {
  need "${clang_packages[@]}"
  get_protobuf
  port clang "$own_protobuf" "$@"
}

test_newest() {
  local libraries=$root/build/newest-libraries
  from_conda_forge "$libraries" xsimd eigen libprotobuf doctest
  micromamba list -p "$libraries" | grep -E ' (xsimd|eigen|libprotobuf|doctest) '
  port newest "$@"
}

test_package() {
  need git pkgconf dpkg-dev file
  build_release "$@"
  record
  local way
  for way in installed packages fetched by_hand; do "$root/tests/package/run.sh" "$way" "$build_dir"; done
}

# A file that lacks an include still compiles together with its neighbours.
test_each-file() { build each-file all "${unoptimized[@]}" "$@"; }

test_sanitize() {
  build sanitize all "$@"
  run_tests sanitize
}

test_tsan() {
  build tsan all "$@"
  run_tests tsan
}
