#!/usr/bin/env bash
# pack.sh OUT RID=PREFIX...: makes OUT/Sennet.VERSION.nupkg, and Unity's package in OUT/com.sennet.runtime.
# Each PREFIX is an installed Sennet, and RID is .NET's name for its platform. `dotnet` must be on the PATH.
set -euo pipefail
shopt -s nullglob
here=$(cd "$(dirname "$0")" && pwd)

fail() {
  echo "error: $1" >&2
  exit 1
}

# unity_platform RID: prints Unity's names for the group, the platform and the CPU, and for the editor's system if any.
unity_platform() {
  case $1 in
    linux-x64) echo Standalone Linux64 x86_64 Linux ;;
    win-x64) echo Standalone Win64 x86_64 Windows ;;
    osx) echo Standalone OSXUniversal AnyCPU OSX ;;
    android-arm64) echo Android Android ARM64 ;;
    ios-arm64) echo iPhone iOS AnyCPU ;;
  esac
}

# libraries_of RID PREFIX
libraries_of() {
  case $1 in
    ios-*) libraries=("$2"/lib*/libsennet_*.a) ;; # iOS links them into the game.
    win-*) libraries=("$2"/{bin,lib*/sennet}/sennet_*.dll) ;;
    osx*) libraries=("$2"/{lib*,lib*/sennet}/libsennet_*[a-z].dylib) ;;
    *) libraries=("$2"/{lib*,lib*/sennet}/libsennet_*.so) ;;
  esac
  [[ ${libraries[*]} == *sennet_runtime.* ]] || fail "$2 has no library of Sennet's runtime for $1"
}

# write_meta PATH: Unity ignores what has none in a package that it cannot write to. The id depends only on the path.
write_meta() {
  local guid
  read -r guid _ < <(echo "${1#"$work"}" | md5sum)
  printf 'fileFormatVersion: 2\nguid: %s\n' "$guid" >"$1.meta"
  [[ ! -d $1 ]] || echo 'folderAsset: yes' >>"$1.meta"
}

# plugin_settings GROUP PLATFORM CPU [EDITOR_SYSTEM]
plugin_settings() {
  cat <<END
PluginImporter:
  serializedVersion: 2
  platformData:
  - first:
      Any:
    second:
      enabled: 0
      settings: {}
  - first:
      Editor: Editor
    second:
      enabled: $(($# > 3))
      settings:
        CPU: $3
        DefaultValueInitialized: true
        OS: ${4:-AnyOS}
  - first:
      $1: $2
    second:
      enabled: 1
      settings:
        CPU: $3
END
}

# add_platform RID PREFIX
add_platform() {
  local libraries platform plugin
  libraries_of "$1" "$2"
  # A build names the licences of the parts that it has, so each platform keeps its own file.
  cp "$2/share/doc/sennet/THIRD-PARTY-NOTICES.txt" "$payload/THIRD-PARTY-NOTICES.$1.txt"
  if [[ $1 != ios-* ]]; then
    mkdir -p "$payload/runtimes/$1/native"
    cp -L "${libraries[@]}" "$payload/runtimes/$1/native"
  fi

  read -ra platform <<<"$(unity_platform "$1")"
  ((${#platform[@]} > 0)) || return 0
  mkdir -p "$unity/Plugins/$1"
  cp -L "${libraries[@]}" "$unity/Plugins/$1"
  for plugin in "$unity/Plugins/$1"/*; do
    write_meta "$plugin"
    plugin_settings "${platform[@]}" >>"$plugin.meta"
  done
}

finish_unity_package() {
  local version path
  version=$(sed -n 's/^project(sennet VERSION \([0-9.]*\).*/\1/p' "$here/../../CMakeLists.txt")
  mkdir -p "$unity/Runtime/Interop" "$unity/Documentation~"
  cp "$here"/Sennet/*.cs "$here/unity/Sennet.asmdef" "$unity/Runtime"
  cp "$here"/Sennet/Interop/*.cs "$unity/Runtime/Interop"
  cp "$here/../../docs/csharp.md" "$unity/Documentation~"
  cp "$payload"/THIRD-PARTY-NOTICES.* "$unity"
  sed "s/@VERSION@/$version/" "$here/unity/package.json.in" >"$unity/package.json"
  find "$unity" -mindepth 1 -name '*~' -prune -o ! -name '*.meta' -print | while read -r path; do
    [[ -e $path.meta ]] || write_meta "$path"
  done
}

(($# > 1)) || fail "usage: $0 OUT RID=PREFIX..."
mkdir -p "$1"
out=$(cd "$1" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
payload=$work/payload unity=$work/com.sennet.runtime
mkdir "$payload" "$unity"
for entry in "${@:2}"; do
  [[ $entry == ?*=?* ]] || fail "expected RID=PREFIX, as in linux-x64=/opt/sennet, found '$entry'"
  add_platform "${entry%%=*}" "${entry#*=}"
done
finish_unity_package

dotnet pack "$here/Sennet" --nologo --verbosity quiet --output "$out" "-p:SennetPayload=$payload"
rm -rf "$out/com.sennet.runtime"
mv "$unity" "$out"
