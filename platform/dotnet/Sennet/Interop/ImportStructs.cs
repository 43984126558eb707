using System;
using System.Runtime.InteropServices;

// The structs of sennet_import.h, field by field and under their C names.
namespace Sennet.Interop
{
    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct sennet_import_observer
    {
        public IntPtr message;
        public IntPtr progress;
        public void* user;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct sennet_external_data
    {
        public IntPtr read;
        public void* user;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct sennet_input_shape
    {
        public byte* name;
        public Shape shape;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct sennet_named_tensor
    {
        public byte* name;
        public TensorView tensor;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct sennet_rename
    {
        public byte* from;
        public byte* to;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct sennet_state_pair
    {
        public byte* output;
        public byte* input;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct sennet_calibration_sample
    {
        public sennet_named_tensor* inputs;
        public int input_count;
        public byte* name;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct sennet_quantize_output
    {
        public double largest;
        public double rms;
        public byte* name;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct sennet_quantize_layer
    {
        public double loss;
        public byte* name;
        public int is_quantized;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct sennet_quantize_report
    {
        public sennet_quantize_output* outputs;
        public sennet_quantize_layer* layers;
        public int output_count;
        public int layer_count;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct sennet_import_options
    {
        public nuint struct_size;
        public sennet_allocator allocator;
        public sennet_import_observer observer;
        public sennet_external_data external_data;
        public sennet_input_shape* shapes;
        public sennet_named_tensor* constants;
        public byte** outputs;
        public sennet_rename* renames;
        public sennet_state_pair* states;
        public sennet_custom_layer* custom_layers;
        public int shape_count;
        public int constant_count;
        public int output_count;
        public int rename_count;
        public int state_count;
        public int custom_layer_count;
        public int no_optimize;
        public int channels_last_io;
        public int prefer_size;
        public int any_batch;
        public int allow_unsupported;
        public int auto_state;
        public ulong max_file_bytes;
        public ulong max_memory;
        public long max_nodes;
        public long max_bake_work;
        public int max_depth;
        public WeightFormat weights;
        public byte** keep_inputs;
        public int keep_input_count;
        public int follow_links;
        public double max_error;
        public sennet_calibration_sample* samples;
        public byte** keep_float;
        public IntPtr quantize_report;
        public void* quantize_user;
        public int sample_count;
        public int keep_float_count;
        public QuantizeMode quantize;
        public int last_logits;
    }
}
