#nullable enable
using System;
using System.Collections.Generic;
using Sennet.Interop;

// What a model tells about itself. These are copies, which outlast it.
namespace Sennet
{
    public enum Layout
    {
        /// <summary>The axes of the ONNX file.</summary>
        AsExported = 0,
        /// <summary>Import moved the file's second axis to the end.</summary>
        ChannelsLast = 1,
    }

    /// <summary>An input or an output.</summary>
    public sealed class TensorInfo
    {
        internal unsafe TensorInfo(sennet_tensor_info info, uint value, Tensor? defaultValue)
        {
            Name = Native.Text(info.name);
            Type = info.type;
            if (info.has_shape != 0) Shape = info.shape;
            var sizeNames = new string[info.shape.Rank];
            for (int axis = 0; axis < sizeNames.Length; ++axis)
            {
                sizeNames[axis] = Native.Text(((byte**)&info.size_names)[axis]);
            }
            SizeNames = sizeNames;
            Layout = info.layout;
            IsState = info.is_state != 0;
            Default = defaultValue;
            Value = value;
        }

        public string Name { get; }

        public DataType Type { get; }

        /// <summary>Null if even the rank is known only once there are inputs. A free size is Shape.Dynamic.</summary>
        public Shape? Shape { get; }

        /// <summary>What the file calls each free size ("batch"), or an empty string.</summary>
        public IReadOnlyList<string> SizeNames { get; }

        public Layout Layout { get; }

        /// <summary>A worker feeds such an input itself.</summary>
        public bool IsState { get; }

        /// <summary>What an input of ImportOptions.KeepInputs holds until it is set.</summary>
        public Tensor? Default { get; }

        /// <summary>The id that LayerInfo uses for it.</summary>
        public uint Value { get; }
    }

    /// <summary>An output that a worker feeds to an input in the next run.</summary>
    public sealed class StateInfo
    {
        internal StateInfo(sennet_state_info info)
        {
            Input = info.input;
            Output = info.output;
            BatchAxis = info.batch_axis;
        }

        public int Input { get; }

        public int Output { get; }

        /// <summary>The axis that counts agents, or -1 if the state has none.</summary>
        public int BatchAxis { get; }
    }

    /// <summary>One step of the network as it runs, for tools. Layers may change between releases.</summary>
    public sealed class LayerInfo
    {
        internal unsafe LayerInfo(sennet_layer_info info)
        {
            Type = Native.Text(info.type);
            Name = Native.Text(info.name);
            WeightBytes = (long)info.weight_bytes;
            ShapesOnly = info.shapes_only != 0;
            Inputs = new ReadOnlySpan<uint>(info.inputs, info.input_count).ToArray();
            Outputs = new ReadOnlySpan<uint>(info.outputs, info.output_count).ToArray();
        }

        public string Type { get; }

        /// <summary>The ONNX nodes that it came from, separated by ", ".</summary>
        public string Name { get; }

        public long WeightBytes { get; }

        /// <summary>True for arithmetic on shapes, which a run skips.</summary>
        public bool ShapesOnly { get; }

        /// <summary>Ids of the values that it reads. 0 stands for an optional one that is absent.</summary>
        public IReadOnlyList<uint> Inputs { get; }

        public IReadOnlyList<uint> Outputs { get; }
    }
}
