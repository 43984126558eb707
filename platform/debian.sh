# shellcheck shell=bash
# Gets packages from Debian or Ubuntu. `dev` sources it.

# as_root COMMAND...
as_root() {
  if ((EUID == 0)); then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    echo "As root, run: $*" >&2
    exit 1
  fi
}

# Installs the packages that are missing, which may be of another architecture, as in libc6:arm64. On other systems it
# names them, and the build finds out.
need() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu. Install your system's equivalents of: $*" >&2
    return
  fi
  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status} ' "$package" 2>/dev/null) =~ (^| )installed ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  if ((EUID != 0)) && ! command -v sudo >/dev/null; then
    as_root apt-get install "${missing[@]}"
  fi
  echo "Installing ${missing[*]}" >&2
  for package in "${missing[@]}"; do
    [[ $package != *:* ]] || as_root dpkg --add-architecture "${package#*:}"
  done
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}"
}

# unpack_source PACKAGE FOLDER: leaves that package's source in FOLDER/source, and the system's apt as it was.
unpack_source() {
  [[ ! -d $2/source ]] || return 0
  mkdir -p "$2/lists/partial" "$2/none"
  # shellcheck disable=SC2016
  apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Origin: Debian' | sort -u >"$2/sources.list"
  local private=(-qq -o "Dir::Etc::SourceList=$2/sources.list" -o "Dir::Etc::SourceParts=$2/none"
    -o "Dir::State::Lists=$2/lists" -o "Dir::Cache=$2/none")
  apt-get "${private[@]}" update
  (cd "$2" && apt-get "${private[@]}" source --download-only "$1" && dpkg-source --no-check -x ./*.dsc source >/dev/null)
}
