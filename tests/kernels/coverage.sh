#!/usr/bin/env bash
# coverage.sh [sse4_2|avx2|avx512]: lists the branches of one kernel set, without extensions, that the self-test does not take both ways, and
# the lines that never run. It then breaks one edge of one kernel, which the self-test must name.
# Needs clang-16, llvm-16, libclang-rt-16-dev, and sennet_selftest built in build/release.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

readonly set=${1:-avx2}
case $set in
  sse4_2) flags=(-msse4.2) ;;
  avx2) flags=(-mavx2 -mfma -mf16c) ;;
  avx512) flags=(-mavx512{f,cd,dq,bw,vl} -mfma -mf16c) ;;
  *) echo "unknown kernel set: $set" >&2 && exit 2 ;;
esac
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cp -r kernels/*.{cpp,h} kernels/integer "$work"
for source in kernels/{,integer/}*.cpp; do
  [[ $source == */scalar_math.cpp ]] || echo "#include \"${source#*/}\""
done >"$work/all.cc"

# Its own table of kernel sets comes ahead of the runtime's, and holds only this one.
build() {
  clang++-16 -std=c++20 -O0 -ffp-contract=off -Dalways_inline=unused "${flags[@]}" "$@" -I{kernels,platform,runtime,kernels/selftest}/include \
    -DSENNET_ISA="$set" -DSENNET_ISA_"${set^^}" -DSENNET_HAS_"${set^^}" "$work/all.cc" -x c++ tests/kernels/programs/selftest_from_c.c \
    -x none build/release/{kernels/selftest/libsennet_selftest.a,runtime/libsennet_runtime.a} -o "$work/selftest"
}

build -fprofile-instr-generate -fcoverage-mapping
LLVM_PROFILE_FILE=$work/raw "$work/selftest"
llvm-profdata-16 merge "$work/raw" -o "$work/profile"
sources=("$work"/{,integer/}*.{cpp,h})
llvm-cov-16 report "$work/selftest" -instr-profile="$work/profile" "${sources[@]}" | tr -s ' -'
# Each instance of a template counts by itself. Code that runs at compile time or only on NEON shows as never run.
llvm-cov-16 export -format=lcov "$work/selftest" -instr-profile="$work/profile" "${sources[@]}" | awk -F'[:,]' '
  $1 == "SF" { file = $2; sub(".*/", "", file); for (n = 1; (getline text[n] < $2) > 0; n++); }
  text[$2] ~ /SENNET_ASSERT/ { next }
  $1 == "BRDA" && ($5 == "-" || $5 == 0) { missed[file ":" $2]++ }
  $1 == "DA" && $3 == 0 { print "never runs: " file ":" $2 }
  END { for (place in missed) print "one way only: " place " (" missed[place] ")" | "sort -V" }'

sed -i 's/(inside >> kColumn & 1) == 0/& || kColumn == 9/' "$work/depthwise.cpp"
build -DSENNET_ASSERTS_ENABLED=1
("$work/selftest" || true) | grep "^the .* kernels fail in depthwise"
