#!/usr/bin/env bash
# run.sh WAY BUILD_DIR: ships that build in one of the ways below, and has a game in a temporary folder use it.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$here/../..
built=$(cd "$2" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir game
cp "$here"/{CMakeLists.txt,game.c} "$root"/tests/targets/{{host,recording,variants}.h,{recording,replay}.cpp} game
cp "$root/samples/gestures/gestures.onnx" game/model.onnx

# play CMAKE_FLAG...: builds and runs the game. With the importer, it must also give the bits of the recording.
play() {
  cmake -S game -B out -G Ninja --log-level WARNING "$@"
  cmake --build out
  out/game
  [[ ! -e out/replay ]] || out/replay "$built/recording"
}

installed() {
  cmake --install "$built" --prefix first >/dev/null
  mv first "moved prefix"
  play -DCMAKE_PREFIX_PATH="$work/moved prefix"
  [[ -e out/replay ]]

  echo "What a studio needs beside the libraries"
  local docs="moved prefix/share/doc/sennet"
  grep -q 'Redistribution and use in source and binary forms' "$docs/THIRD-PARTY-NOTICES.txt"
  grep -q 'Mozilla Public License' "$docs/THIRD-PARTY-NOTICES.txt"
  out/game_on_shared_library
  cmake -S "$docs/samples/catapult" -B catapult -G Ninja --log-level WARNING -DCMAKE_PREFIX_PATH="$work/moved prefix"
  cmake --build catapult
  catapult/sennet_catapult_c

  echo "Each public header alone"
  for header in "moved prefix"/include/sennet/*.h; do
    c++ -std=c++20 -Wall -Wextra -Wpedantic -Werror -fsyntax-only -I "moved prefix/include" -include "$header" -x c++ /dev/null
  done

  echo "pkg-config"
  mv "moved prefix" prefix
  PKG_CONFIG_PATH=$(dirname "$(find "$work/prefix" -name sennet.pc)")
  export PKG_CONFIG_PATH LD_LIBRARY_PATH=$PKG_CONFIG_PATH/..
  prefix/bin/sennet import game/model.onnx -o model.sennet --embed model_asset.c >/dev/null
  cp "$(find out -name model_asset.h)" .
  # shellcheck disable=SC2046
  cc -std=c99 -Wall -Wextra -Wpedantic -Werror game/game.c model_asset.c -I . $(pkg-config --cflags --libs sennet) -o in_c
  ./in_c
  # shellcheck disable=SC2046
  c++ -std=c++20 -DSENNET_REPLAY_IMPORTS game/re{cording,play}.cpp $(pkg-config --cflags --libs sennet-importer) -o replay
  ./replay "$root/tests/targets/pinned"
}

# As a game that has no protobuf.
packages() {
  cpack --config "$built/CPackConfig.cmake" -G "TGZ;DEB" -B "$work" >/dev/null
  dpkg-deb --field sennet_*.deb Package Version Depends
  dpkg-deb --extract sennet_*.deb deb
  play -DCMAKE_PREFIX_PATH="$work/deb/usr" -DCMAKE_DISABLE_FIND_PACKAGE_Protobuf=ON
  rm -r out
  mkdir archive
  tar -xf sennet-*.tar.gz -C archive --strip-components 1
  play -DCMAKE_PREFIX_PATH="$work/archive" -DCMAKE_DISABLE_FIND_PACKAGE_Protobuf=ON
}

# The last commit, under flags that would change the bits if they reached Sennet's arithmetic.
fetched() {
  play -DSENNET_URL="file://$(cd "$root" && pwd)" -DSENNET_TAG="$(git -C "$root" rev-parse HEAD)" \
    -DSENNET_HOST_TOOL="$built/sennet" -DCMAKE_CXX_FLAGS="-O3 -ffast-math -ffp-contract=fast -march=native -flto" \
    -DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON
  [[ -e out/replay ]]
}

# With the commands of docs/porting.md.
by_hand() {
  cp -r "$root"/{kernels,platform,runtime} .
  # shellcheck disable=SC2016
  sed -n '/^## Without CMake/,$p' "$root/docs/porting.md" | sed -n '/^```sh/,/^```$/p' | grep -v '^```' | bash -e
  c++ -std=c++20 -I runtime/include game/re{cording,play}.cpp libsennet_runtime.a -o replay
  ./replay "$root/tests/targets/pinned"
}

"$1"
