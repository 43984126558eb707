#nullable enable
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Runtime.InteropServices;
using System.Text.RegularExpressions;

namespace Sennet.Tests
{
    /// <summary>Holds the declarations to the C headers, so that whatever is added there must be added here.</summary>
    internal static class BindingTests
    {
        private const BindingFlags Statics = BindingFlags.Static | BindingFlags.NonPublic;
        private const BindingFlags Fields = BindingFlags.Instance | BindingFlags.Public | BindingFlags.NonPublic;

        private static readonly Type[] Types = typeof(Model).Assembly.GetTypes();

        private static readonly string Headers = Regex.Replace(
            Read("runtime/include/sennet/sennet.h", "importer/include/sennet/sennet_import.h",
                "importer/include/sennet/sennet_builder.h", "kernels/selftest/include/sennet/selftest.h"),
            @"/\*.*?\*/", "", RegexOptions.Singleline);

        /// <summary>Other C types keep their names.</summary>
        private static readonly Dictionary<string, Type> Renamed = new()
        {
            ["void"] = typeof(void),
            ["int32_t"] = typeof(int),
            ["int64_t"] = typeof(long),
            ["uint32_t"] = typeof(uint),
            ["uint64_t"] = typeof(ulong),
            ["size_t"] = typeof(UIntPtr),
            ["sennet_code"] = typeof(ErrorCode),
            ["sennet_type"] = typeof(DataType),
            ["sennet_isa"] = typeof(Isa),
            ["sennet_layout"] = typeof(Layout),
            ["sennet_pixel_format"] = typeof(PixelFormat),
            ["sennet_fit"] = typeof(Fit),
            ["sennet_severity"] = typeof(Severity),
            ["sennet_weight_format"] = typeof(WeightFormat),
            ["sennet_quantize_mode"] = typeof(QuantizeMode),
            ["sennet_attribute_kind"] = Types.Single(type => type.Name == "AttributeKind"),
            ["sennet_value"] = typeof(int),
            ["sennet_part"] = typeof(int),
            ["sennet_subgraph"] = typeof(int),
            ["sennet_shape"] = typeof(Shape),
            ["sennet_tensor"] = typeof(TensorView),
            ["sennet_progress"] = typeof(Progress),
            ["sennet_rect"] = typeof(PixelRect),
        };

        public static void EveryFunctionIsDeclaredAsInItsHeaderAndUsed()
        {
            string sources = string.Concat(Directory
                .GetFiles(Path.Combine(Runner.Checkout, "platform/dotnet/Sennet"), "*.cs", SearchOption.AllDirectories)
                .Select(File.ReadAllText));
            MatchCollection functions = Regex.Matches(Headers, @"SENNET_API ([^;(]+?)\s*(sennet_\w+)\(([^;]*)\);");
            Expect.Equal(functions.Count, Regex.Matches(Headers, @"SENNET_API [^;]*sennet_\w+\(").Count);
            Expect.True(functions.Count > 80, "the headers to be understood");
            foreach (Match function in functions)
            {
                string name = function.Groups[2].Value;
                MethodInfo? method = TypeOf("Native").GetMethod(name, Statics);
                Expect.True(method != null, $"a declaration of {name}");
                Expect.True(sources.Contains($"Native.{name}("), $"the public API to call {name}");
                Marshal.Prelink(method);

                IEnumerable<string> parameters = function.Groups[3].Value.Split(',').Where(text => text != "void")
                    .Select(text => Regex.Replace(text, @"\w+$", ""));
                string[] inC = parameters.Prepend(function.Groups[1].Value).ToArray();
                Type[] here = method!.GetParameters().Select(p => p.ParameterType).Prepend(method.ReturnType).ToArray();
                Expect.True(inC.Length == here.Length && inC.Zip(here, Suits).All(suits => suits), $"{function}");
            }
        }

        /// <summary>The library asserts these numbers when it is compiled.</summary>
        public static void EveryStructHasItsPinnedLayout()
        {
            string pins = Read("runtime/c_api/layout.cpp", "importer/c_api/import_layout.h");
            string column = IntPtr.Size == 8 ? @", (\d+), \d+\)" : @", \d+, (\d+)\)";
            string[] Pinned(string start) =>
                Regex.Matches(pins, start + column).Select(pin => pin.Groups[1].Value).ToArray();

            foreach (Match declared in Regex.Matches(Headers, @"typedef struct (\w+) \{([^}]*)\}"))
            {
                Type type = TypeOf(declared.Groups[1].Value);
                FieldInfo[] fields = type.GetFields(Fields);
                int fieldsInC = declared.Groups[2].Value.Count(letter => letter == ';');
                Expect.True(fields.Length == fieldsInC, $"the fields of {declared}");
                if (type.Name == "sennet_selftest_report") continue; // It has no pins. Its values are tested.

                string name = declared.Groups[1].Value;
                Expect.Elements(Pinned($@"PIN_SIZE\({name}"), $"{Marshal.SizeOf(type)}");
                foreach (FieldInfo field in fields)
                {
                    string inC = Regex.Match(field.Name, @"\w+").Value.ToLowerInvariant(); // Of a property too.
                    Expect.Elements(Pinned($@"PIN_FIELD\({name}, {inC}"), $"{Marshal.OffsetOf(type, field.Name)}");
                }
            }
        }

        public static void EveryConstantHasItsEnumerator()
        {
            MatchCollection lists = Regex.Matches(Headers, @"typedef int32_t (\w+);\s*enum \{([^}]*)\}");
            Expect.Equal(lists.Count, Renamed.Values.Count(type => type.IsEnum));
            foreach (Match list in lists)
            {
                Expect.Elements(Enum.GetValues(TypeOf(list.Groups[1].Value)).Cast<int>().Select(value => $"= {value}"),
                    Regex.Matches(list.Groups[2].Value, @"= \d+").Select(value => value.Value).ToArray());
            }
        }

        /// <summary>What ahead-of-time compilers need of a method that C calls.</summary>
        public static void EveryCallbackIsAMarkedStaticMethod()
        {
            FieldInfo[] callbacks = Types.Where(type => !type.ContainsGenericParameters)
                .SelectMany(type => type.GetFields(Statics))
                .Where(field => field.FieldType.Name == "Callback`1").ToArray();
            // All function pointers in the structs, and `submit` has another among its parameters.
            Expect.Equal(callbacks.Length, Regex.Matches(Headers, @"\(\*\w+\)\(").Count - 1);
            foreach (FieldInfo field in callbacks)
            {
                var callback = (Delegate)field.FieldType.GetProperty("Method")!.GetValue(field.GetValue(null));
                CustomAttributeData? mark = callback.Method.CustomAttributes
                    .SingleOrDefault(attribute => attribute.AttributeType.Name == "MonoPInvokeCallbackAttribute");
                Expect.True(callback.Method.IsStatic && Equals(mark?.ConstructorArguments[0].Value, callback.GetType()),
                    $"{field.Name} to be static and marked with its delegate");
            }
        }

        private static string Read(params string[] paths) =>
            string.Concat(paths.Select(path => File.ReadAllText(Path.Combine(Runner.Checkout, path))));

        private static Type TypeOf(string name) => Renamed.GetValueOrDefault(name)
            ?? Types.SingleOrDefault(type => type.Name == name)
            ?? throw new InvalidOperationException($"{name} has no binding");

        private static bool Suits(string inC, Type type)
        {
            if (!inC.Contains('*')) return type == TypeOf(inC.Trim());
            return type.IsPointer || type.IsByRef || type == typeof(IntPtr) || type.IsSubclassOf(typeof(SafeHandle));
        }
    }
}
