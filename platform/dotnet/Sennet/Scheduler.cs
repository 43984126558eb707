#nullable enable
using System;
using System.Runtime.InteropServices;
using Sennet.Interop;

namespace Sennet
{
    /// <summary>The engine's job system. Any thread that runs a worker may call it.</summary>
    public interface IJobSystem
    {
        /// <summary>Queues one call of Job.Run, which may come at any later time, on any thread, or never.</summary>
        void Submit(Job job);

        /// <summary>Called again and again while a worker waits for tiles that a running job has begun.</summary>
        void Yield();
    }

    /// <summary>Help with a run. Call Run or Drop, once. After its scheduler has ended, they do nothing.</summary>
    public readonly unsafe struct Job
    {
        private readonly SchedulerHandle scheduler;
        private readonly IntPtr function;
        private readonly IntPtr argument;

        internal Job(SchedulerHandle scheduler, IntPtr function, IntPtr argument)
        {
            this.scheduler = scheduler;
            this.function = function;
            this.argument = argument;
        }

        /// <summary>Does not block or allocate.</summary>
        public void Run()
        {
            if (!TryHoldScheduler()) return;
            ((delegate* unmanaged[Cdecl]<IntPtr, void>)function)(argument);
            scheduler.DangerousRelease();
        }

        /// <summary>Reports that the job will never run.</summary>
        public void Drop()
        {
            if (!TryHoldScheduler()) return;
            Native.sennet_scheduler_job_dropped(scheduler, (void*)argument);
            scheduler.DangerousRelease();
        }

        private bool TryHoldScheduler()
        {
            bool held = false;
            try
            {
                if (!scheduler.IsClosed) scheduler.DangerousAddRef(ref held);
            }
            catch (ObjectDisposedException)
            {
                // It has ended on another thread just now.
            }
            return held;
        }
    }

    /// <summary>
    /// Lets a run use more than one thread. Any number of workers may share one, and it lasts until the last of them
    /// has ended. Results do not depend on the threads.
    /// </summary>
    public sealed unsafe class Scheduler : IDisposable
    {
        private static readonly Callback<SubmitFunction> SubmitCallback = new(OnSubmit);
        private static readonly Callback<YieldFunction> YieldCallback = new(OnYield);

        /// <param name="threads">How many may work on one run, the caller's included, up to 64.</param>
        /// <param name="jobs">Without one, it starts threads of its own, which sleep while there is no work.</param>
        /// <param name="runsEveryJob">
        /// Promises that each job is run or dropped. The queue then never holds more than `threads - 1`.
        /// </param>
        /// <param name="allocator">For the scheduler itself.</param>
        public Scheduler(int threads, IJobSystem? jobs = null, bool runsEveryJob = false, Allocator? allocator = null)
        {
            Handle = new SchedulerHandle { Jobs = jobs };
            Handle.Create((NativeScope scope, out IntPtr scheduler, sennet_error* error) =>
            {
                var options = new sennet_scheduler_options
                {
                    struct_size = (nuint)sizeof(sennet_scheduler_options),
                    allocator = Allocator.ToNative(allocator, scope),
                    submit = jobs == null ? IntPtr.Zero : SubmitCallback.Address,
                    yield = jobs == null ? IntPtr.Zero : YieldCallback.Address,
                    user = scope.User(Handle),
                    threads = threads,
                    runs_every_job = runsEveryJob ? 1 : 0,
                };
                return Native.sennet_scheduler_create(&options, out scheduler, error);
            });
        }

        [UnmanagedFunctionPointer(CallingConvention.Cdecl)]
        private delegate void SubmitFunction(void* user, IntPtr job, IntPtr argument);

        [UnmanagedFunctionPointer(CallingConvention.Cdecl)]
        private delegate void YieldFunction(void* user);

        /// <summary>Whether every job that it submitted has returned or was dropped.</summary>
        public bool Drained => Native.sennet_scheduler_drained(Handle) != 0;

        internal SchedulerHandle Handle { get; }

        public void Dispose() => Handle.Dispose();

        [MonoPInvokeCallback(typeof(SubmitFunction))]
        private static void OnSubmit(void* user, IntPtr job, IntPtr argument)
        {
            try
            {
                var scheduler = Callback.Target<SchedulerHandle>(user);
                scheduler.Jobs!.Submit(new Job(scheduler, job, argument));
            }
            catch (Exception exception)
            {
                Callback.Postpone(exception);
            }
        }

        [MonoPInvokeCallback(typeof(YieldFunction))]
        private static void OnYield(void* user)
        {
            try
            {
                Callback.Target<SchedulerHandle>(user).Jobs!.Yield();
            }
            catch (Exception exception)
            {
                Callback.Postpone(exception);
            }
        }
    }
}
