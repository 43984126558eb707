#nullable enable
using System;
using System.IO;
using System.Linq;

namespace Sennet.Tests
{
    internal static class ModelTests
    {
        public static void DescribesItself()
        {
            using Model model = Importer.Import(Onnx.Affine(), new() { KeepInputs = { "bias" } });
            TensorInfo x = model.Inputs[model.FindInput("x")];
            Expect.Equal((x.Name, x.Type, x.Shape, x.Layout, x.IsState, x.Default),
                ("x", DataType.Float32, new Shape(Shape.Dynamic, 2), Layout.AsExported, false, null));
            Expect.Elements(x.SizeNames, "batch", "");
            Expect.Floats(model.Inputs[model.FindInput("bias")].Default!.As<float>(), 1, 2);
            Expect.Equal(model.FindMetadata("level"), "forêt");
            Expect.Equal(model.FindMetadata("absent"), null);
            Expect.Equal(model.GetMetadata().Single(entry => entry.Key == "level").Value, "forêt");
            Expect.Floats(model.FindConstant("version")!.As<float>(), 7);
            Expect.Equal(model.FindConstant("absent"), null);
            Expect.Elements(model.GetConstants().Select(entry => entry.Key), "version");
            Expect.True(model.GetLayers()[0].Inputs.Contains(x.Value), "the first layer to read x");
            Expect.Elements(model.GetLayers()[^1].Outputs, model.Outputs[0].Value);
            Expect.Refusal(ErrorCode.InvalidInput, "no output 'z'; expected one of 'y'", () => model.FindOutput("z"));
            Expect.Refusal(ErrorCode.InvalidArgument, "zero", () => model.FindInput("x\0y"));
        }

        public static void OpensInEachWay()
        {
            using Model imported = Importer.Import(Onnx.Affine());
            string path = Runner.Temporary("modèle.sennet");
            imported.Save(path);
            byte[] asset = File.ReadAllBytes(path);
            Expect.Elements(imported.ToBytes(), asset);
            Expect.True(Model.IsAsset(asset) && !Model.IsAsset(Onnx.Affine()), "only the asset to be one");
            foreach (Model model in new[] { Model.Load(path), Model.Copy(asset), Model.Borrow(asset) })
            {
                GC.Collect(); // Would move bytes that are not pinned.
                model.CheckHash();
                Expect.Equal(model.ContentHash, imported.ContentHash);
                Expect.Floats(Runs.Once(model, new Shape(1, 2), 10, 20), 21, 42);
                model.Dispose();
            }
        }

        public static void BadFilesGiveSennetsMessages()
        {
            Expect.Refusal(ErrorCode.IO, "absent.sennet", () => Model.Load(Runner.Temporary("absent.sennet")));
            Expect.Refusal(ErrorCode.InvalidModel, "Sennet asset", () => Model.Load(Runner.Catapult));
            Expect.Throws<SennetException>(() => Model.Copy(default));
            Expect.Throws<SennetException>(() => Importer.Import(Onnx.Affine().AsSpan(0, 20)));
            Expect.Refusal(ErrorCode.Unsupported, "Téléport", () => Importer.Import(Onnx.Unary("Téléport")));

            using Model model = Importer.Import(Onnx.Product(64));
            byte[] asset = model.ToBytes();
            asset[^(int)(model.WeightBytes / 2)] ^= 1;
            Expect.Refusal(ErrorCode.InvalidModel, "hash", () => Model.Copy(asset, new() { CheckHash = true }));
            using Model damaged = Model.Copy(asset);
            Expect.Refusal(ErrorCode.InvalidModel, "hash", damaged.CheckHash);
        }

        public static void ShapesAndTypes()
        {
            var shape = new Shape(2, 3, 4);
            Expect.Equal((shape.Rank, shape.Count, shape[2], $"{shape}"), (3, 24L, 4L, "[2, 3, 4]"));
            Expect.True(shape == new Shape(new long[] { 2, 3, 4 }) && shape != new Shape(2, 3, 4, 0), "equality");
            Expect.Equal(default(Shape).Count, 1);
            Expect.Throws<ArgumentOutOfRangeException>(() => _ = shape[3]);
            Expect.Refusal(ErrorCode.Unsupported, "8 axes", () => _ = new Shape(new long[9]));
            Expect.Equal((DataTypes.Of<long>(), DataType.Bool.Name(), DataType.Int4.ByteSize(5)),
                (DataType.Int64, "bool", 3L));
            Expect.Refusal(ErrorCode.InvalidArgument, "Decimal", () => DataTypes.Of<decimal>());

            var half = new byte[4];
            DataTypes.Convert(Onnx.BytesOf(1, -2), DataType.Float32, half, DataType.Float16, 2);
            Expect.Elements<byte>(half, 0x00, 0x3c, 0x00, 0xc0);
            Expect.Throws<SennetException>(
                () => DataTypes.Convert(half, DataType.Float16, new byte[7], DataType.Float32, 2));
        }

        public static void TheLibraryPassesItsSelftest()
        {
            string project = File.ReadAllText(Path.Combine(Runner.Checkout, "CMakeLists.txt"));
            Expect.True(project.Contains($"sennet VERSION {Library.Version} "), "the project's version");
            Expect.True(Isa.Best.IsAvailable() && !Isa.Wasm.IsAvailable(), "only kernels of this machine");
            Expect.Equal(Isa.Sse42.Name(), "sse4.2");
            var allocator = new CountingAllocator { IsExhausted = true };
            Expect.Refusal(ErrorCode.OutOfMemory, "", () => Library.RunSelftest(allocator));
            (long kernelSets, long cases) = Library.RunSelftest();
            Expect.True(kernelSets is >= 1 and <= 8 && cases > 1000, "a few kernel sets and many cases");
        }

        public static void PixelsBecomeTensorsAndBack()
        {
            byte[] pixels = { 255, 0, 0, 255, 0, 0, 255, 255 }; // Red below blue.
            var texture = new TextureLayout(PixelFormat.Rgba8, 1, 2, bottomUp: true);
            var image = new ImageLayout(3, 1, 2);
            var tensor = new float[6];
            var options = new TextureOptions { Scale = new(2, 3, 4, 1), Bias = new(0, 1, 0, 0) };
            Textures.ToTensor(pixels, texture, tensor, image, options);
            Expect.Floats(tensor, 0, 2, 1, 1, 4, 0);

            var again = new byte[8];
            image = new ImageLayout(3, 1, 2, channelsLast: true, bgr: true);
            Textures.FromTensor(new float[] { 1, 0, 0, 0, 0, 1 }, image, again, texture);
            Expect.Elements(again, pixels);
            Expect.Throws<SennetException>(() => Textures.ToTensor(pixels, texture, new float[5], image));

            PixelRect rect = Textures.LetterboxRect(200, 100, 64, 64);
            Expect.Equal((rect.X, rect.Y, rect.Width, rect.Height), (0, 16, 64, 32));
        }
    }

    internal static class Runs
    {
        /// <summary>The first output for this first input.</summary>
        public static float[] Once(Model model, Shape shape, params float[] input)
        {
            using var worker = new Worker(model);
            return worker.On(shape, input);
        }

        public static float[] On(this Worker worker, Shape shape, params float[] input)
        {
            worker.SetInput(0, input, shape);
            worker.Run();
            return worker.Output<float>(0).ToArray();
        }

        public static float[] Ramp(int count) => Enumerable.Range(0, count).Select(i => i / 8f).ToArray();
    }
}
