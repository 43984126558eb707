#!/usr/bin/env bash
# run.sh ADDONS TOOL: tests the add-on in the editor that GODOT names, in a game, and exported with GODOT_TEMPLATE.
set -euo pipefail
shopt -s nullglob
here=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$here/../../.." && pwd)
addons=$1 tool=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
project="$work/a project"
export XDG_DATA_HOME=$work/data XDG_CONFIG_HOME=$work/config XDG_CACHE_HOME=$work/cache GODOT_SILENCE_ROOT_WARNING=1

fail() {
  echo "error: $1" >&2
  exit 1
}

# check TITLE COMMAND...: runs Godot, which must end well. Scripts fail on any error that they did not ask for, but they
# do not see its start and its end.
check() {
  local start=$SECONDS
  if ! timeout 300 "${@:2}" >"$work/log" 2>&1 || grep -qE 'SCRIPT ERROR|leaked|still in use|Orphan' "$work/log"; then
    cat "$work/log"
    fail "$1"
  fi
  echo "$1: passed in $((SECONDS - start)) s$(sed -n 's/^Ran /, /p' "$work/log")"
}

# add_case FOLDER: adds a model, its stored tensors, and what the tool makes of the inputs. A case that says how to
# import it, or how its tensors are named, is for `sennet verify` alone.
add_case() {
  if grep -qE '"(import_flags|may_refuse|model|inputs|outputs)"' "$1/case.json"; then return; fi
  local copy=$project/cases/${1##*/} data input inputs
  cp -r "$1" "$copy"
  for data in "$copy"/test_data_set_*; do
    inputs=()
    for input in "$data"/input_?.pb "$data"/input_??.pb; do inputs+=(-i "$input"); done
    "$tool" run "$copy/model.onnx" "${inputs[@]}" --format pb -o "$data/tool" >"$work/log" 2>&1 ||
      fail "$(<"$work/log")"
  done
}

make_project() {
  mkdir -p "$project/cases"
  cp -r "$here/../demo/." "$here/project/." "$addons" "$project"
  cp "$root"/samples/{catapult/catapult,shoal/painter}.onnx "$project/models"
  cp "$root/tests/frozen/growing_state/model.sennet" "$project/models/language.sennet"
  "$tool" import "$project/models/catapult.onnx" -o "$project/models/baked.sennet" >/dev/null
  local folder published=("${SENNET_CASES_DIR:-$root/../shared/cases}"/real/*/godot_*)
  ((${#published[@]} > 0)) || echo "Skipped: the published policies, since SENNET_CASES_DIR does not hold them"
  for folder in "$root"/tests/cases/{rules,tensorflow}/* "${published[@]}"; do add_case "$folder"; done
  sed -i "s|@TEMPLATE@|${GODOT_TEMPLATE:-}|; s|@ARCHITECTURE@|$(uname -m | sed s/aarch64/arm64/)|" \
    "$project/export_presets.cfg"
}

# play_exported PRESET LIBRARY: the game must hold that library alone.
play_exported() {
  local game=$work/$1
  mkdir "$game"
  check "Export $1" "$GODOT" --headless --path "$project" --export-release "$1" "$game/game"
  local libraries=("$game"/*.so)
  [[ -f $game/game.pck && ${#libraries[@]} == 1 && ${libraries[0]} == */lib"$2".* ]] || fail "$1 holds $(ls "$game")"
  check "The exported game $1" "$game/game" --headless --fixed-fps 60 -- "$project"
}

# play_demo: exports it from a fresh copy, as a build server would, with no import before.
play_demo() {
  mkdir "$work"/{demo,landers}
  cp -r "$here/../demo/." "$addons" "$project/export_presets.cfg" "$work/demo"
  check "Export the demo" "$GODOT" --headless --path "$work/demo" --export-release plain "$work/landers/game"
  check "The exported demo" "$work/landers/game" --headless --fixed-fps 60 --quit-after 60
  ! grep ERROR "$work/log" || fail "the demo logs errors"
}

make_project
check "The editor" env SENNET_CHECK_EDITOR=1 "$GODOT" --headless --editor --path "$project"
check "The game" "$GODOT" --headless --fixed-fps 60 --path "$project" -- "$project"
[[ -n ${GODOT_TEMPLATE:-} ]] || fail "GODOT_TEMPLATE must name Godot's release template, to test an exported game"
play_exported plain sennet_runtime
play_exported with_mods sennet_importer
play_demo
