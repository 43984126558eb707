# shellcheck shell=bash disable=SC2154
# `./dev test dotnet`. tests/targets/targets.sh sources it.

test_dotnet() {
  need mono-devel
  # .NET 9 has the last SDK that brings netstandard2.1 along, and so needs no NuGet feed for it.
  from_conda_forge "$root/build/dotnet-9" dotnet-sdk=9
  from_conda_forge "$root/build/dotnet-10" dotnet-sdk=10
  install_release "$@"
  "$root/platform/dotnet/tests/run.sh" "$installed_dir" "$root"/build/dotnet-{9,10}/lib/dotnet
}
