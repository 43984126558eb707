// Float models through Sennet's C API, for Unity, Godot .NET and Mono. It needs no unsafe code, and a run makes no
// garbage. Put the sennet_runtime library where the engine looks for native plug-ins.
using System;
using System.Runtime.InteropServices;

namespace Sennet
{
    public sealed class SennetException : Exception
    {
        public SennetException(string message) : base(message) { }
    }

    /// <summary>A baked asset. Any number of workers, on any threads, may share it.</summary>
    public sealed class Model : SafeHandle
    {
        /// <summary>Copies the contents of a .sennet file, as the engine's asset system hands them over.</summary>
        public Model(byte[] asset) : base(IntPtr.Zero, true)
        {
            var error = new byte[Native.ErrorSize];
            Native.Check(Native.sennet_model_copy(asset, (UIntPtr)asset.Length, IntPtr.Zero, out handle, error), error);
        }

        public int FindInput(string name) => Found(Native.sennet_model_find_input(this, Native.Utf8(name)), name);
        public int FindOutput(string name) => Found(Native.sennet_model_find_output(this, Native.Utf8(name)), name);

        internal int InputCount => Native.sennet_model_input_count(this);

        public override bool IsInvalid => handle == IntPtr.Zero;

        protected override bool ReleaseHandle()
        {
            Native.sennet_model_destroy(handle);
            return true;
        }

        static int Found(int index, string name) =>
            index >= 0 ? index : throw new SennetException($"the model has no tensor '{name}'");
    }

    /// <summary>Runs a model, on one thread at a time. It keeps the model alive until it is disposed.</summary>
    public sealed class Worker : SafeHandle
    {
        readonly Model model;
        readonly bool holdsModel;
        readonly GCHandle[] inputs;
        readonly byte[] error = new byte[Native.ErrorSize];

        public Worker(Model model) : base(IntPtr.Zero, true)
        {
            this.model = model;
            inputs = new GCHandle[model.InputCount];
            Native.Check(Native.sennet_worker_create(model, IntPtr.Zero, out handle, error), error);
            model.DangerousAddRef(ref holdsModel);
        }

        /// <summary>Binds the array without a copy, and pins it. Each run reads what it holds by then.</summary>
        public void SetInput(int index, float[] values, params long[] shape)
        {
            var tensor = new Native.Tensor { type = Native.Float32, shape = Native.Shape.Of(shape) };
            if (Native.sennet_shape_count(ref tensor.shape) > values.Length)
                throw new ArgumentException("the array is smaller than its shape");
            GCHandle pin = GCHandle.Alloc(values, GCHandleType.Pinned);
            tensor.data = pin.AddrOfPinnedObject();
            int code = Native.sennet_worker_set_input(this, index, ref tensor, error);
            if (code != 0) pin.Free();
            Native.Check(code, error);
            if (inputs[index].IsAllocated) inputs[index].Free();
            inputs[index] = pin;
        }

        public void Run() => Native.Check(Native.sennet_worker_run(this, error), error);

        /// <summary>Starts or continues a run for about this long, and returns whether it is done.</summary>
        public bool Step(TimeSpan budget)
        {
            if (Native.sennet_worker_running(this) == 0) Native.Check(Native.sennet_worker_start(this, error), error);
            Native.Check(Native.sennet_worker_step(this, budget.Ticks * 100, out var progress, error), error);
            return progress.done != 0;
        }

        /// <summary>Copies an output of the last run to the start of an array, and returns its length.</summary>
        public int CopyOutput(int index, float[] destination)
        {
            if (Native.sennet_worker_output(this, index, out var tensor) == 0 || tensor.type != Native.Float32)
                throw new SennetException($"there is no float32 output {index}");
            int count = checked((int)Native.sennet_shape_count(ref tensor.shape));
            if (count > 0) Marshal.Copy(tensor.data, destination, 0, count);
            GC.KeepAlive(this);
            return count;
        }

        public override bool IsInvalid => handle == IntPtr.Zero;

        protected override bool ReleaseHandle()
        {
            Native.sennet_worker_destroy(handle);
            foreach (GCHandle pin in inputs)
            {
                if (pin.IsAllocated) pin.Free();
            }
            if (holdsModel) model.DangerousRelease();
            return true;
        }
    }
}
