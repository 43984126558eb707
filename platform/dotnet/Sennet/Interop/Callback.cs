#nullable enable
using System;
using System.Runtime.ExceptionServices;
using System.Runtime.InteropServices;

namespace Sennet.Interop
{
    /// <summary>
    /// Ahead-of-time compilers make entry points only for static methods that have an attribute of this name, from any
    /// assembly. So each callback is such a method, and finds its object through the `user` pointer.
    /// </summary>
    [AttributeUsage(AttributeTargets.Method)]
    internal sealed class MonoPInvokeCallbackAttribute : Attribute
    {
        public MonoPInvokeCallbackAttribute(Type type) => DelegateType = type;

        public Type DelegateType { get; }
    }

    /// <summary>A static method as C calls it. Keep it in a static field: the address ends with the delegate.</summary>
    internal sealed class Callback<TDelegate> where TDelegate : Delegate
    {
        public Callback(TDelegate method)
        {
            Method = method;
            Address = Marshal.GetFunctionPointerForDelegate(method);
        }

        public TDelegate Method { get; }

        public IntPtr Address { get; }
    }

    internal static unsafe class Callback
    {
        // No exception may pass through Sennet. Every callback runs on the thread that called Sennet, so the first that
        // one throws waits here until that call has returned.
        [ThreadStatic]
        private static ExceptionDispatchInfo? pending;

        public static bool HasFailed => pending != null;

        /// <summary>The object behind a pointer from NativeScope.User.</summary>
        public static T Target<T>(void* user) => (T)GCHandle.FromIntPtr((IntPtr)user).Target!;

        public static void Postpone(Exception exception) => pending ??= ExceptionDispatchInfo.Capture(exception);

        public static void RethrowPending() => SwapPending(null)?.Throw();

        public static ExceptionDispatchInfo? SwapPending(ExceptionDispatchInfo? next)
        {
            ExceptionDispatchInfo? last = pending;
            pending = next;
            return last;
        }
    }
}
