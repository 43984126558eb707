#nullable enable
using System;
using System.Runtime.InteropServices;
using Sennet.Interop;

namespace Sennet
{
    [StructLayout(LayoutKind.Sequential)]
    public readonly struct Progress
    {
        private readonly int done;

        public bool Done => done != 0;

        /// <summary>From 0 to 1, and never falling. An estimate where the model has loops or branches.</summary>
        public float Fraction { get; }
    }

    /// <summary>A layer at the prepared shapes, for tools.</summary>
    public readonly struct LayerStats
    {
        internal LayerStats(sennet_layer_stats stats)
        {
            Type = stats.type;
            Shape = stats.shape;
            Flops = stats.flops;
            LiveBytes = (long)stats.live_bytes;
        }

        /// <summary>Of its first output. Undefined if the layer has none, is skipped, or depends on data.</summary>
        public DataType Type { get; }

        public Shape Shape { get; }

        /// <summary>Of convolutions and matrix products, a multiply-add counting as two.</summary>
        public long Flops { get; }

        /// <summary>Of the tensors that are alive while it runs.</summary>
        public long LiveBytes { get; }
    }

    /// <summary>
    /// Runs a Model, and holds all that changes while it does. One thread at a time may use it, and it stays usable
    /// after any error. Setting inputs, running, reading outputs and handling state allocate no managed memory.
    /// </summary>
    public sealed unsafe partial class Worker : IDisposable
    {
        // TimeSpan counts in ticks of 100 ns.
        private const long NanosecondsPerTick = 100;

        private readonly WorkerHandle handle;

        /// <summary>It keeps the model and the scheduler, which may be disposed of first.</summary>
        public Worker(Model model, WorkerOptions? options = null)
            : this(model, (NativeScope scope, out IntPtr worker, sennet_error* error) =>
            {
                sennet_worker_options native = (options ?? new()).ToNative(scope);
                return Native.sennet_worker_create(model.Handle, &native, out worker, error);
            })
        { }

        private Worker(Model model, OwningHandle.Creator create)
        {
            Model = model;
            copies = new InputCopy[model.Inputs.Count];
            handle = new WorkerHandle(model.Inputs.Count, model.Outputs.Count);
            handle.Create((NativeScope scope, out IntPtr worker, sennet_error* error) =>
            {
                scope.Hold(model.Handle);
                return create(scope, out worker, error);
            });
        }

        public Model Model { get; }

        /// <summary>Whether a run was started, and is neither done nor cancelled.</summary>
        public bool Running => Native.sennet_worker_running(handle) != 0;

        /// <summary>The kernel set in use.</summary>
        public Isa Isa => Native.sennet_worker_isa(handle);

        public int Threads => Native.sennet_worker_threads(handle);

        /// <summary>Equal between two workers when they give equal bits for the same asset and inputs.</summary>
        public uint ArithmeticVersion => Native.sennet_worker_arithmetic_version(handle);

        /// <summary>What the prepared shapes need for tensors and kernel scratch.</summary>
        public long ArenaBytes => (long)Native.sennet_worker_arena_bytes(handle);

        /// <summary>All that the worker holds of its allocator.</summary>
        public long MemoryBytes => (long)Native.sennet_worker_memory_bytes(handle);

        /// <summary>The most that a run so far has needed for sizes that depend on data.</summary>
        public ulong DataSizedBytes => Native.sennet_worker_data_sized_bytes(handle);

        /// <summary>The size of the block that CreateIn needs for the same arguments.</summary>
        public static long BlockSize(Model model, ReadOnlySpan<Shape> largest, WorkerOptions? options = null)
        {
            using var scope = new NativeScope();
            sennet_worker_options native = (options ?? new()).ToNative(scope);
            Shape* shapes = scope.Pin<Shape>(largest.ToArray());
            nuint size;
            sennet_error error;
            Native.Check(
                Native.sennet_worker_block_size(model.Handle, shapes, largest.Length, &native, &size, &error), &error);
            return (long)size;
        }

        /// <summary>A worker that has reserved `largest`, and lives wholly in `block`, which it pins.</summary>
        public static Worker CreateIn(
            Memory<byte> block, Model model, ReadOnlySpan<Shape> largest, WorkerOptions? options = null)
        {
            Shape[] shapes = largest.ToArray();
            return new Worker(model, (NativeScope scope, out IntPtr worker, sennet_error* error) =>
            {
                sennet_worker_options native = (options ?? new()).ToNative(scope);
                return Native.sennet_worker_create_in(scope.Pin<byte>(block), (nuint)block.Length, model.Handle,
                    scope.Pin<Shape>(shapes), shapes.Length, &native, out worker, error);
            });
        }

        /// <summary>
        /// Takes the memory for these shapes, one for each input in order, so that smaller batches allocate nothing.
        /// The entries of state are ignored, and may be left off the end.
        /// </summary>
        public void Reserve(params Shape[] largest)
        {
            sennet_error error;
            fixed (Shape* shapes = largest)
            {
                Native.Check(Native.sennet_worker_reserve(handle, shapes, largest.Length, &error), &error);
            }
        }

        /// <summary>Works out shapes and memory for the inputs that are set. Run and Start do so if needed.</summary>
        public void Prepare()
        {
            sennet_error error;
            Native.Check(Native.sennet_worker_prepare(handle, &error), &error);
        }

        /// <summary>Runs the whole model on the inputs that are set.</summary>
        public void Run()
        {
            sennet_error error;
            Native.Check(Native.sennet_worker_run(handle, &error), &error);
        }

        /// <summary>Begins a run that steps carry out. The inputs must stay unchanged until it has ended.</summary>
        public void Start()
        {
            sennet_error error;
            Native.Check(Native.sennet_worker_start(handle, &error), &error);
        }

        /// <summary>Stops before the tile that would end late, but does at least one. An error ends the run.</summary>
        public Progress Step(TimeSpan budget)
        {
            long nanoseconds = Math.Clamp(budget.Ticks, 0, long.MaxValue / NanosecondsPerTick) * NanosecondsPerTick;
            Progress progress;
            sennet_error error;
            Native.Check(Native.sennet_worker_step(handle, nanoseconds, &progress, &error), &error);
            return progress;
        }

        /// <summary>Stops after about that many multiply-adds, so that all machines take the same steps.</summary>
        public Progress StepWork(long work)
        {
            Progress progress;
            sennet_error error;
            Native.Check(Native.sennet_worker_step_work(handle, work, &progress, &error), &error);
            return progress;
        }

        /// <summary>Drops a started run. State and the random generator stay as they were before it.</summary>
        public void Cancel() => Native.sennet_worker_cancel(handle);

        /// <summary>For an index in Model.GetLayers.</summary>
        public LayerStats GetLayerStats(int layer)
        {
            var stats = new sennet_layer_stats { struct_size = (nuint)sizeof(sennet_layer_stats) };
            if (Native.sennet_worker_layer_stats(handle, layer, &stats) != 0) return new LayerStats(stats);
            throw new SennetException(ErrorCode.InvalidArgument, $"there is no layer {layer}");
        }

        public void Dispose() => handle.Dispose();
    }
}
