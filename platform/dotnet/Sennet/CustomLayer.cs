#nullable enable
using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using System.Text;
using Sennet.Interop;

namespace Sennet
{
    /// <summary>
    /// An operator that the game implements, with up to 16 inputs, outputs and attributes. Give the same list to the
    /// importer and to each worker. What a method throws ends the import or the run, and comes out of that call.
    /// </summary>
    public abstract unsafe class CustomLayer
    {
        private static readonly Callback<LayerFunction> InferCallback = new(OnInfer);
        private static readonly Callback<LayerFunction> RunCallback = new(OnRun);

        // Sennet needs a message that stays valid. The caller gets the exception instead.
        private static readonly IntPtr Threw = Marshal.StringToCoTaskMemUTF8("its C# method threw an exception");

        protected CustomLayer(string domain, string name)
        {
            Domain = domain;
            Name = name;
        }

        [UnmanagedFunctionPointer(CallingConvention.Cdecl)]
        private delegate IntPtr LayerFunction(void* user, IntPtr call);

        public string Domain { get; }

        public string Name { get; }

        /// <summary>
        /// Calls SetOutput for each output. The inputs have no elements yet. Import calls it too, with 1 in place of
        /// each size that it does not know.
        /// </summary>
        public abstract void Infer(CustomCall node);

        /// <summary>Fills the outputs, on the thread that runs the worker. A budget cannot interrupt it.</summary>
        public abstract void Run(CustomCall node);

        internal static sennet_custom_layer* ToNative(ICollection<CustomLayer> layers, NativeScope scope) =>
            scope.List(layers, layer => new sennet_custom_layer
            {
                domain = scope.Text(layer.Domain),
                name = scope.Text(layer.Name),
                infer = InferCallback.Address,
                run = RunCallback.Address,
                user = scope.User(layer),
            });

        [MonoPInvokeCallback(typeof(LayerFunction))]
        private static IntPtr OnInfer(void* user, IntPtr call)
        {
            try
            {
                Callback.Target<CustomLayer>(user).Infer(new CustomCall(call));
                return IntPtr.Zero;
            }
            catch (Exception exception)
            {
                Callback.Postpone(exception);
                return Threw;
            }
        }

        [MonoPInvokeCallback(typeof(LayerFunction))]
        private static IntPtr OnRun(void* user, IntPtr call)
        {
            try
            {
                Callback.Target<CustomLayer>(user).Run(new CustomCall(call));
                return IntPtr.Zero;
            }
            catch (Exception exception)
            {
                Callback.Postpone(exception);
                return Threw;
            }
        }
    }

    /// <summary>One node of a custom operator. It and its tensors are valid during the method that gets it.</summary>
    public readonly unsafe ref struct CustomCall
    {
        // A longer name of an attribute is encoded on the heap.
        private const int StackBytes = 256;

        private readonly IntPtr call;

        internal CustomCall(IntPtr call) => this.call = call;

        public int InputCount => Native.sennet_custom_input_count(call);

        public int OutputCount => Native.sennet_custom_output_count(call);

        /// <summary>An input that is absent has no type.</summary>
        public TensorView Input(int index)
        {
            TensorView view;
            return Native.sennet_custom_input(call, index, &view) != 0 ? view : default;
        }

        /// <summary>Numbers are Float32 or Int64, and a string is UInt8. One that is absent has no type.</summary>
        public TensorView Attribute(string name)
        {
            int size = Encoding.UTF8.GetByteCount(name) + 1;
            Span<byte> utf8 = size <= StackBytes ? stackalloc byte[StackBytes] : new byte[size];
            utf8[Encoding.UTF8.GetBytes(name, utf8)] = 0;
            TensorView view;
            fixed (byte* text = utf8) return Native.sennet_custom_attribute(call, text, &view) != 0 ? view : default;
        }

        /// <summary>Only in Infer.</summary>
        public void SetOutput(int index, DataType type, Shape shape)
        {
            if (Native.sennet_custom_set_output(call, index, type, &shape) != 0) return;
            throw new SennetException(ErrorCode.InvalidArgument, $"there is no output {index}, or this is not Infer");
        }

        /// <summary>The elements to fill in Run.</summary>
        public Span<T> Output<T>(int index) where T : unmanaged => OutputView(index).Writable<T>();

        /// <summary>The same for a type that C# lacks.</summary>
        public Span<byte> OutputBytes(int index) => OutputView(index).WritableBytes();

        private TensorView OutputView(int index)
        {
            TensorView view = default;
            Native.sennet_custom_output(call, index, &view);
            if (view.Type != DataType.Undefined) return view;
            throw new SennetException(ErrorCode.InvalidArgument, $"there is no output {index}, or this is not Run");
        }
    }
}
