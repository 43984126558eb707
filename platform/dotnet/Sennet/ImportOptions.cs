#nullable enable
using System;
using System.Collections.Generic;
using System.Threading;

namespace Sennet
{
    /// <summary>How an asset stores its weights. Any but Float32 rounds them, which changes the results.</summary>
    public enum WeightFormat
    {
        Float32 = 0,
        Float16 = 1,
        Int8 = 2,
        Int4 = 3,
    }

    /// <summary>Whether import makes a float model compute in 8-bit integers, which changes the results.</summary>
    public enum QuantizeMode
    {
        None = 0,
        /// <summary>Products and the layers between them, with ranges that come from samples.</summary>
        Int8 = 1,
        /// <summary>Large Dense layers, whose inputs get their range in each run.</summary>
        Dynamic = 2,
    }

    public enum Severity
    {
        /// <summary>What a pass did.</summary>
        Detail = 0,
        Warning = 1,
        Error = 2,
    }

    /// <summary>What quantizing loses on the samples.</summary>
    public sealed class QuantizeReport
    {
        internal QuantizeReport((string, double, double)[] outputs, (string, double, bool)[] layers)
        {
            Outputs = outputs;
            Layers = layers;
        }

        /// <summary>The largest error as a share of the largest magnitude, and that of root mean squares.</summary>
        public IReadOnlyList<(string Name, double Largest, double Rms)> Outputs { get; }

        /// <summary>From the largest loss, which is the outputs' Rms when that layer alone is quantized.</summary>
        public IReadOnlyList<(string Name, double Loss, bool IsQuantized)> Layers { get; }
    }

    /// <summary>
    /// Names are those of the ONNX file, before Renames. A limit of zero means the default. Callbacks come on the
    /// importing thread, and what they throw ends the import and comes out of it.
    /// </summary>
    public sealed class ImportOptions
    {
        /// <summary>Pins free sizes of inputs, in the file's axis order. Shape.Dynamic leaves one as it is.</summary>
        public IDictionary<string, Shape> Shapes { get; } = new Dictionary<string, Shape>();

        /// <summary>Turns inputs into constants. A single element fills the input's shape.</summary>
        public IDictionary<string, Tensor> Constants { get; } = new Dictionary<string, Tensor>();

        /// <summary>Inputs that have an initializer, and are to stay inputs with that as their default.</summary>
        public IList<string> KeepInputs { get; } = new List<string>();

        /// <summary>Replaces the file's outputs. May name inner values.</summary>
        public IList<string> Outputs { get; } = new List<string>();

        /// <summary>New names for inputs and outputs.</summary>
        public IDictionary<string, string> Renames { get; } = new Dictionary<string, string>();

        /// <summary>Frees a first axis that the exporter fixed at 1, or fails with the node that prevents it.</summary>
        public bool AnyBatch { get; set; }

        /// <summary>For each of these outputs, the input that a worker feeds it to in the next run.</summary>
        public IDictionary<string, string> States { get; } = new Dictionary<string, string>();

        /// <summary>
        /// Pairs the usual names of state, and gives a memory to recurrent layers that start from zeros. A language
        /// model's past becomes state that grows.
        /// </summary>
        public bool AutoState { get; set; }

        /// <summary>Computes a language model's logits only for the last token.</summary>
        public bool LastLogits { get; set; }

        /// <summary>Makes image inputs and outputs NHWC.</summary>
        public bool ChannelsLastIO { get; set; }

        /// <summary>Leaves out what makes convolutions faster and their weights larger.</summary>
        public bool PreferSize { get; set; }

        public WeightFormat Weights { get; set; }

        public QuantizeMode Quantize { get; set; }

        /// <summary>For Quantize: inputs like the game's, as a worker of the imported model takes them.</summary>
        public IList<IDictionary<string, Tensor>> Samples { get; } = new List<IDictionary<string, Tensor>>();

        /// <summary>Nodes whose layers are not quantized.</summary>
        public IList<string> KeepFloat { get; } = new List<string>();

        /// <summary>If above 0, layers stay float32 until no output's largest error exceeds it.</summary>
        public double MaxError { get; set; }

        /// <summary>False leaves out fusion and the channels-last pass.</summary>
        public bool Optimize { get; set; } = true;

        /// <summary>Passes over failing nodes with a warning. The results are then wrong.</summary>
        public bool AllowUnsupported { get; set; }

        /// <summary>Each worker needs them too.</summary>
        public IList<CustomLayer> CustomLayers { get; } = new List<CustomLayer>();

        /// <summary>Lets symbolic links lead weight files out of the model's folder. Only if you trust it.</summary>
        public bool FollowLinks { get; set; }

        /// <summary>Supplies a weight file, in place of the model's folder. The location is untrusted.</summary>
        public Func<string, ReadOnlyMemory<byte>>? ReadWeights { get; set; }

        /// <summary>Gets every error and warning. An exception has room only for the first few errors.</summary>
        public Action<Severity, string>? OnMessage { get; set; }

        /// <summary>Gets a fraction that rises from 0 to 1.</summary>
        public Action<float>? OnProgress { get; set; }

        /// <summary>Asking for the report takes a trial import and a few runs for each layer.</summary>
        public Action<QuantizeReport>? OnQuantized { get; set; }

        /// <summary>Ends the import with an OperationCanceledException.</summary>
        public CancellationToken Cancellation { get; set; }

        /// <summary>For tensors and the asset. It also frees the model.</summary>
        public Allocator? Allocator { get; set; }

        public ulong MaxFileBytes { get; set; }

        public long MaxNodes { get; set; }

        public int MaxDepth { get; set; }

        public ulong MaxMemory { get; set; }

        public long MaxBakeWork { get; set; }
    }
}
