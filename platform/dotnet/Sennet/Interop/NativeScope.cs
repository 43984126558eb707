#nullable enable
using System;
using System.Buffers;
using System.Collections.Generic;
using System.Linq;
using System.Runtime.InteropServices;
using System.Text;

namespace Sennet.Interop
{
    /// <summary>Keeps what native code points at, for one call or for the life of a handle.</summary>
    internal sealed unsafe class NativeScope : IDisposable
    {
        private readonly List<Action> releases = new();

        /// <summary>Zero-terminated UTF-8.</summary>
        public byte* Text(string text)
        {
            if (text.Contains('\0')) throw new SennetException(ErrorCode.InvalidArgument, "a string holds a zero");
            return Pin<byte>(Encoding.UTF8.GetBytes(text + '\0'));
        }

        public byte** Texts(ICollection<string> texts) => (byte**)List(texts, text => (IntPtr)Text(text));

        /// <summary>An array of what `convert` makes of each item.</summary>
        public TNative* List<T, TNative>(ICollection<T> items, Func<T, TNative> convert) where TNative : unmanaged =>
            Pin<TNative>(items.Select(convert).ToArray());

        public TensorView View(Tensor tensor) => new((IntPtr)Pin(tensor.Bytes), tensor.Type, tensor.Shape);

        public T* Pin<T>(ReadOnlyMemory<T> memory) where T : unmanaged
        {
            MemoryHandle pin = memory.Pin();
            releases.Add(() => pin.Dispose());
            return (T*)pin.Pointer;
        }

        /// <summary>A `user` pointer for callbacks.</summary>
        public void* User(object target)
        {
            // The scope keeps the object, and the GCHandle does not: an object that refers to its own worker would
            // otherwise never be collected. The GCHandle lasts through finalizers, which still call the allocator.
            var handle = GCHandle.Alloc(target, GCHandleType.WeakTrackResurrection);
            releases.Add(() =>
            {
                handle.Free();
                GC.KeepAlive(target);
            });
            return (void*)GCHandle.ToIntPtr(handle);
        }

        /// <summary>Keeps a handle open, even if it is disposed of or finalized meanwhile.</summary>
        public IntPtr Hold(SafeHandle handle)
        {
            bool added = false;
            handle.DangerousAddRef(ref added);
            releases.Add(handle.DangerousRelease);
            return handle.DangerousGetHandle();
        }

        public void Dispose()
        {
            for (int i = releases.Count - 1; i >= 0; --i) releases[i]();
            releases.Clear();
        }
    }
}
