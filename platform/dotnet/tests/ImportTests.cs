#nullable enable
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Threading;

namespace Sennet.Tests
{
    internal static class ImportTests
    {
        public static void OptionsGiveTheAssetsOfTheTool()
        {
            byte[] gestures = File.ReadAllBytes(Path.Combine(Runner.Checkout, "samples/gestures/gestures.onnx"));
            byte[] image = Onnx.File(Onnx.Input("x", 1, 32, 32, 32),
                Onnx.Weights("w", Runs.Ramp(32 * 32 * 9), 32, 32, 3, 3),
                Onnx.Node("Conv", "x w", "y"), Onnx.Output("y"));
            (byte[], string, ImportOptions)[] cases =
            {
                (Onnx.Affine(), "--shape x=3x?", new() { Shapes = { ["x"] = new Shape(3, Shape.Dynamic) } }),
                (Onnx.Counter(), "--const total_in=5 --shape total_in=1x1", new()
                {
                    Constants = { ["total_in"] = Tensor.Of(new float[] { 5 }, default) },
                    Shapes = { ["total_in"] = new Shape(1, 1) },
                }),
                (Onnx.Affine(), "--keep-input bias", new() { KeepInputs = { "bias" } }),
                (Onnx.Affine(), "--outputs twice", new() { Outputs = { "twice" } }),
                (Onnx.Affine(), "--rename x=é", new() { Renames = { ["x"] = "é" } }),
                (Onnx.Affine(batch: 1), "--any-batch", new() { AnyBatch = true }),
                (Onnx.Counter(), "--state total_out=total_in", new() { States = { ["total_out"] = "total_in" } }),
                (Onnx.Counter(), "--state auto", new() { AutoState = true }),
                (image, "--io channels-last", new() { ChannelsLastIO = true }),
                (image, "--prefer size", new() { PreferSize = true }),
                (gestures, "--weights i8", new() { Weights = WeightFormat.Int8 }),
                (gestures, "--no-optimize", new() { Optimize = false }),
                (Onnx.Product(256), "--quantize dynamic", new() { Quantize = QuantizeMode.Dynamic }),
            };
            foreach ((byte[] file, string flags, ImportOptions options) in cases)
            {
                using Model model = Importer.Import(file, options), plain = Importer.Import(file);
                Expect.True(model.ToBytes().SequenceEqual(BakedByTheTool(file, flags)), $"the asset of {flags}");
                Expect.True(model.ContentHash != plain.ContentHash, $"{flags} to matter");
            }
        }

        public static void LimitsHold()
        {
            ImportOptions[] limits =
            {
                new() { MaxFileBytes = 99 },
                new() { MaxNodes = 1 },
                new() { MaxMemory = 99 },
                new() { MaxBakeWork = 1 },
            };
            foreach (ImportOptions limit in limits)
            {
                Expect.Refusal(ErrorCode.LimitExceeded, "", () => Importer.Import(Runner.Catapult, limit));
            }
        }

        public static void ReportsMessagesAndProgress()
        {
            var messages = new List<(Severity Severity, string Text)>();
            var fractions = new List<float>();
            using Model model = Importer.Import(Onnx.Unary("Teleport"), new()
            {
                AllowUnsupported = true,
                OnMessage = (severity, text) => messages.Add((severity, text)),
                OnProgress = fractions.Add,
            });
            string warning = messages.Single(message => message.Severity == Severity.Warning).Text;
            Expect.True(warning.Contains("Teleport"), "a warning about the node");
            Expect.True(model.GetWarnings().Single().Contains("Teleport"), "the model to keep it");
            Expect.Elements(fractions, fractions.OrderBy(fraction => fraction).ToArray());
            Expect.Equal(fractions[^1], 1);
        }

        public static void EndsWithWhatACallbackThrows()
        {
            var allocator = new CountingAllocator();
            using var source = new CancellationTokenSource();
            Expect.Throws<OperationCanceledException>(() => Importer.Import(Runner.Catapult,
                new() { Allocator = allocator, Cancellation = source.Token, OnProgress = _ => source.Cancel() }));
            Expect.Throws<TimeoutException>(() => Importer.Import(Runner.Catapult, new()
            {
                Allocator = allocator,
                OnProgress = fraction => _ = fraction < 1 ? 0 : throw new TimeoutException(),
            }));
            Expect.Equal(allocator.Held, 0);
            Importer.Import(Runner.Catapult).Dispose(); // Nothing is left pending.
        }

        public static void ReadsWeightsThroughACallback()
        {
            byte[] file = Onnx.File(Onnx.Input("x", 2), Onnx.ExternalWeights("w", "weights.bin", 2),
                Onnx.Node("Mul", "x w", "y"), Onnx.Output("y"));
            var files = new Dictionary<string, byte[]> { ["weights.bin"] = Onnx.BytesOf(3, 4) };
            var options = new ImportOptions { ReadWeights = name => files[name], OnProgress = _ => GC.Collect() };
            using Model model = Importer.Import(file, options);
            Expect.Floats(Runs.Once(model, new Shape(2), 1, 2), 3, 8);
            files.Clear();
            Expect.Throws<KeyNotFoundException>(() => Importer.Import(file, options));
        }

        public static void QuantizesWithSamples()
        {
            QuantizeReport? report = null;
            float[] sample = Runs.Ramp(128);
            var options = new ImportOptions
            {
                Quantize = QuantizeMode.Int8,
                Samples = { new Dictionary<string, Tensor> { ["x"] = Tensor.Of(sample, new Shape(2, 64)) } },
                OnQuantized = made => report = made,
            };
            using Model model = Importer.Import(Onnx.Product(64), options);
            float error = Runs.Once(model, new Shape(2, 64), sample).Zip(sample, (y, x) => Math.Abs(y - x)).Max();
            Expect.True(error > 0 && error < sample.Max() / 100, $"an error of 8 bits, found {error}");
            Expect.True(Math.Abs(report!.Outputs.Single().Largest - (error / sample.Max())) < 1e-6, "it in the report");
            Expect.Equal((report.Layers.Single().Name, report.Layers.Single().IsQuantized), ("y", true));

            options.KeepFloat.Add("y");
            using Model kept = Importer.Import(Onnx.Product(64), options);
            Expect.Floats(Runs.Once(kept, new Shape(2, 64), sample), sample);
        }

        private static byte[] BakedByTheTool(byte[] file, string flags)
        {
            string source = Runner.Temporary("model.onnx"), asset = Runner.Temporary("model.sennet");
            File.WriteAllBytes(source, file);
            var command = new ProcessStartInfo(Runner.Tool, $"import \"{source}\" -o \"{asset}\" {flags}")
            {
                UseShellExecute = false,
                RedirectStandardOutput = true,
            };
            using Process tool = Process.Start(command);
            tool.StandardOutput.ReadToEnd();
            tool.WaitForExit();
            Expect.Equal(tool.ExitCode, 0);
            return File.ReadAllBytes(asset);
        }
    }
}
