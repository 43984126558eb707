#nullable enable
using System;
using System.Runtime.InteropServices;
using Sennet.Interop;

namespace Sennet
{
    /// <summary>
    /// Where Sennet's memory comes from, in place of the C library's heap. It is called on the thread that calls
    /// Sennet, and for what was never disposed of, on the finalizer's.
    /// </summary>
    public abstract unsafe class Allocator
    {
        private static readonly Callback<AllocateFunction> AllocateCallback = new(OnAllocate);
        private static readonly Callback<FreeFunction> FreeCallback = new(OnFree);

        [UnmanagedFunctionPointer(CallingConvention.Cdecl)]
        private delegate IntPtr AllocateFunction(void* user, nuint size, nuint alignment);

        [UnmanagedFunctionPointer(CallingConvention.Cdecl)]
        private delegate void FreeFunction(void* user, IntPtr memory, nuint size);

        /// <summary>`alignment` is a power of two up to 64. IntPtr.Zero becomes ErrorCode.OutOfMemory.</summary>
        public abstract IntPtr Allocate(long size, int alignment);

        /// <summary>Gets a result of Allocate, with the size that was asked for.</summary>
        public abstract void Free(IntPtr memory, long size);

        internal static sennet_allocator ToNative(Allocator? allocator, NativeScope scope) => allocator == null
            ? default
            : new() { allocate = AllocateCallback.Address, free = FreeCallback.Address, user = scope.User(allocator) };

        [MonoPInvokeCallback(typeof(AllocateFunction))]
        private static IntPtr OnAllocate(void* user, nuint size, nuint alignment)
        {
            try
            {
                return Callback.Target<Allocator>(user).Allocate((long)size, (int)alignment);
            }
            catch (Exception exception)
            {
                Callback.Postpone(exception);
                return IntPtr.Zero;
            }
        }

        [MonoPInvokeCallback(typeof(FreeFunction))]
        private static void OnFree(void* user, IntPtr memory, nuint size)
        {
            try
            {
                Callback.Target<Allocator>(user).Free(memory, (long)size);
            }
            catch (Exception exception)
            {
                Callback.Postpone(exception);
            }
        }
    }
}
