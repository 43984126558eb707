#!/usr/bin/env bash
# compile.sh cc|c++ TARGET ARGUMENT...: zig as a compiler driver. ZIG names the program.
#
# Like Apple's driver, and unlike zig's, it takes several -arch flags and -Xarch_NAME: it then compiles or links once
# for each, and joins the results.
set -euo pipefail
language=$1 target=$2
shift 2

# zig takes an architecture's version for a feature of a CPU.
set -- "${@/#-march=armv8.2-a/-mcpu=generic+v8_2a}"

arguments=(-fno-sanitize=undefined) # zig turns it on in unoptimized code.
architectures=() output=""
declare -A flags_of=()
while (($# > 0)); do
  case $1 in
    -arch) architectures+=("$2") && shift ;;
    -Xarch_*) flags_of[${1#-Xarch_}]+=" $2" && shift ;;
    -o) output=$2 && shift ;;
    *) arguments+=("$1") ;;
  esac
  shift
done
if ((${#architectures[@]} == 0)); then
  exec "$ZIG" "$language" -target "$target" "${arguments[@]}" ${output:+-o "$output"}
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
results=()
for architecture in "${architectures[@]}"; do
  # zig's linker reads universal archives and libraries, but not universal objects.
  own=()
  for argument in "${arguments[@]}"; do
    if [[ $argument == *.o && $argument != "$output" ]]; then
      llvm-lipo-16 "$argument" -thin "$architecture" -output "$work/$architecture.${#own[@]}.o"
      argument=$work/$architecture.${#own[@]}.o
    fi
    own+=("$argument")
  done
  results+=("$work/$architecture.${output##*/}")
  read -ra flags <<<"${flags_of[$architecture]:-}"
  "$ZIG" "$language" -target "${architecture/arm64/aarch64}-${target#*-}" "${own[@]}" "${flags[@]}" -o "${results[-1]}"
done
llvm-lipo-16 -create "${results[@]}" -output "$output"
