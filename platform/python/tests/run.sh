#!/usr/bin/env bash
# run.sh PREFIX [PYTEST FLAG]...: builds the wheel over an installed Sennet, and tests it in a fresh virtual environment.
# The wheel stays in build/python/wheel, and the compile commands for clang-tidy in build/python/native.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$here/../../.." && pwd)
prefix=$1
built=$root/build/python
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_QUIET=1

# Without pip's own isolation, the build's paths stay the same, and a second build compiles only what has changed.
[[ -d $built/builder ]] || /usr/bin/python3 -m venv "$built/builder"
"$built/builder/bin/pip" install nanobind==3.1.0 scikit-build-core==1.2.1
rm -rf "$built/wheel"
found="sennet_DIR=$prefix/lib/cmake/sennet;CMAKE_PREFIX_PATH=$prefix" # CMake would keep an earlier prefix.
SKBUILD_CMAKE_SOURCE_DIR=platform/python SKBUILD_BUILD_DIR=$built/native \
  SKBUILD_CMAKE_DEFINE="$found;SENNET_WERROR=ON;CMAKE_EXPORT_COMPILE_COMMANDS=ON" \
  "$built/builder/bin/pip" wheel --no-build-isolation --no-deps --wheel-dir "$built/wheel" "$root"

cd "$work"
/usr/bin/python3 -m venv venv
venv/bin/pip install --no-compile "$built"/wheel/sennet-*.whl onnx==1.21.0 pytest==9.2.0 tokenizers==1.0.1
SENNET_TOOL=$prefix/bin/sennet venv/bin/pytest --quiet -p no:cacheprovider "$here" "${@:2}"
