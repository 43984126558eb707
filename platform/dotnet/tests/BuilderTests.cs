#nullable enable
using System.Linq;

namespace Sennet.Tests
{
    internal static class BuilderTests
    {
        public static void AFileIsFinishedInCode()
        {
            using var builder = new Builder();
            Builder.Part part = builder.AddModel(Onnx.Affine());
            Expect.Elements(part.Inputs.Concat(part.Outputs).Select(value => value.Name), "x", "y");
            Builder.Value raw = builder.Input("raw", DataType.Float32, new Shape(Shape.Dynamic, 2));
            builder.Connect(builder.Node("LeakyRelu", new[] { raw }, new NodeAttr("alpha", 0.5)), part.Inputs[0]);
            Builder.Value most = builder.Constant(Tensor.Of(new float[] { 5 }, default));
            builder.Output(builder.Node("Clip", new[] { part.Outputs[0], null, most }), "clipped");
            builder.Output(part.Find("twice"));
            ExpectOutputs(builder, new float[] { -3, 5 }, new float[] { -4, 6 });
        }

        public static void EachKindOfAttribute()
        {
            using var builder = new Builder();
            Builder.Value raw = builder.Input("raw", DataType.Float32, new Shape(1, 2));
            Builder.Value Ints(params long[] list) => builder.Constant(Tensor.Of(list, new Shape(list.Length)));
            void Add(string op, Builder.Value[] inputs, params NodeAttr[] attributes) =>
                builder.Output(builder.Node(op, inputs, attributes));

            builder.BeginSubgraph();
            Add("ai.onnx.ml.Scaler", new[] { raw }, new NodeAttr("scale", new[] { 2, 0.5f }));
            Builder.Subgraph branch = builder.EndSubgraph();
            Builder.Value yes = builder.Node("Cast", new[] { Ints(1) }, new NodeAttr("to", DataType.Bool));
            Add("If", new[] { yes }, new("then_branch", branch), new("else_branch", branch));
            Add("MaxPool", new[] { builder.Node("Reshape", new[] { raw, Ints(1, 1, 2) }) },
                new NodeAttr("kernel_shape", new long[] { 2 }));
            Add("Pad", new[] { raw, Ints(0, 1, 0, 0) }, new NodeAttr("mode", "edge"));
            Add("ConstantOfShape", new[] { Ints(2) },
                new NodeAttr("value", Tensor.Of(new float[] { 7 }, new Shape(1))));
            Builder.Value one = builder.Constant(Tensor.Of(new float[] { 1 }, new Shape(1, 1, 1)));
            Add("RNN", new[] { builder.Node("Reshape", new[] { raw, Ints(1, 2, 1) }), one, one },
                new NodeAttr("activations", Enumerable.Repeat("Relu", 1).ToArray()));
            NodeAttr[] inHalves = { new("axis", 1), new("num_outputs", 2) };
            builder.Output(builder.NodeWithOutputs(2, "Split", new[] { raw }, inHalves)[1]);
            ExpectOutputs(builder, new[] { -8, 1.5f }, new float[] { 3 }, new float[] { -4, -4, 3 },
                new float[] { 7, 7 }, new float[] { 0, 3 }, new float[] { 3 });
        }

        public static void AnErrorNamesItsCallAndChangesNothing()
        {
            using var builder = new Builder(new BuilderOptions { ReadWeights = _ => Onnx.BytesOf(2, 3) });
            using var other = new Builder();
            Builder.Part part = builder.AddModel(Onnx.File(Onnx.Input("raw", 1, 2),
                Onnx.ExternalWeights("w", "w.bin", 2), Onnx.Node("Mul", "raw w", "y"), Onnx.Output("y")));
            Expect.Refusal(ErrorCode.IO, "add_model()", () => builder.AddModel("missing.onnx"));
            Expect.Refusal(ErrorCode.InvalidArgument, "find('z')", () => part.Find("z"));
            Expect.Refusal(ErrorCode.InvalidArgument, "another builder", () => other.Output(part.Outputs[0]));
            ExpectOutputs(builder, new float[] { -8, 9 });

            builder.Output(builder.Node("Sofmax", new[] { part.Outputs[0] }));
            Expect.Refusal(ErrorCode.Unsupported, "node('Sofmax')", () => builder.Build());
        }

        /// <summary>Where the input "raw" is (-4, 3).</summary>
        private static void ExpectOutputs(Builder builder, params float[][] expected)
        {
            using Model model = builder.Build();
            using var worker = new Worker(model);
            worker.SetInput(0, new float[] { -4, 3 }, new Shape(1, 2));
            worker.Run();
            Expect.Equal(model.Outputs.Count, expected.Length);
            for (int i = 0; i < expected.Length; ++i) Expect.Floats(worker.Output(i).As<float>(), expected[i]);
        }
    }
}
