#!/usr/bin/env bash
# browser.sh FOLDER: serves the built web sample on this machine, and has headless Chromium use it.
set -euo pipefail
work=$(mktemp -d)
python3 -u -m http.server 0 --bind 127.0.0.1 --directory "$1" >"$work/server.log" 2>&1 &
server=$!
trap 'kill "$server"; rm -rf "$work"' EXIT

# wait_for PATTERN FILE: prints the first match, within a minute.
wait_for() {
  local attempt
  for ((attempt = 0; attempt < 600; ++attempt)); do
    grep -s -m1 -oE "$1" "$2" && return
    sleep 0.1
  done
  cat "$2" >&2
  return 1
}
port=$(wait_for 'port [0-9]+' "$work/server.log")

# expect QUERY PATTERN: the page's report must match.
expect() {
  local profile report
  profile=$(mktemp -d -p "$work")
  # The debugging port keeps a headless browser open. Its sandbox does not start for root.
  chromium --headless --no-sandbox --disable-gpu --disable-background-networking --disable-component-update \
    --remote-debugging-port=0 --enable-logging=stderr --user-data-dir="$profile" \
    "http://127.0.0.1:${port#port }/?$1" 2>"$profile/log" &
  report=$(wait_for 'Sennet: [^"]*' "$profile/log") || true
  kill $!
  wait $! || true
  echo "$1: $report"
  [[ $report =~ $2 ]]
}

# Ballistics gives 19.47 degrees for 60 m away and 5 m up. The network is within 0.3.
expect 'model=catapult.onnx&numbers=60,5' 'angle ends with 19\.[2-7]'
expect 'model=catapult.onnx&numbers=60,5&size=500000' 'Frames: ([2-9]|[0-9]{2,})\..* angle ends with 19\.[2-7]'
expect 'model=index.html' 'Error: .*HTML'
