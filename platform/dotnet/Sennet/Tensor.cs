#nullable enable
using System;
using System.Runtime.InteropServices;

namespace Sennet
{
    /// <summary>
    /// Dense row-major elements in unmanaged or pinned memory that someone else owns. Nothing checks that it is still
    /// there: whatever returns a view says how long it lasts.
    /// </summary>
    [StructLayout(LayoutKind.Sequential)]
    public readonly unsafe struct TensorView
    {
        public TensorView(IntPtr data, DataType type, Shape shape)
        {
            Data = data;
            Type = type;
            Shape = shape;
        }

        public IntPtr Data { get; }

        /// <summary>Undefined in the view that stands for "no such tensor".</summary>
        public DataType Type { get; }

        public Shape Shape { get; }

        /// <summary>The elements. Throws if they are not of type T.</summary>
        public ReadOnlySpan<T> As<T>() where T : unmanaged => Writable<T>();

        /// <summary>The elements of any type.</summary>
        public ReadOnlySpan<byte> AsBytes() => WritableBytes();

        /// <summary>A copy that the caller owns.</summary>
        public Tensor ToTensor() => new(AsBytes(), Type, Shape);

        internal Span<T> Writable<T>() where T : unmanaged
        {
            Tensor.RequireType<T>(Type);
            return SpanOf<T>(Shape.Count);
        }

        internal Span<byte> WritableBytes() => SpanOf<byte>(Type.ByteSize(Shape.Count));

        private Span<T> SpanOf<T>(long length) where T : unmanaged
        {
            if (Data != IntPtr.Zero || length == 0) return new Span<T>((void*)Data, checked((int)length));
            throw new SennetException(ErrorCode.InvalidArgument, "the tensor has no elements yet");
        }
    }

    /// <summary>A tensor that owns a copy of its elements: a constant, or a sample for import.</summary>
    public sealed class Tensor
    {
        private readonly byte[] bytes;

        public Tensor(ReadOnlySpan<byte> bytes, DataType type, Shape shape)
        {
            RequireBytes(bytes.Length, type, shape);
            this.bytes = bytes.Slice(0, (int)type.ByteSize(shape.Count)).ToArray();
            Type = type;
            Shape = shape;
        }

        public DataType Type { get; }

        public Shape Shape { get; }

        public ReadOnlyMemory<byte> Bytes => bytes;

        public static Tensor Of<T>(ReadOnlySpan<T> elements, Shape shape) where T : unmanaged =>
            new(MemoryMarshal.AsBytes(elements), DataTypes.Of<T>(), shape);

        public static Tensor Of<T>(T[] elements, Shape shape) where T : unmanaged =>
            Of(new ReadOnlySpan<T>(elements), shape);

        /// <summary>The elements. Throws if they are not of type T.</summary>
        public ReadOnlySpan<T> As<T>() where T : unmanaged
        {
            RequireType<T>(Type);
            return MemoryMarshal.Cast<byte, T>(new ReadOnlySpan<byte>(bytes));
        }

        internal static void RequireType<T>(DataType type) where T : unmanaged
        {
            if (DataTypes.Of<T>() == type) return;
            throw new SennetException(ErrorCode.InvalidArgument,
                $"the tensor holds {type.Name()}, not {DataTypes.Of<T>().Name()}");
        }

        /// <summary>C gets only a pointer, and cannot check this. There may be more, as for a smaller batch.</summary>
        internal static void RequireBytes(long found, DataType type, Shape shape)
        {
            long count = shape.Count;
            if (count < 0) throw new SennetException(ErrorCode.InvalidInput, $"{shape} is not the shape of a tensor");
            if (found >= type.ByteSize(count)) return;
            throw new SennetException(ErrorCode.InvalidInput,
                $"found {found} bytes, but {type.Name()} of shape {shape} takes {type.ByteSize(count)}");
        }
    }
}
