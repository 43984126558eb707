#nullable enable
using System;
using Sennet.Interop;

namespace Sennet
{
    /// <summary>Numbered as in ONNX. The 4-bit types hold two elements a byte, the first in the low half.</summary>
    public enum DataType
    {
        Undefined = 0,
        Float32 = 1,
        UInt8 = 2,
        Int8 = 3,
        UInt16 = 4,
        Int16 = 5,
        Int32 = 6,
        Int64 = 7,
        Bool = 9,
        Float16 = 10,
        Float64 = 11,
        UInt32 = 12,
        UInt64 = 13,
        BFloat16 = 16,
        UInt4 = 21,
        Int4 = 22,
    }

    public static unsafe class DataTypes
    {
        /// <summary>The type of a C# number or bool. Float16 is that of System.Half, where there is one.</summary>
        public static DataType Of<T>() where T : unmanaged
        {
            if (Known<T>.Type != DataType.Undefined) return Known<T>.Type;
            throw new SennetException(ErrorCode.InvalidArgument, $"a tensor cannot hold {typeof(T)}");
        }

        /// <summary>NumPy's name for the type, as in Sennet's messages.</summary>
        public static string Name(this DataType type) => Native.Text(Native.sennet_type_name(type));

        /// <summary>The bytes that `count` elements take.</summary>
        public static long ByteSize(this DataType type, long count) => (long)Native.sennet_byte_size(type, count);

        /// <summary>Converts `count` elements as ONNX's Cast does, between buffers that do not overlap.</summary>
        public static void Convert(
            ReadOnlySpan<byte> from, DataType fromType, Span<byte> to, DataType toType, int count)
        {
            if (fromType.ByteSize(1) == 0 || toType.ByteSize(1) == 0 || count < 0 ||
                from.Length < fromType.ByteSize(count) || to.Length < toType.ByteSize(count) || from.Overlaps(to))
            {
                throw new SennetException(ErrorCode.InvalidArgument,
                    $"expected two separate buffers, for {count} elements of {fromType.Name()} and {toType.Name()}");
            }
            fixed (byte* source = &Native.Start(from), target = to)
            {
                Native.sennet_convert(source, fromType, target, toType, count);
            }
        }

        private static class Known<T>
        {
            public static readonly DataType Type = System.Type.GetTypeCode(typeof(T)) switch
            {
                TypeCode.Single => DataType.Float32,
                TypeCode.Byte => DataType.UInt8,
                TypeCode.SByte => DataType.Int8,
                TypeCode.UInt16 => DataType.UInt16,
                TypeCode.Int16 => DataType.Int16,
                TypeCode.Int32 => DataType.Int32,
                TypeCode.Int64 => DataType.Int64,
                TypeCode.Boolean => DataType.Bool,
                TypeCode.Double => DataType.Float64,
                TypeCode.UInt32 => DataType.UInt32,
                TypeCode.UInt64 => DataType.UInt64,
                _ => typeof(T).FullName == "System.Half" ? DataType.Float16 : DataType.Undefined,
            };
        }
    }
}
