#nullable enable
using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using Sennet.Interop;

namespace Sennet
{
    /// <summary>
    /// Called around each layer's work, with its index in Model.GetLayers, on the thread that runs the worker. The
    /// calls pair up within one Run or Step.
    /// </summary>
    public interface IProfiler
    {
        void BeginLayer(int layer);

        void EndLayer(int layer);
    }

    /// <summary>Zero and null mean the default. A worker reads them once, when it is created.</summary>
    public sealed unsafe class WorkerOptions
    {
        private static readonly Callback<ClockFunction> ClockCallback = new(OnClock);
        private static readonly Callback<ProfileFunction> BeginCallback = new(OnBegin);
        private static readonly Callback<ProfileFunction> EndCallback = new(OnEnd);

        [UnmanagedFunctionPointer(CallingConvention.Cdecl)]
        private delegate long ClockFunction(void* user);

        [UnmanagedFunctionPointer(CallingConvention.Cdecl)]
        private delegate void ProfileFunction(void* user, int layer);

        public Allocator? Allocator { get; set; }

        /// <summary>Without one, everything runs on the calling thread.</summary>
        public Scheduler? Scheduler { get; set; }

        public Isa Isa { get; set; }

        /// <summary>For the model's random operators.</summary>
        public ulong Seed { get; set; }

        /// <summary>Monotonic nanoseconds for frame budgets, in place of the platform's.</summary>
        public Func<long>? Clock { get; set; }

        public IProfiler? Profiler { get; set; }

        public IList<CustomLayer> CustomLayers { get; } = new List<CustomLayer>();

        /// <summary>The most bytes that the worker holds at once. The default is 4 GB.</summary>
        public ulong MaxMemory { get; set; }

        /// <summary>The most iterations of all loops together in one run. The default is a million.</summary>
        public long MaxLoopIterations { get; set; }

        /// <summary>The most work of one run, in the units of Worker.StepWork. The default is a minute or so.</summary>
        public long MaxWork { get; set; }

        /// <summary>The tokens that a language model's past can hold. The default is 2,048, or its limit.</summary>
        public long StateCapacity { get; set; }

        /// <summary>
        /// Bounds the bytes for all whose size depends on data, so that no run allocates. One that needs more fails.
        /// Worker.DataSizedBytes tells what to ask for.
        /// </summary>
        public ulong DataSizedMemory { get; set; }

        internal sennet_worker_options ToNative(NativeScope scope) => new()
        {
            struct_size = (nuint)sizeof(sennet_worker_options),
            allocator = Allocator.ToNative(Allocator, scope),
            scheduler = Scheduler == null ? IntPtr.Zero : scope.Hold(Scheduler.Handle),
            clock = Clock == null ? default : new() { nanoseconds = ClockCallback.Address, user = scope.User(Clock) },
            profiler = Profiler == null
                ? default
                : new() { begin = BeginCallback.Address, end = EndCallback.Address, user = scope.User(Profiler) },
            custom_layers = CustomLayer.ToNative(CustomLayers, scope),
            custom_layer_count = CustomLayers.Count,
            isa = Isa,
            seed = Seed,
            max_memory = MaxMemory,
            max_loop_iterations = MaxLoopIterations,
            max_work = MaxWork,
            state_capacity = StateCapacity,
            data_sized_memory = DataSizedMemory,
        };

        [MonoPInvokeCallback(typeof(ClockFunction))]
        private static long OnClock(void* user)
        {
            try
            {
                return Callback.Target<Func<long>>(user)();
            }
            catch (Exception exception)
            {
                Callback.Postpone(exception);
                return 0;
            }
        }

        [MonoPInvokeCallback(typeof(ProfileFunction))]
        private static void OnBegin(void* user, int layer)
        {
            try
            {
                Callback.Target<IProfiler>(user).BeginLayer(layer);
            }
            catch (Exception exception)
            {
                Callback.Postpone(exception);
            }
        }

        [MonoPInvokeCallback(typeof(ProfileFunction))]
        private static void OnEnd(void* user, int layer)
        {
            try
            {
                Callback.Target<IProfiler>(user).EndLayer(layer);
            }
            catch (Exception exception)
            {
                Callback.Postpone(exception);
            }
        }
    }
}
