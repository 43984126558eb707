#if !SENNET_RUNTIME_ONLY
#nullable enable
using System;
using Sennet.Interop;

namespace Sennet
{
    /// <summary>An attribute of a node for a Builder. Whole numbers serve for real ones too.</summary>
    public sealed unsafe class NodeAttr
    {
        private readonly string name;
        private readonly AttributeKind kind;
        private readonly Array values;

        public NodeAttr(string name, long number) : this(name, AttributeKind.Integer, new[] { number }) { }

        public NodeAttr(string name, double number) : this(name, AttributeKind.Real, new[] { (float)number }) { }

        public NodeAttr(string name, string text) : this(name, AttributeKind.Text, new[] { text }) { }

        public NodeAttr(string name, long[] list) : this(name, AttributeKind.Integers, list) { }

        public NodeAttr(string name, float[] list) : this(name, AttributeKind.Reals, list) { }

        public NodeAttr(string name, string[] list) : this(name, AttributeKind.Texts, list) { }

        /// <summary>As Cast's "to" takes it.</summary>
        public NodeAttr(string name, DataType type) : this(name, (long)type) { }

        public NodeAttr(string name, Tensor tensor) : this(name, AttributeKind.Tensor, new[] { tensor }) { }

        public NodeAttr(string name, Builder.Subgraph body) : this(name, AttributeKind.Subgraph, new[] { body })
        {
        }

        private NodeAttr(string name, AttributeKind kind, Array values)
        {
            this.name = name;
            this.kind = kind;
            this.values = values;
        }

        internal sennet_node_attribute ToNative(Builder builder, NativeScope scope) =>
            new() { name = scope.Text(name), kind = kind, count = values.Length, values = Pinned(builder, scope) };

        private void* Pinned(Builder builder, NativeScope scope)
        {
            if (values is long[] integers) return scope.Pin<long>(integers);
            if (values is float[] reals) return scope.Pin<float>(reals);
            if (values is string[] texts) return scope.Texts(texts);
            if (values is Tensor[] tensors) return scope.List(tensors, scope.View);
            return scope.List((Builder.Subgraph[])values, body => builder.NumberOf(body.Owner, body.Number));
        }
    }
}
#endif
