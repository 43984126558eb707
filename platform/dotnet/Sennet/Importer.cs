#if !SENNET_RUNTIME_ONLY
#nullable enable
using System;
using System.Collections.Generic;
using Sennet.Interop;

namespace Sennet
{
    /// <summary>
    /// Turns an ONNX file into a Model. Any number of threads may import at once. A game that ships baked assets needs
    /// neither this class nor its native library.
    /// </summary>
    public static unsafe class Importer
    {
        /// <summary>Gives the asset that `sennet import` writes for the same file and options.</summary>
        public static Model Import(string path, ImportOptions? options = null) =>
            new((NativeScope modelScope, out IntPtr model, sennet_error* error) =>
            {
                using var scope = new NativeScope();
                sennet_import_options native = ToNative(options ?? new(), scope, modelScope);
                return Native.sennet_import_onnx(scope.Text(path), &native, out model, error);
            });

        /// <summary>Imports a file's contents, which are not needed after it returns.</summary>
        public static Model Import(ReadOnlySpan<byte> contents, ImportOptions? options = null)
        {
            var size = (nuint)contents.Length;
            fixed (byte* pinned = &Native.Start(contents))
            {
                byte* start = pinned;
                return new Model((NativeScope modelScope, out IntPtr model, sennet_error* error) =>
                {
                    using var scope = new NativeScope();
                    sennet_import_options native = ToNative(options ?? new(), scope, modelScope);
                    return Native.sennet_import_onnx_bytes(start, size, &native, out model, error);
                });
            }
        }

        /// <summary>Only the allocator outlasts the import.</summary>
        internal static sennet_import_options ToNative(ImportOptions options, NativeScope scope, NativeScope modelScope)
        {
            var native = new sennet_import_options
            {
                struct_size = (nuint)sizeof(sennet_import_options),
                allocator = Allocator.ToNative(options.Allocator, modelScope),

                no_optimize = options.Optimize ? 0 : 1,
                channels_last_io = options.ChannelsLastIO ? 1 : 0,
                prefer_size = options.PreferSize ? 1 : 0,
                any_batch = options.AnyBatch ? 1 : 0,
                allow_unsupported = options.AllowUnsupported ? 1 : 0,
                auto_state = options.AutoState ? 1 : 0,
                last_logits = options.LastLogits ? 1 : 0,
                follow_links = options.FollowLinks ? 1 : 0,
                weights = options.Weights,
                quantize = options.Quantize,
                max_error = options.MaxError,

                max_file_bytes = options.MaxFileBytes,
                max_memory = options.MaxMemory,
                max_nodes = options.MaxNodes,
                max_bake_work = options.MaxBakeWork,
                max_depth = options.MaxDepth,
            };
            AddLists(ref native, options, scope);
            ImportCallbacks.AddTo(ref native, options, scope);
            return native;
        }

        private static void AddLists(ref sennet_import_options native, ImportOptions options, NativeScope scope)
        {
            native.shapes = scope.List(options.Shapes,
                entry => new sennet_input_shape { name = scope.Text(entry.Key), shape = entry.Value });
            native.shape_count = options.Shapes.Count;
            native.constants = NamedTensors(options.Constants, scope);
            native.constant_count = options.Constants.Count;
            native.outputs = scope.Texts(options.Outputs);
            native.output_count = options.Outputs.Count;
            native.renames = scope.List(options.Renames,
                entry => new sennet_rename { from = scope.Text(entry.Key), to = scope.Text(entry.Value) });
            native.rename_count = options.Renames.Count;
            native.states = scope.List(options.States,
                entry => new sennet_state_pair { output = scope.Text(entry.Key), input = scope.Text(entry.Value) });
            native.state_count = options.States.Count;
            native.custom_layers = CustomLayer.ToNative(options.CustomLayers, scope);
            native.custom_layer_count = options.CustomLayers.Count;
            native.keep_inputs = scope.Texts(options.KeepInputs);
            native.keep_input_count = options.KeepInputs.Count;
            native.keep_float = scope.Texts(options.KeepFloat);
            native.keep_float_count = options.KeepFloat.Count;
            native.samples = scope.List(options.Samples, sample => new sennet_calibration_sample
            {
                inputs = NamedTensors(sample, scope),
                input_count = sample.Count,
            });
            native.sample_count = options.Samples.Count;
        }

        private static sennet_named_tensor* NamedTensors(IDictionary<string, Tensor> tensors, NativeScope scope) =>
            scope.List(tensors,
                entry => new sennet_named_tensor { name = scope.Text(entry.Key), tensor = scope.View(entry.Value) });
    }
}
#endif
