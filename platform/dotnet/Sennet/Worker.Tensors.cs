#nullable enable
using System;
using System.Buffers;
using System.Runtime.InteropServices;
using Sennet.Interop;

namespace Sennet
{
    // A worker's inputs and outputs. Managed memory stays pinned for as long as it is bound.
    public sealed unsafe partial class Worker
    {
        private readonly InputCopy[] copies;

        /// <summary>
        /// Binds the caller's elements, with no copy: each run reads them as they then are, until the next call for
        /// that input. There may be more than the shape takes. A state's input is copied into the state instead.
        /// </summary>
        public void SetInput<T>(int index, ReadOnlyMemory<T> elements, Shape shape) where T : unmanaged =>
            PinInput(index, elements, DataTypes.Of<T>(), shape);

        /// <inheritdoc cref="SetInput{T}(int, ReadOnlyMemory{T}, Shape)"/>
        public void SetInput<T>(int index, T[] elements, Shape shape) where T : unmanaged =>
            PinInput<T>(index, elements, DataTypes.Of<T>(), shape);

        /// <summary>The same for a type that C# lacks.</summary>
        public void SetInput(int index, ReadOnlyMemory<byte> bytes, DataType type, Shape shape) =>
            PinInput(index, bytes, type, shape);

        /// <summary>
        /// Binds unmanaged memory, which the caller keeps for as long as it is bound. One of the worker's own outputs
        /// is copied, unless that is bound.
        /// </summary>
        public void SetInput(int index, TensorView tensor) => BindInput(index, tensor, default);

        /// <summary>Copies elements that cannot stay bound. Allocates only when this input grows.</summary>
        public void CopyInput<T>(int index, ReadOnlySpan<T> elements, Shape shape) where T : unmanaged
        {
            if (index < 0 || index >= copies.Length)
            {
                throw new SennetException(ErrorCode.InvalidArgument, $"there is no input {index}");
            }
            ReadOnlySpan<byte> bytes = MemoryMarshal.AsBytes(elements);
            PinInput(index, copies[index].Stage(bytes), DataTypes.Of<T>(), shape);
            copies[index].Commit();
        }

        /// <summary>
        /// Makes runs write this output into the caller's memory, which holds nothing useful until a run is done. A run
        /// fails if the output is larger.
        /// </summary>
        public void BindOutput<T>(int index, Memory<T> memory) where T : unmanaged
        {
            if (index >= 0 && index < Model.Outputs.Count) Tensor.RequireType<T>(Model.Outputs[index].Type);
            MemoryHandle pin = memory.Pin();
            BindOutput(index, pin.Pointer, (long)memory.Length * sizeof(T), pin);
        }

        /// <inheritdoc cref="BindOutput{T}(int, Memory{T})"/>
        public void BindOutput<T>(int index, T[] memory) where T : unmanaged => BindOutput(index, memory.AsMemory());

        /// <summary>The same for unmanaged memory, which the caller keeps for as long as it is bound.</summary>
        public void BindOutput(int index, IntPtr memory, long bytes) =>
            BindOutput(index, (void*)memory, bytes, default);

        public void UnbindOutput(int index) => BindOutput(index, null, 0, default);

        /// <summary>
        /// The last run's result. It is valid until the next run starts, new shapes are prepared, or the worker is
        /// disposed of or collected. After Prepare alone it has only the shape. Throws if there is no result.
        /// </summary>
        public TensorView Output(int index)
        {
            TensorView view;
            if (Native.sennet_worker_output(handle, index, &view) != 0) return view;
            throw new SennetException(ErrorCode.InvalidArgument, $"output {index} does not exist, or has no result");
        }

        /// <summary>The elements of <see cref="Output(int)"/>, which last as long. Throws for another type.</summary>
        public ReadOnlySpan<T> Output<T>(int index) where T : unmanaged => Output(index).As<T>();

        private void PinInput<T>(int index, ReadOnlyMemory<T> elements, DataType type, Shape shape) where T : unmanaged
        {
            Tensor.RequireBytes((long)elements.Length * sizeof(T), type, shape);
            MemoryHandle pin = elements.Pin();
            BindInput(index, new TensorView((IntPtr)pin.Pointer, type, shape), pin);
        }

        // These two own `pin`. Memory that the worker refuses is let go, and what was bound before stays so.

        private void BindInput(int index, TensorView tensor, MemoryHandle pin)
        {
            sennet_error error;
            ErrorCode code = ErrorCode.InvalidArgument;
            try
            {
                code = Native.sennet_worker_set_input(handle, index, &tensor, &error);
            }
            finally
            {
                if (code == ErrorCode.Ok) handle.KeepInput(index, pin);
                else pin.Dispose();
            }
            Native.Check(code, &error);
        }

        private void BindOutput(int index, void* memory, long bytes, MemoryHandle pin)
        {
            sennet_error error;
            ErrorCode code = ErrorCode.InvalidArgument;
            try
            {
                code = Native.sennet_worker_bind_output(handle, index, memory, checked((nuint)bytes), &error);
            }
            finally
            {
                if (code == ErrorCode.Ok) handle.KeepOutput(index, pin);
                else pin.Dispose();
            }
            Native.Check(code, &error);
        }

        /// <summary>Two buffers take turns, so that a copy which is refused leaves the input as it was.</summary>
        private struct InputCopy
        {
            private byte[]? bound;
            private byte[]? spare;

            public ReadOnlyMemory<byte> Stage(ReadOnlySpan<byte> bytes)
            {
                if (spare == null || spare.Length < bytes.Length) spare = new byte[bytes.Length];
                bytes.CopyTo(spare);
                return spare.AsMemory(0, bytes.Length);
            }

            public void Commit()
            {
                (bound, spare) = (spare, bound);
                // Grown now, so that the next copy of this size allocates nothing.
                if (spare == null || spare.Length < bound!.Length) spare = new byte[bound!.Length];
            }
        }
    }
}
