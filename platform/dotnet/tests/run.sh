#!/usr/bin/env bash
# run.sh PREFIX BUILDING_SDK CURRENT_SDK: lints, packs and tests the C# binding over an installed Sennet. The packages
# stay in build/dotnet/packages.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$here/../../.." && pwd)
prefix=$1 building_sdk=$2 current_sdk=$3
built=$root/build/dotnet
unity=$built/packages/com.sennet.runtime
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# No reports to its maker, no servers left running, and no earlier package of the same version from a cache.
export DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=1 DOTNET_NOLOGO=1
export DOTNET_GENERATE_ASPNET_CERTIFICATE=0 MSBUILDDISABLENODEREUSE=1 UseSharedCompilation=false
export DOTNET_CLI_HOME=$built/home NUGET_PACKAGES=$work/nuget
export DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 LC_ALL=C.UTF-8

use_sdk() { export DOTNET_ROOT=$1 PATH=$1:$PATH; }

# run_tests COMMAND...
run_tests() { LD_LIBRARY_PATH=$prefix/lib/sennet "$@" "$root" "$prefix/bin/sennet" "$work"; }

# compile_as_unity FLAG...: the sources in Unity's package, with no project file.
compile_as_unity() {
  dotnet "$building_sdk"/sdk/*/Roslyn/bincore/csc.dll -nologo -langversion:9 -unsafe -warnaserror -optimize \
    -reference:"$(echo "$building_sdk"/packs/NETStandard.Library.Ref/*/ref/netstandard2.1/netstandard.dll)" \
    -recurse:"$unity/Runtime/*.cs" "$@"
}

echo "Lint, and the packages"
use_sdk "$building_sdk"
dotnet format whitespace "$here/.." --folder --verify-no-changes
if grep -rnE --include='*.cs' '^.{121}' "$here/.."; then exit 1; fi
case $(uname -m) in
  x86_64) rid=linux-x64 ;;
  aarch64) rid=linux-arm64 ;;
esac
"$here/../pack.sh" "$built/packages" "$rid=$prefix"
dotnet build "$here" --configuration Release --nologo --verbosity quiet -consoleLoggerParameters:NoSummary
tests=$built/bin/Sennet.Tests/release/Sennet.Tests.dll

echo "On .NET"
run_tests "$current_sdk/dotnet" exec --runtimeconfig "$here/runtimeconfig.json" "$tests"

echo "On Mono"
run_tests mono "$tests"

echo "Mono's ahead-of-time compiler makes an entry point for each callback"
mono --aot=full,outfile="$work/aot.so" "$built/bin/Sennet/release/Sennet.dll" >/dev/null
diff <(nm "$work/aot.so" | grep -c native_to_managed_Sennet) <(grep -r '\[MonoPInvokeCallback(' "$unity" | wc -l)

echo "Unity's package as for iOS, where the functions are in the program itself, on Mono"
compile_as_unity -define:UNITY_IOS -out:"$work/ios.exe" "$here"/*.cs
LD_PRELOAD=$(echo "$prefix"/lib/sennet/*.so) mono "$work/ios.exe" "$root" "$prefix/bin/sennet" "$work"
compile_as_unity -define:SENNET_RUNTIME_ONLY -target:library -out:"$work/runtime.dll"

echo "A new project, with the commands of docs/csharp.md"
use_sdk "$current_sdk"
cd "$work"
cp "$here/../NuGet.config" .
sennet=$root
dotnet new console -o game >/dev/null
cd game
dotnet add package Sennet --source "$sennet/build/dotnet/packages" >/dev/null
cp "$sennet"/samples/{csharp/Program.cs,catapult/catapult.onnx} .
dotnet run | tee found.txt

# The tool gets the same targets as a TensorProto. od prints a float as C# does, with the digits that tell it apart.
protoc --encode sennet.proto.Tensor -I "$root/proto" sennet_onnx.proto >targets.pb \
  <<<'dims: [2, 2] data_type: 1 float_data: [60, 5, 30, 0]'
"$prefix/bin/sennet" run catapult.onnx -i targets.pb -o . >/dev/null
tail -c 8 output_0.npy | od -A n -t f4 | xargs printf 'Aim at %s degrees\n' | diff - found.txt
echo "The same bits as from the sennet command"
