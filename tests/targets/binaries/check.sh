#!/usr/bin/env bash
# check.sh CHECK ARGUMENT...: runs one of the functions below on ELF files. NM and STRIP name the target's tools.
set -euo pipefail
export LC_ALL=C

# symbols FLAG... FILE...: their names, readable and sorted.
symbols() { "$NM" --demangle --format=just-symbols "$@" 2>/dev/null | sort -u; }

# refuse TITLE LINES: fails unless there are none.
refuse() {
  [[ -z $2 ]] || { printf '%s:\n%s\n' "$1" "$2" && exit 1; }
}

# needs PATTERNS ARCHIVE...: each symbol that the archives leave undefined matches a line of PATTERNS.
needs() {
  local undefined
  undefined=$(comm -23 <(symbols --undefined-only "${@:2}") <(symbols --defined-only "${@:2}"))
  [[ -n $undefined ]] || refuse "Found no symbols in" "${*:2}"
  echo "$undefined"
  refuse "Not allowed by $1" "$(grep -vxEf <(grep -hv '^#' "$1" "$(dirname "$1")/runtime_needs.txt") <<<"$undefined")"
}

# lean FOLDER ARCHIVE: no streams, <filesystem> or <format>, and public headers that include no dependency.
lean() {
  refuse "Heavy headers" "$(grep -rnE --exclude-dir=tool '#include <(.*stream|filesystem|format)>' "$1" "$1"/../{kernels,platform})"
  local own # protobuf's sources end in .cc.
  own=$("$NM" --demangle --undefined-only --print-file-name "$2" | grep -v '\.cc\.o:')
  refuse "Heavy symbols" "$(grep -E 'std::.*(basic_[a-z]*stream|filesystem|format)' <<<"$own")"
  refuse "Dependencies of public headers" "$(grep -rn '#include' "$1/include" | grep -vE '"sennet/|<[a-z_]+(\.h)?>')"
}

# exports FOLDER LIBRARY: it exports the functions of its C header, and otherwise only names of its public headers.
exports() {
  local exported words
  exported=$(symbols --dynamic --defined-only "$2")
  words=$(grep -rhoE '[A-Za-z_0-9]+' "$1/include" && echo operator)
  refuse "Missing" "$(grep -rhoP '^SENNET_API .*?\Ksennet_\w+(?=\()' "$1/include" | grep -vxFf <(echo "$exported"))"
  refuse "Not of the API" "$(grep -vE '^sennet(_|::)' <<<"$exported")"
  refuse "Internal" "$(grep -E '^sennet::(runtime|importer|kernels|platform|proto|[A-Za-z]+::State)::' <<<"$exported")"
  refuse "In no public header" "$(grep -oP '^[\w:]+' <<<"$exported" | grep -oP '\w+$' | grep -vxFf <(echo "$words"))"
}

# mentions_none PATTERN LIBRARY: it neither exports nor imports such a symbol.
mentions_none() {
  local dynamic
  dynamic=$(symbols --dynamic "$2")
  [[ -n $dynamic ]] || refuse "Found no symbols in" "$2"
  refuse "Visible" "$(grep -E "$1" <<<"$dynamic")"
}

# unshared NAMESPACE OBJECT...: they define no function outside it, which the linker could give to code for another CPU.
unshared() {
  local functions
  functions=$("$NM" --demangle --defined-only --extern-only "${@:2}" | grep -E '^[0-9a-f]+ [TW] ')
  refuse "Outside $1" "$(grep -vE "^[0-9a-f]+ [TW] (void )?$1" <<<"$functions")"
}

stripped_bytes() {
  "$STRIP" -o "$1.stripped.$$" "$1"
  wc -c <"$1.stripped.$$"
  rm "$1.stripped.$$"
}

# growth PROGRAM LARGER_PROGRAM MOST_KILOBYTES
growth() {
  local bytes=$(($(stripped_bytes "$2") - $(stripped_bytes "$1")))
  echo "The stripped program grows by $((bytes / 1000)) KB, and may by $3"
  ((bytes > 0 && bytes <= $3 * 1000))
}

"$@"
