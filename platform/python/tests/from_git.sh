#!/usr/bin/env bash
# from_git.sh TOOL [PIP FLAG]...: has pip build the last commit in a fresh virtual environment, and compares the result
# with that `sennet` command.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$here/../../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_QUIET=1

cd "$work"
/usr/bin/python3 -m venv venv
venv/bin/pip install "git+file://$root@$(git -C "$root" rev-parse HEAD)" "${@:2}"
venv/bin/python "$root/samples/python/catapult.py" "$root/samples/catapult/catapult.onnx"
venv/bin/pip install --no-compile onnx==1.21.0 pytest==9.2.0 tokenizers==1.0.1
SENNET_TOOL=$1 venv/bin/pytest --quiet -p no:cacheprovider "$here"
