using System;
using System.Runtime.InteropServices;

// The structs of sennet.h and selftest.h, field by field and under their C names. Shape, TensorView, Progress and
// PixelRect are public, and have the layouts of the remaining four.
namespace Sennet.Interop
{
    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct sennet_error
    {
        public ErrorCode code;
        public fixed byte message[508];
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct sennet_allocator
    {
        public IntPtr allocate;
        public IntPtr free;
        public void* user;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct sennet_load_options
    {
        public nuint struct_size;
        public sennet_allocator allocator;
        public int check_hash;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct sennet_tensor_info
    {
        public nuint struct_size;
        public byte* name;
        public DataType type;
        public Layout layout;
        public int is_state;
        public int has_shape;
        public Shape shape;
        public SizeNames size_names;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct sennet_state_info
    {
        public nuint struct_size;
        public int input;
        public int output;
        public int batch_axis;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct sennet_layer_info
    {
        public nuint struct_size;
        public byte* type;
        public byte* name;
        public nuint weight_bytes;
        public int shapes_only;
        public uint* inputs;
        public uint* outputs;
        public int input_count;
        public int output_count;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct sennet_scheduler_options
    {
        public nuint struct_size;
        public sennet_allocator allocator;
        public IntPtr submit;
        public IntPtr yield;
        public void* user;
        public int threads;
        public int unused;
        public int runs_every_job;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct sennet_custom_layer
    {
        public byte* domain;
        public byte* name;
        public IntPtr infer;
        public IntPtr run;
        public void* user;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct sennet_clock
    {
        public IntPtr nanoseconds;
        public void* user;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct sennet_profiler
    {
        public IntPtr begin;
        public IntPtr end;
        public void* user;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct sennet_worker_options
    {
        public nuint struct_size;
        public sennet_allocator allocator;
        public IntPtr scheduler;
        public sennet_clock clock;
        public sennet_profiler profiler;
        public sennet_custom_layer* custom_layers;
        public int custom_layer_count;
        public Isa isa;
        public ulong seed;
        public ulong max_memory;
        public long max_loop_iterations;
        public long max_work;
        public long state_capacity;
        public ulong data_sized_memory;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct sennet_layer_stats
    {
        public nuint struct_size;
        public nuint live_bytes;
        public long flops;
        public DataType type;
        public Shape shape;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct sennet_texture_layout
    {
        public PixelFormat format;
        public int width;
        public int height;
        public int bottom_up;
        public nuint row_pitch;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct sennet_image_layout
    {
        public int channels;
        public int width;
        public int height;
        public int channels_last;
        public int bgr;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct sennet_texture_options
    {
        public nuint struct_size;
        public Fit fit;
        public Isa isa;
        public fixed float scale[4];
        public fixed float bias[4];
        public fixed float border[4];
        public fixed float grey_weights[3];
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct sennet_selftest_report
    {
        public nuint struct_size;
        public long kernel_sets;
        public long cases;
    }

    /// <summary>An array of Shape.MaxRank pointers, which cannot be a fixed buffer.</summary>
    [StructLayout(LayoutKind.Sequential)]
    internal struct SizeNames
    {
        public IntPtr axis0, axis1, axis2, axis3, axis4, axis5, axis6, axis7;
    }
}
