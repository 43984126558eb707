#nullable enable
using System;
using System.Buffers;
using System.Runtime.InteropServices;

namespace Sennet.Interop
{
    /// <summary>A native object, and all that it points at, which is let go once the object has ended.</summary>
    internal abstract unsafe class OwningHandle : SafeHandle
    {
        protected OwningHandle() : base(IntPtr.Zero, ownsHandle: true) { }

        /// <summary>Converts the options with `scope`, and calls the C function that creates the object.</summary>
        public delegate ErrorCode Creator(NativeScope scope, out IntPtr created, sennet_error* error);

        public override bool IsInvalid => handle == IntPtr.Zero;

        private NativeScope Scope { get; } = new();

        public void Create(Creator create)
        {
            try
            {
                sennet_error error;
                ErrorCode code = create(Scope, out IntPtr created, &error);
                SetHandle(created);
                Native.Check(code, &error);
            }
            catch
            {
                Dispose();
                Scope.Dispose(); // A handle that is invalid is never released.
                throw;
            }
        }

        protected abstract void Destroy();

        protected sealed override bool ReleaseHandle()
        {
            // This may be a finalizer, so nobody can be told if the allocator throws.
            var earlier = Callback.SwapPending(null);
            Destroy();
            Scope.Dispose();
            return Callback.SwapPending(earlier) == null;
        }
    }

    internal sealed class ModelHandle : OwningHandle
    {
        protected override void Destroy() => Native.sennet_model_destroy(handle);
    }

    internal sealed class SchedulerHandle : OwningHandle
    {
        public IJobSystem? Jobs { get; set; }

        protected override void Destroy() => Native.sennet_scheduler_destroy(handle);
    }

    internal sealed class WorkerHandle : OwningHandle
    {
        private readonly MemoryHandle[] inputs;
        private readonly MemoryHandle[] outputs;
        private MemoryHandle streams;

        public WorkerHandle(int inputCount, int outputCount)
        {
            inputs = new MemoryHandle[inputCount];
            outputs = new MemoryHandle[outputCount];
        }

        // These take over the pin of memory that the worker has accepted, and let go of the one before.
        public void KeepInput(int index, MemoryHandle pin) => Replace(ref inputs[index], pin);

        public void KeepOutput(int index, MemoryHandle pin) => Replace(ref outputs[index], pin);

        public void KeepStreams(MemoryHandle pin) => Replace(ref streams, pin);

        protected override void Destroy()
        {
            Native.sennet_worker_destroy(handle);
            for (int i = 0; i < inputs.Length; ++i) KeepInput(i, default);
            for (int i = 0; i < outputs.Length; ++i) KeepOutput(i, default);
            KeepStreams(default);
        }

        private static void Replace(ref MemoryHandle kept, MemoryHandle pin)
        {
            kept.Dispose();
            kept = pin;
        }
    }
}
