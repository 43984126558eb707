#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;
using System.Runtime.InteropServices;
using System.Text;

namespace Sennet.Tests
{
    /// <summary>Writes small ONNX files. The numbers are those of the fields in proto/sennet_onnx.proto.</summary>
    internal static class Onnx
    {
        public const string Domain = "com.game";

        /// <summary>y = 2x + bias, where the bias has an initializer of (1, 2).</summary>
        public static byte[] Affine(long batch = Shape.Dynamic) => File(
            Input("x", batch, 2), Input("bias", 2), Weights("bias", new float[] { 1, 2 }, 2),
            Weights("version", new float[] { 7 }, 1),
            Node("Add", "x x", "twice"), Node("Add", "twice bias", "y"), Output("y"));

        /// <summary>Sums its inputs over the runs, once the total is fed back.</summary>
        public static byte[] Counter() => File(
            Input("x", Shape.Dynamic, 1), Input("total_in", Shape.Dynamic, 1), Node("Add", "x total_in", "total_out"),
            Node("Neg", "total_out", "y"), Output("y"), Output("total_out"));

        /// <summary>A product with the identity matrix, large enough for threads and steps.</summary>
        public static byte[] Product(int size) => File(
            Input("x", Shape.Dynamic, size),
            Weights("w", Identity(size), size, size),
            Node("MatMul", "x w", "y"), Output("y"));

        /// <summary>One node from x, a list of floats, to y.</summary>
        public static byte[] Unary(string type, params byte[][] more) =>
            File(Input("x", Shape.Dynamic), Node(type, "x", "y", more), Output("y"));

        /// <summary>For ScaleLayer.</summary>
        public static byte[] Scale() => Unary("Scale", Field(7, Domain), Attribute("factor", 3));

        public static byte[] File(params byte[][] graph) => Join(
            Field(1, 9), Field(7, graph), Field(8, Field(2, 20)), Field(8, Field(1, Domain), Field(2, 1)),
            Field(14, Field(1, "level"), Field(2, "forêt")));

        public static byte[] Input(string name, params long[] sizes) => Input(name, DataType.Float32, sizes);

        public static byte[] Input(string name, DataType type, params long[] sizes)
        {
            byte[] Free(int axis) => Field(2, axis == 0 ? "batch" : $"{name}_length");
            byte[][] axes = sizes.Select((size, axis) => Field(1, size < 0 ? Free(axis) : Field(1, size))).ToArray();
            return Field(11, Field(1, name), Field(2, Field(1, Field(1, (long)type), Field(2, axes))));
        }

        public static byte[] Output(string name) => Field(12, Field(1, name));

        /// <summary>Names are separated by spaces. The node is named after its output.</summary>
        public static byte[] Node(string type, string inputs, string output, params byte[][] more) => Field(1,
            Join(inputs.Split(' ').Select(input => Field(1, input)).ToArray()), Field(2, output), Field(3, output),
            Field(4, type), Join(more));

        public static byte[] Attribute(string name, long value) =>
            Field(5, Field(1, name), Field(3, value), Field(20, 2));

        public static byte[] Weights(string name, float[] values, params long[] sizes) =>
            Initializer(name, sizes, Field(9, BytesOf(values)));

        public static byte[] ExternalWeights(string name, string location, params long[] sizes) =>
            Initializer(name, sizes, Join(Field(13, Field(1, "location"), Field(2, location)), Field(14, 1)));

        public static byte[] BytesOf(params float[] values) => MemoryMarshal.AsBytes(values.AsSpan()).ToArray();

        private static float[] Identity(int size) =>
            Enumerable.Range(0, size * size).Select(i => i % (size + 1) == 0 ? 1f : 0f).ToArray();

        private static byte[] Initializer(string name, long[] sizes, byte[] data) =>
            Field(5, Join(sizes.Select(size => Field(1, size)).ToArray()), Field(2, 1), Field(8, name), data);

        private static byte[] Field(int number, long value) => Join(Varint(number << 3), Varint(value));

        private static byte[] Field(int number, string text) => Field(number, Encoding.UTF8.GetBytes(text));

        private static byte[] Field(int number, params byte[][] parts) =>
            Join(Varint((number << 3) | 2), Varint(parts.Sum(part => part.Length)), Join(parts));

        private static byte[] Join(params byte[][] parts)
        {
            var joined = new List<byte>();
            foreach (byte[] part in parts) joined.AddRange(part);
            return joined.ToArray();
        }

        private static byte[] Varint(long value) =>
            value < 128 ? new[] { (byte)value } : Join(new[] { (byte)(value | 128) }, Varint(value >> 7));
    }
}
