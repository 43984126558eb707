#nullable enable
using Sennet.Interop;

namespace Sennet
{
    /// <summary>
    /// A set of kernels. Those with fused multiply-add (Avx2, Avx512, Neon) give the same bits as each other, and so do
    /// the others.
    /// </summary>
    public enum Isa
    {
        /// <summary>The fastest that this CPU runs.</summary>
        Best = 0,
        Sse42 = 1,
        Avx2 = 2,
        Avx512 = 3,
        Neon = 4,
        Wasm = 5,
        NeonUnfused = 6,
        /// <summary>The fastest without fused multiply-add, for games whose players mix the two families.</summary>
        BestUnfused = 7,
    }

    /// <summary>The native library itself.</summary>
    public static unsafe class Library
    {
        /// <summary>As "major.minor.patch".</summary>
        public static string Version => Native.Text(Native.sennet_version());

        /// <summary>Whether this build holds that set and this CPU runs it.</summary>
        public static bool IsAvailable(this Isa isa) => Native.sennet_isa_available(isa) != 0;

        /// <summary>As the `sennet` command spells it.</summary>
        public static string Name(this Isa isa) => Native.Text(Native.sennet_isa_name(isa));

#if !SENNET_RUNTIME_ONLY
        /// <summary>
        /// Checks every kernel against a plain reference, which takes up to a few seconds, and throws if one is wrong.
        /// Call it once in a development build on each platform.
        /// </summary>
        public static (long KernelSets, long Cases) RunSelftest(Allocator? allocator = null)
        {
            using var scope = new NativeScope();
            sennet_allocator native = Allocator.ToNative(allocator, scope);
            var report = new sennet_selftest_report { struct_size = (nuint)sizeof(sennet_selftest_report) };
            sennet_error error;
            Native.Check(Native.sennet_run_selftest(&native, &report, &error), &error);
            return (report.kernel_sets, report.cases);
        }
#endif
    }
}
