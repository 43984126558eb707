# shellcheck shell=bash disable=SC2154
# `./dev test python`. tests/targets/targets.sh sources it.

test_python() {
  need python3-dev python3-venv
  install_release "$@"
  "$root/platform/python/tests/run.sh" "$installed_dir"
}

# As a user installs it, which compiles all of Sennet again.
test_python-git() {
  need git python3-dev python3-venv
  build release sennet_tool "$@"
  "$root/platform/python/tests/from_git.sh" "$build_dir/sennet"
}
