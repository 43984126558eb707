#!/usr/bin/env bash
# Fetches what the benchmarks need into ~/.cache, and runs one. `./dev bench` calls this with the tool in SENNET.
set -euo pipefail

scripts=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
readonly scripts cache=${XDG_CACHE_HOME:-$HOME/.cache}
readonly python=$cache/sennet-peers/bin/python

usage() {
  cat <<'USAGE'
usage: ./dev bench [DIR|FLAG]...          time Sennet beside ONNX Runtime, ncnn, MNN, OpenVINO and XNNPACK
       ./dev bench threads [DIR|FLAG]...  time two threads against one, on idle cores and beside a busy program
       ./dev bench memory [DIR|FLAG]...   measure the peak memory of an import
       ./dev bench peak [FLAG]...         time two large layers beside the multiply-add peak
       ./dev bench weights [DIR|FLAG]...  measure the size, error and speed of float16 and int8 weights
       ./dev bench report FILE...         print Markdown tables, and draw a chart, from what --save kept
Each DIR adds ONNX case folders to the 16 benchmark networks. --more-nets takes 8 other networks in place of the 16.
USAGE
}

# environment DIR PACKAGE...: creates it from conda-forge, unless it exists.
environment() {
  [[ ! -d $1 ]] || return 0
  if ! command -v micromamba >/dev/null; then
    echo "error: the benchmark gets ONNX Runtime and PyTorch with micromamba, which is not installed" >&2
    exit 1
  fi
  micromamba create -y -q -p "$1" -c conda-forge "${@:2}"
}

set_up_python() {
  environment "$cache/sennet-py" python=3.12 onnx=1.21 "onnxruntime=*=*cpu*"
  local installed=$cache/sennet-peers/requirements.txt
  if cmp -s "$scripts/requirements.txt" "$installed"; then return; fi
  "$cache/sennet-py/bin/python" -m venv --system-site-packages "$cache/sennet-peers"
  "$python" -m pip install -q --disable-pip-version-check --no-deps -r "$scripts/requirements.txt"
  "$python" -m pip install -q --disable-pip-version-check matplotlib==3.11.2
  cp "$scripts/requirements.txt" "$installed"
}

set_up_converter() {
  local installed=$ONNX2TF_PREFIX/requirements.txt
  if cmp -s "$scripts/requirements-converter.txt" "$installed"; then return; fi
  "$cache/sennet-py/bin/python" -m venv "$ONNX2TF_PREFIX"
  "$ONNX2TF_PREFIX/bin/python" -m pip install -q --disable-pip-version-check -r "$scripts/requirements-converter.txt"
  cp "$scripts/requirements-converter.txt" "$installed"
}

# export_networks SCRIPT DIR
export_networks() {
  [[ ! -d $2 ]] || return 0
  environment "$cache/sennet-torch" python=3.12 "pytorch=*=cpu*" torchvision onnx onnxscript
  "$cache/sennet-torch/bin/python" -B "$scripts/$1" "$2.partial"
  mv "$2.partial" "$2"
}

script=versus.py
case ${1:-} in
  threads) script=two_threads.py && shift ;;
  memory) script=import_memory.py && shift ;;
  peak) script=peak.py && shift ;;
  weights) script=narrow_weights.py && shift ;;
  report) script=report.py && shift ;;
esac

exporter=make_nets.py networks=$cache/sennet-nets arguments=()
for argument in "$@"; do
  case $argument in
    --more-nets) exporter=make_more_nets.py networks=$cache/sennet-more-nets ;;
    -h | --help) usage && echo && set_up_python && exec "$python" -B "$scripts/$script" --help ;;
    *) arguments+=("$argument") ;;
  esac
done

set_up_python
if [[ $script == report.py || $script == peak.py ]]; then exec "$python" -B "$scripts/$script" "$@"; fi
export ORT_PREFIX=$cache/sennet-ort ONNX2TF_PREFIX=$cache/sennet-onnx2tf
if [[ $script == versus.py ]]; then
  environment "$ORT_PREFIX" "onnxruntime-cpp=1.24.*=*cpu*"
  set_up_converter
fi
export_networks "$exporter" "$networks"
exec "$python" -B "$scripts/$script" "$networks" "${arguments[@]}"
