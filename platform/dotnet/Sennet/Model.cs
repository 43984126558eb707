#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;
using Sennet.Interop;

namespace Sennet
{
    public sealed class LoadOptions
    {
        public Allocator? Allocator { get; set; }

        /// <summary>Also compare the content hash, which reads every weight. The structure is always checked.</summary>
        public bool CheckHash { get; set; }

        internal static unsafe sennet_load_options ToNative(LoadOptions? options, NativeScope scope) => new()
        {
            struct_size = (nuint)sizeof(sennet_load_options),
            allocator = Allocator.ToNative(options?.Allocator, scope),
            check_hash = options?.CheckHash == true ? 1 : 0,
        };
    }

    /// <summary>
    /// An imported network. It never changes, and any number of workers and threads may share it. It may be disposed of
    /// while workers use it: the last of them frees it.
    /// </summary>
    public sealed unsafe class Model : IDisposable
    {
        internal Model(OwningHandle.Creator create)
        {
            Handle.Create(create);
            Inputs = ListOf(Native.sennet_model_input_count(Handle), ReadInput);
            Outputs = ListOf(Native.sennet_model_output_count(Handle), ReadOutput);
            States = ListOf(Native.sennet_model_state_count(Handle), ReadState);
        }

        public IReadOnlyList<TensorInfo> Inputs { get; }

        public IReadOnlyList<TensorInfo> Outputs { get; }

        public IReadOnlyList<StateInfo> States { get; }

        /// <summary>The hash in the asset's header, which tells assets apart without reading them.</summary>
        public ulong ContentHash => Native.sennet_model_content_hash(Handle);

        public long WeightBytes => (long)Native.sennet_model_weight_bytes(Handle);

        internal ModelHandle Handle { get; } = new();

        /// <summary>Maps a .sennet file, which must not be changed in place while the model is in use.</summary>
        public static Model Load(string path, LoadOptions? options = null) =>
            new((NativeScope scope, out IntPtr model, sennet_error* error) =>
            {
                sennet_load_options native = LoadOptions.ToNative(options, scope);
                return Native.sennet_model_load(scope.Text(path), &native, out model, error);
            });

        /// <summary>Keeps a copy of an asset's bytes, aligned for full speed.</summary>
        public static Model Copy(ReadOnlySpan<byte> asset, LoadOptions? options = null)
        {
            var size = (nuint)asset.Length;
            fixed (byte* pinned = &Native.Start(asset))
            {
                byte* start = pinned;
                return new Model((NativeScope scope, out IntPtr model, sennet_error* error) =>
                {
                    sennet_load_options native = LoadOptions.ToNative(options, scope);
                    return Native.sennet_model_copy(start, size, &native, out model, error);
                });
            }
        }

        /// <summary>
        /// Pins an asset's bytes instead, which must stay unchanged while the model is in use. They must be aligned to
        /// 4 bytes, and to 64 for full speed.
        /// </summary>
        public static Model Borrow(ReadOnlyMemory<byte> asset, LoadOptions? options = null) =>
            new((NativeScope scope, out IntPtr model, sennet_error* error) =>
            {
                sennet_load_options native = LoadOptions.ToNative(options, scope);
                return Native.sennet_model_borrow(scope.Pin(asset), (nuint)asset.Length, &native, out model, error);
            });

        /// <summary>Whether these bytes start as an asset does. Eight of them are enough.</summary>
        public static bool IsAsset(ReadOnlySpan<byte> start)
        {
            fixed (byte* bytes = &Native.Start(start)) return Native.sennet_is_asset(bytes, (nuint)start.Length) != 0;
        }

        /// <summary>Writes the asset. A failure leaves an existing file as it was.</summary>
        public void Save(string path)
        {
            using var scope = new NativeScope();
            sennet_error error;
            Native.Check(Native.sennet_model_save(Handle, scope.Text(path), &error), &error);
        }

        /// <summary>A copy of the asset.</summary>
        public byte[] ToBytes()
        {
            using NativeScope scope = Holding();
            int size = checked((int)Native.sennet_model_asset_size(Handle));
            return new ReadOnlySpan<byte>(Native.sennet_model_asset(Handle), size).ToArray();
        }

        /// <summary>Reads the whole asset, and throws if it does not have the hash in its header.</summary>
        public void CheckHash()
        {
            sennet_error error;
            Native.Check(Native.sennet_model_check_hash(Handle, &error), &error);
        }

        /// <summary>The index that a worker takes. Throws if there is none. "name" also finds "name:0".</summary>
        public int FindInput(string name)
        {
            using var scope = new NativeScope();
            int index = Native.sennet_model_find_input(Handle, scope.Text(name));
            return index >= 0 ? index : throw NoSuch("input", name, Inputs);
        }

