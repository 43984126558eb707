# shellcheck shell=bash disable=SC2154
# `./dev test python`. tests/targets/targets.sh sources it.

test_python() {
  need python3-dev python3-venv
  build_release "$@"
  cmake --install "$build_dir" --prefix "$root/build/installed" --strip >/dev/null
  "$root/platform/python/tests/run.sh" "$root/build/installed"
}

# As a user installs it, which compiles all of Sennet again.
test_python-git() {
  need git python3-dev python3-venv
  build release sennet_tool "$@"
  "$root/platform/python/tests/from_git.sh" "$build_dir/sennet"
}
