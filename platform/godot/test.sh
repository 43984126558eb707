# shellcheck shell=bash disable=SC2154
# What `./dev test godot` does. tests/targets/targets.sh sources it.

readonly godot_dir=$root/build/godot

# unpack_unstable FOLDER PACKAGE...: leaves those packages of Debian's unstable suite, and all that they need, in
# FOLDER/root. It installs nothing, and leaves the system's apt as it was.
unpack_unstable() {
  local mirror
  # shellcheck disable=SC2016
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sort -u | head -1)
  if [[ -z $mirror ]]; then
    echo "error: apt knows no mirror of Debian; set GODOT and GODOT_TEMPLATE (see docs/godot.md)" >&2
    exit 1
  fi
  mkdir -p "$1"/{lists/partial,archives/partial,none}
  touch "$1/status"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror sid main" >"$1/sources.list"
  local private=(-qq -o "Dir::Etc::SourceList=$1/sources.list" -o "Dir::Etc::SourceParts=$1/none" -o "Dir::Cache=$1"
    -o "Dir::State::Lists=$1/lists" -o "Dir::State::Status=$1/status" -o Acquire::Languages=none -o Debug::NoLocking=1)
  apt-get "${private[@]}" update
  apt-get "${private[@]}" install --download-only -y --no-install-recommends "${@:2}"
  printf '%s\0' "$1"/archives/*.deb | xargs -0 -P "$(nproc)" -I {} dpkg-deb -x {} "$1/root"
  rm -r "$1"/{lists,archives}
}

# Sets GODOT and GODOT_TEMPLATE, unless GODOT is set. Debian 12 has only Godot 3, so Godot 4 runs on newer libraries
# of its own.
get_godot() {
  [[ -z ${GODOT:-} ]] || return 0
  local folder=$godot_dir/debian
  export GODOT=$godot_dir/godot GODOT_TEMPLATE=$folder/root/usr/bin/godot-template-release
  [[ ! -e $GODOT ]] || return 0
  need patchelf debian-archive-keyring
  echo "Getting Godot from Debian's unstable suite" >&2
  rm -rf "$folder"
  unpack_unstable "$folder" godot godot-template-release
  local loader libraries
  loader=$(echo "$folder"/root/usr/lib/*/ld-linux*.so.*)
  libraries=$(dirname "$loader")
  patchelf --set-interpreter "$loader" --force-rpath --set-rpath "$libraries:$libraries/pulseaudio" \
    "$folder/root/usr/bin/godot" "$GODOT_TEMPLATE"
  patchelf --remove-rpath "$libraries/libpulse.so.0" # Its own leads out of the folder.
  ln -sf "$folder/root/usr/bin/godot" "$GODOT"
}

# build_godot_addon [CMAKE FLAG]...: from the Sennet that is installed in SENNET_PREFIX, or else from build/release.
build_godot_addon() {
  get_godot
  if [[ -z ${SENNET_PREFIX:-} ]]; then
    SENNET_PREFIX=$godot_dir/sennet
    build_release "$@"
    cmake --install "$build_dir" --prefix "$SENNET_PREFIX" >/dev/null
  fi
  cmake -S "$root/platform/godot" -B "$godot_dir" -G Ninja --log-level WARNING --no-warn-unused-cli -DGODOT="$GODOT" \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE='-O2 -DNDEBUG' -DCMAKE_EXPORT_COMPILE_COMMANDS=ON \
    -DCMAKE_PREFIX_PATH="$SENNET_PREFIX" -Usennet_DIR -USENNET_NOTICES "$@" >/dev/null
  cmake --build "$godot_dir"
  mkdir -p "$godot_dir/demo"
  cp -r "$root/platform/godot/demo/." "$godot_dir/addons" "$godot_dir/demo"
}

test_godot() {
  build_godot_addon "$@"
  "$root/platform/godot/tests/run.sh" "$godot_dir/addons" "$SENNET_PREFIX/bin/sennet"
  echo "The add-on is ${godot_dir#"$root/"}/addons/sennet, and the demo project ${godot_dir#"$root/"}/demo"
}

# For .ci/run, after test_godot, whose build gives clang-tidy its compile commands.
lint_godot() {
  need python3-venv clang-tidy-19
  local linters=$root/build/linters
  /usr/bin/python3 -m venv "$linters"
  "$linters/bin/pip" install --quiet --disable-pip-version-check gdtoolkit==4.5.0
  (cd "$root/platform/godot" && "$linters/bin/gdlint" . && "$linters/bin/gdformat" --check --line-length 120 .)
  run-clang-tidy-19 -p "$godot_dir" -quiet
}
