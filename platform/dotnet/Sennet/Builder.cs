#if !SENNET_RUNTIME_ONLY
#nullable enable
using System;
using System.Linq;
using Sennet.Interop;

namespace Sennet
{
    /// <summary>
    /// Puts a model together from files and from single operators, and imports it as one graph. A call that throws
    /// changes nothing. Operators, attributes, types and shapes are judged by Build. One thread at a time may use it,
    /// and its callbacks must not.
    /// </summary>
    public sealed unsafe partial class Builder : IDisposable
    {
        /// <summary>The version of ONNX's operators that nodes have, in every release.</summary>
        public const int Opset = 26;

        private readonly BuilderHandle handle = new();

        public Builder(BuilderOptions? options = null) =>
            handle.Create((NativeScope scope, out IntPtr builder, sennet_error* error) =>
            {
                sennet_builder_options native = (options ?? new()).ToNative(scope);
                return Native.sennet_builder_create(&native, out builder, error);
            });

        /// <summary>The models that it has built live on.</summary>
        public void Dispose() => handle.Dispose();

        /// <summary>Adds an ONNX or .nn file, which must not be overwritten until the builder is disposed of.</summary>
        public Part AddModel(string path)
        {
            using var scope = new NativeScope();
            sennet_error error;
            Native.Check(Native.sennet_builder_add_model(handle, scope.Text(path), out int part, &error), &error);
            return new Part(this, part);
        }

        /// <summary>The contents are copied.</summary>
        public Part AddModel(ReadOnlySpan<byte> contents)
        {
            sennet_error error;
            var size = (nuint)contents.Length;
            fixed (byte* start = &Native.Start(contents))
            {
                Native.Check(Native.sennet_builder_add_model_bytes(handle, start, size, out int part, &error), &error);
                return new Part(this, part);
            }
        }

        /// <summary>Gives an input of a part its value, of the type and the sizes that the file declares.</summary>
        public void Connect(Value value, Value input)
        {
            sennet_error error;
            Native.Check(Native.sennet_builder_connect(handle, NumberOf(value), NumberOf(input), &error), &error);
        }

        /// <summary>With Shape.Dynamic for a free size.</summary>
        public Value Input(string name, DataType type, Shape shape)
        {
            using var scope = new NativeScope();
            sennet_error error;
            byte* text = scope.Text(name);
            Native.Check(Native.sennet_builder_input(handle, text, type, &shape, out int value, &error), &error);
            return new Value(this, value);
        }

        public Value Constant(Tensor elements)
        {
            using var scope = new NativeScope();
            sennet_error error;
            TensorView view = scope.View(elements);
            Native.Check(Native.sennet_builder_constant(handle, &view, out int value, &error), &error);
            return new Value(this, value);
        }

        /// <summary>
        /// Adds an operator by its ONNX name, or one such as "ai.onnx.ml.Scaler", and returns its first output. Null
        /// leaves an optional input out.
        /// </summary>
        public Value Node(string op, Value?[] inputs, params NodeAttr[] attributes) =>
            NodeWithOutputs(1, op, inputs, attributes)[0];

        public Value[] NodeWithOutputs(int count, string op, Value?[] inputs, params NodeAttr[] attributes)
        {
            using var scope = new NativeScope();
            sennet_error error;
            var outputs = new int[Math.Max(count, 0)];
            ErrorCode code = Native.sennet_builder_node(handle, scope.Text(op),
                scope.List(inputs, NumberOf), inputs.Length,
                scope.List(attributes, attribute => attribute.ToNative(this, scope)), attributes.Length,
                scope.Pin<int>(outputs), count, &error);
            Native.Check(code, &error);
            return outputs.Select(output => new Value(this, output)).ToArray();
        }

        /// <summary>Until the first is added, the model has those outputs of its parts that nothing reads.</summary>
        public void Output(Value value, string name = "")
        {
            using var scope = new NativeScope();
            sennet_error error;
            Native.Check(Native.sennet_builder_output(handle, NumberOf(value), scope.Text(name), &error), &error);
        }

        /// <summary>Until EndSubgraph, Input, Node and Output make a subgraph for an If, a Loop or a Scan.</summary>
        public void BeginSubgraph()
        {
            sennet_error error;
            Native.Check(Native.sennet_builder_begin_subgraph(handle, &error), &error);
        }

        public Subgraph EndSubgraph()
        {
            sennet_error error;
            Native.Check(Native.sennet_builder_end_subgraph(handle, out int subgraph, &error), &error);
            return new Subgraph(this, subgraph);
        }

        /// <summary>Imports the whole as Importer would one file, and leaves the builder as it is.</summary>
        public Model Build(ImportOptions? options = null) =>
            new((NativeScope modelScope, out IntPtr model, sennet_error* error) =>
            {
                using var scope = new NativeScope();
                sennet_import_options native = Importer.ToNative(options ?? new(), scope, modelScope);
                return Native.sennet_builder_build(handle, &native, out model, error);
            });

        /// <summary>C knows only numbers, and would take another builder's for its own.</summary>
        internal int NumberOf(Builder owner, int number) => owner == this
            ? number
            : throw new SennetException(ErrorCode.InvalidArgument, "a value or a subgraph comes from another builder");

        private int NumberOf(Value? value) => value == null ? 0 : NumberOf(value.Owner, value.Number);
    }
}
#endif