        /// <inheritdoc cref="FindInput"/>
        public int FindOutput(string name)
        {
            using var scope = new NativeScope();
            int index = Native.sennet_model_find_output(Handle, scope.Text(name));
            return index >= 0 ? index : throw NoSuch("output", name, Outputs);
        }

        /// <summary>Outputs that never change, and named constants of up to 1 KB that no node reads.</summary>
        public IReadOnlyList<KeyValuePair<string, Tensor>> GetConstants() =>
            ListOf(Native.sennet_model_constant_count(Handle), ReadConstant);

        /// <summary>Null if there is none of that name.</summary>
        public Tensor? FindConstant(string name)
        {
            using NativeScope scope = Holding();
            TensorView view;
            return Native.sennet_model_find_constant(Handle, scope.Text(name), &view) != 0 ? view.ToTensor() : null;
        }

        /// <summary>The file's metadata_props, and "onnx.producer", "onnx.opset" and "onnx.nodes".</summary>
        public IReadOnlyList<KeyValuePair<string, string>> GetMetadata() =>
            ListOf(Native.sennet_model_metadata_count(Handle), ReadMetadata);

        /// <summary>Null if there is no such key.</summary>
        public string? FindMetadata(string key)
        {
            using NativeScope scope = Holding();
            byte* value = Native.sennet_model_find_metadata(Handle, scope.Text(key));
            return value == null ? null : Native.Text(value);
        }

        /// <summary>What import had to say.</summary>
        public IReadOnlyList<string> GetWarnings() => ListOf(Native.sennet_model_warning_count(Handle), ReadWarning);

        public IReadOnlyList<LayerInfo> GetLayers() => ListOf(Native.sennet_model_layer_count(Handle), ReadLayer);

        public void Dispose() => Handle.Dispose();

        private static SennetException NoSuch(string kind, string name, IEnumerable<TensorInfo> ports)
        {
            string names = string.Join(", ", ports.Select(port => $"'{port.Name}'"));
            return new(ErrorCode.InvalidInput, $"the model has no {kind} '{name}'; expected one of {names}");
        }

        /// <summary>Keeps the asset while something is copied out of it, also from the finalizer.</summary>
        private NativeScope Holding()
        {
            var scope = new NativeScope();
            scope.Hold(Handle);
            return scope;
        }

        private T[] ListOf<T>(int count, Func<int, T> read)
        {
            using NativeScope scope = Holding();
            return Enumerable.Range(0, count).Select(read).ToArray();
        }

        // The index is in range, so the C functions below succeed.

        private TensorInfo ReadInput(int index)
        {
            var info = new sennet_tensor_info { struct_size = (nuint)sizeof(sennet_tensor_info) };
            _ = Native.sennet_model_input(Handle, index, &info);
            TensorView view;
            bool hasDefault = Native.sennet_model_input_default(Handle, index, &view) != 0;
            Tensor? defaultValue = hasDefault ? view.ToTensor() : null;
            return new TensorInfo(info, Native.sennet_model_input_value(Handle, index), defaultValue);
        }

        private TensorInfo ReadOutput(int index)
        {
            var info = new sennet_tensor_info { struct_size = (nuint)sizeof(sennet_tensor_info) };
            _ = Native.sennet_model_output(Handle, index, &info);
            return new TensorInfo(info, Native.sennet_model_output_value(Handle, index), null);
        }

        private StateInfo ReadState(int index)
        {
            var info = new sennet_state_info { struct_size = (nuint)sizeof(sennet_state_info) };
            _ = Native.sennet_model_state(Handle, index, &info);
            return new StateInfo(info);
        }

        private LayerInfo ReadLayer(int index)
        {
            var info = new sennet_layer_info { struct_size = (nuint)sizeof(sennet_layer_info) };
            _ = Native.sennet_model_layer(Handle, index, &info);
            return new LayerInfo(info);
        }

        private KeyValuePair<string, Tensor> ReadConstant(int index)
        {
            TensorView view;
            _ = Native.sennet_model_constant(Handle, index, &view);
            return new(Native.Text(Native.sennet_model_constant_name(Handle, index)), view.ToTensor());
        }

        private KeyValuePair<string, string> ReadMetadata(int index) => new(
            Native.Text(Native.sennet_model_metadata_key(Handle, index)),
            Native.Text(Native.sennet_model_metadata_value(Handle, index)));

        private string ReadWarning(int index) => Native.Text(Native.sennet_model_warning(Handle, index));
    }
}
