using System;
using System.Runtime.InteropServices;

namespace Sennet.Interop
{
    // The functions of sennet.h for schedulers, custom layers and workers.
    internal static unsafe partial class Native
    {
        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_scheduler_create(
            sennet_scheduler_options* options, out IntPtr scheduler, sennet_error* error);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern int sennet_scheduler_drained(SchedulerHandle scheduler);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern void sennet_scheduler_job_dropped(SchedulerHandle scheduler, void* argument);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern void sennet_scheduler_destroy(IntPtr scheduler);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern int sennet_custom_input_count(IntPtr call);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern int sennet_custom_output_count(IntPtr call);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern int sennet_custom_input(IntPtr call, int index, TensorView* tensor);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern int sennet_custom_attribute(IntPtr call, byte* name, TensorView* tensor);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern int sennet_custom_set_output(IntPtr call, int index, DataType type, Shape* shape);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern void* sennet_custom_output(IntPtr call, int index, TensorView* tensor);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_worker_create(
            ModelHandle model, sennet_worker_options* options, out IntPtr worker, sennet_error* error);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_worker_block_size(
            ModelHandle model, Shape* largest, int count, sennet_worker_options* options, nuint* size,
            sennet_error* error);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_worker_create_in(
            void* block, nuint size, ModelHandle model, Shape* largest, int count, sennet_worker_options* options,
            out IntPtr worker, sennet_error* error);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern void sennet_worker_destroy(IntPtr worker);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_worker_reserve(
            WorkerHandle worker, Shape* largest, int count, sennet_error* error);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_worker_set_input(
            WorkerHandle worker, int index, TensorView* tensor, sennet_error* error);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_worker_bind_output(
            WorkerHandle worker, int index, void* memory, nuint size, sennet_error* error);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_worker_prepare(WorkerHandle worker, sennet_error* error);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_worker_run(WorkerHandle worker, sennet_error* error);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern int sennet_worker_output(WorkerHandle worker, int index, TensorView* tensor);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_worker_start(WorkerHandle worker, sennet_error* error);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_worker_step(
            WorkerHandle worker, long nanoseconds, Progress* progress, sennet_error* error);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_worker_step_work(
            WorkerHandle worker, long work, Progress* progress, sennet_error* error);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern void sennet_worker_cancel(WorkerHandle worker);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern int sennet_worker_running(WorkerHandle worker);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern void sennet_worker_seed(WorkerHandle worker, ulong seed);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern void sennet_worker_set_random_streams(WorkerHandle worker, ulong* streams, nuint count);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_worker_reset_state(WorkerHandle worker, sennet_error* error);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_worker_reset_state_row(
            WorkerHandle worker, long row, sennet_error* error);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern nuint sennet_worker_state_size(WorkerHandle worker);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_worker_save_state(
            WorkerHandle worker, void* buffer, nuint size, sennet_error* error);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_worker_restore_state(
            WorkerHandle worker, void* buffer, nuint size, sennet_error* error);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern nuint sennet_worker_state_row_size(WorkerHandle worker);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_worker_read_state_row(
            WorkerHandle worker, long row, void* buffer, nuint size, sennet_error* error);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_worker_write_state_row(
            WorkerHandle worker, long row, void* buffer, nuint size, sennet_error* error);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_worker_move_state_row(
            WorkerHandle worker, long from, long to, sennet_error* error);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern long sennet_worker_state_length(WorkerHandle worker);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern long sennet_worker_state_capacity(WorkerHandle worker);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_worker_truncate_state(
            WorkerHandle worker, long length, sennet_error* error);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern Isa sennet_worker_isa(WorkerHandle worker);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern int sennet_worker_threads(WorkerHandle worker);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern uint sennet_worker_arithmetic_version(WorkerHandle worker);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern nuint sennet_worker_arena_bytes(WorkerHandle worker);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern nuint sennet_worker_memory_bytes(WorkerHandle worker);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern nuint sennet_worker_data_sized_bytes(WorkerHandle worker);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern int sennet_worker_layer_stats(WorkerHandle worker, int layer, sennet_layer_stats* stats);
    }
}
