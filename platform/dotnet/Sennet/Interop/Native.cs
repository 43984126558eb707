#nullable enable
using System;
using System.Runtime.InteropServices;

namespace Sennet.Interop
{
    /// <summary>The C API, under its own names. A test holds it to the headers.</summary>
    internal static unsafe partial class Native
    {
#if (UNITY_IOS || UNITY_TVOS || UNITY_VISIONOS) && !UNITY_EDITOR
        // The static libraries are linked into the game itself.
        private const string Runtime = "__Internal";
        private const string Importer = "__Internal";
        private const string Selftest = "__Internal";
#else
        private const string Runtime = "sennet_runtime";
        private const string Importer = "sennet_importer";
        private const string Selftest = "sennet_selftest";
#endif
        private const CallingConvention Cdecl = CallingConvention.Cdecl;

        /// <summary>Throws what a callback threw during the call, or else the error that the call returned.</summary>
        internal static void Check(ErrorCode code, sennet_error* error)
        {
            Callback.RethrowPending();
            if (code != ErrorCode.Ok) throw new SennetException(code, Text(error->message));
        }

        /// <summary>
        /// For `fixed`. The Mono of Linux distributions declares a ReadOnlySpan's own way to its elements, the indexer
        /// too, otherwise than netstandard2.1 does, so that code which uses it fails to load there.
        /// </summary>
        internal static ref T Start<T>(ReadOnlySpan<T> span) => ref MemoryMarshal.GetReference(span);

        internal static string Text(byte* utf8) => Marshal.PtrToStringUTF8((IntPtr)utf8) ?? "";
    }
}
