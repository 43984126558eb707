#nullable enable
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Reflection;

namespace Sennet.Tests
{
    /// <summary>Runs each public method of each class whose name ends in Tests.</summary>
    internal static class Runner
    {
        public static string Checkout { get; private set; } = "";

        /// <summary>The `sennet` command.</summary>
        public static string Tool { get; private set; } = "";

        public static string Catapult => Path.Combine(Checkout, "samples/catapult/catapult.onnx");

        private static string Folder { get; set; } = "";

        public static string Temporary(string name) => Path.Combine(Folder, name);

        private static int Main(string[] args)
        {
            (Checkout, Tool, Folder) = (args[0], args[1], args[2]);
            MethodInfo[] tests = typeof(Runner).Assembly.GetTypes()
                .Where(type => type.Name.EndsWith("Tests", StringComparison.Ordinal))
                .SelectMany(type => type.GetMethods(BindingFlags.Public | BindingFlags.Static)).ToArray();
            int failed = tests.Count(test => !Passes(test));
            Console.WriteLine($"{tests.Length - failed} passed, {failed} failed");
            return failed == 0 && tests.Length > 0 ? 0 : 1;
        }

        private static bool Passes(MethodInfo test)
        {
            try
            {
                ((Action)test.CreateDelegate(typeof(Action)))();
                return true;
            }
            catch (Exception error)
            {
                Console.WriteLine($"FAIL {test.DeclaringType!.Name}.{test.Name}: {error}");
                return false;
            }
        }
    }

    internal static class Expect
    {
        public static void True(bool condition, string expected)
        {
            if (!condition) throw new InvalidOperationException($"expected {expected}");
        }

        public static void Equal<T>(T found, T expected) => True(Equals(found, expected), $"{expected}, found {found}");

        public static void Elements<T>(IEnumerable<T> found, params T[] expected) => True(found.SequenceEqual(expected),
            $"[{string.Join(", ", expected)}], found [{string.Join(", ", found)}]");

        public static void Floats(ReadOnlySpan<float> found, params float[] expected) =>
            Elements(found.ToArray(), expected);

        public static T Throws<T>(Action action) where T : Exception
        {
            try
            {
                action();
            }
            catch (T error)
            {
                return error;
            }
            throw new InvalidOperationException($"expected {typeof(T).Name}");
        }

        public static void Refusal(ErrorCode code, string words, Action action)
        {
            SennetException error = Throws<SennetException>(action);
            True(error.Code == code && error.Message.Contains(words), $"{code} '{words}', found {error.Code} {error}");
        }
    }
}
