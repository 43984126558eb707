#if !SENNET_RUNTIME_ONLY
using System;
using System.Runtime.InteropServices;

namespace Sennet.Interop
{
    // The functions of sennet_import.h and selftest.h, which a shipped game can do without.
    internal static unsafe partial class Native
    {
        [DllImport(Importer, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_import_onnx(
            byte* path, sennet_import_options* options, out IntPtr model, sennet_error* error);

        [DllImport(Importer, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_import_onnx_bytes(
            void* contents, nuint size, sennet_import_options* options, out IntPtr model, sennet_error* error);

        [DllImport(Selftest, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_run_selftest(
            sennet_allocator* allocator, sennet_selftest_report* report, sennet_error* error);
    }
}
#endif
