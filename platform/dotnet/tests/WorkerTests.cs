#nullable enable
using System;
using System.Linq;

namespace Sennet.Tests
{
    internal static class WorkerTests
    {
        private static readonly Shape Row = new(1, 2);

        public static void AimsAsBallisticsDoes()
        {
            using Model model = Importer.Import(Runner.Catapult);
            using var worker = new Worker(model);
            float[] targets = new float[2000], angles = new float[1000];
            int target = model.FindInput("target"), angle = model.FindOutput("angle"), catapults = 1;
            (targets[0], targets[1]) = (60, 5);

            worker.Reserve(new Shape(1000, 2));
            worker.BindOutput(angle, angles);

            // Each frame:
            worker.SetInput(target, targets, new Shape(catapults, 2));
            worker.Run();

            Expect.True(Math.Abs(angles[0] - 19.47) < 0.3, $"19.47 degrees, found {angles[0]}");
        }

        public static void ReadsAndWritesArraysInPlace()
        {
            using Model model = Importer.Import(Onnx.Affine());
            using var worker = new Worker(model);
            float[] input = { 0, 1, 2 }, output = new float[3];
            worker.SetInput<float>(0, input.AsMemory(1), Row);
            worker.BindOutput(0, output.AsMemory(1));
            GC.Collect(); // Would move arrays that are not pinned.
            input[2] = 10;
            worker.Run();
            Expect.Floats(output, 0, 3, 22);

            worker.UnbindOutput(0);
            worker.Run();
            worker.SetInput(0, worker.Output(0));
            worker.Run();
            Expect.Floats(worker.Output<float>(0), 7, 46);
            Expect.Floats(output, 0, 3, 22);
        }

        public static void RefusesBadTensorsAndKeepsWhatItHad()
        {
            using Model model = Importer.Import(Onnx.Affine());
            using var worker = new Worker(model);
            Expect.Refusal(ErrorCode.InvalidInput, "'x' is not set", worker.Run);
            Expect.Refusal(ErrorCode.InvalidArgument, "no result", () => worker.Output(0));
            worker.CopyInput<float>(0, stackalloc float[] { 1, 2 }, Row);

            Expect.Refusal(ErrorCode.InvalidInput, "found 4 bytes", () => worker.SetInput(0, new float[1], Row));
            Expect.Refusal(ErrorCode.InvalidInput, "not the shape",
                () => worker.SetInput(0, new float[2], new Shape(-1, 2)));
            Expect.Refusal(ErrorCode.InvalidInput, "found type int32", () => worker.SetInput(0, new int[2], Row));
            Expect.Refusal(ErrorCode.InvalidInput, "found shape",
                () => worker.CopyInput<float>(0, new float[2], new Shape(2)));
            Expect.Refusal(ErrorCode.InvalidArgument, "no input 1", () => worker.SetInput(1, new float[2], Row));
            Expect.Refusal(ErrorCode.InvalidArgument, "no input -1",
                () => worker.CopyInput<float>(-1, new float[2], Row));
            Expect.Refusal(ErrorCode.InvalidArgument, "not int32", () => worker.BindOutput(0, new int[2]));
            Expect.Refusal(ErrorCode.InvalidArgument, "no output 1", () => worker.BindOutput(1, new float[2]));
            worker.BindOutput(0, new float[1]);
            Expect.Refusal(ErrorCode.InvalidArgument, "takes 8 bytes", worker.Run);

            worker.UnbindOutput(0);
            worker.Run();
            Expect.Floats(worker.Output<float>(0), 3, 6);
            Expect.Refusal(ErrorCode.InvalidArgument, "holds float32", () => worker.Output<int>(0));
        }

        public static void TakesEmptyBatchesAndTypesThatCSharpLacks()
        {
            using Model affine = Importer.Import(Onnx.Affine());
            Expect.Floats(Runs.Once(affine, new Shape(0, 2)));

            using Model model = Importer.Import(
                Onnx.File(Onnx.Input("x", DataType.BFloat16, 1), Onnx.Node("Neg", "x", "y"), Onnx.Output("y")));
            using var worker = new Worker(model);
            worker.SetInput(0, new byte[] { 0x80, 0x3f }, DataType.BFloat16, new Shape(1));
            worker.Run();
            Expect.Elements<byte>(worker.Output(0).AsBytes().ToArray(), 0x80, 0xbf);
        }

        public static void StepsWithinBudgets()
        {
            using Model model = Importer.Import(Onnx.Product(256));
            long now = 0;
            using var worker = new Worker(model, new() { Clock = () => now += 400_000 });
            float[] input = Runs.Ramp(512 * 256), output = Array.Empty<float>();
            worker.SetInput(0, input, new Shape(512, 256));
            int frames = 0, angle = 0;
            void Aim(ReadOnlySpan<float> result) => output = result.ToArray();
            for (; output.Length == 0; ++frames)
            {
                if (!worker.Running) worker.Start();
                if (worker.Step(TimeSpan.FromMilliseconds(1)).Done) Aim(worker.Output<float>(angle));
            }
            Expect.True(frames > 1 && now > 0, "several steps by the game's clock");
            Expect.Floats(output, input);

            worker.Start();
            Progress progress = worker.StepWork(1);
            Expect.True(!progress.Done && progress.Fraction is > 0 and < 0.5f, "a little progress");
            Expect.Refusal(ErrorCode.InvalidArgument, "under way", () => worker.SetInput(0, input, new Shape(1, 256)));
            worker.Cancel();
            Expect.Refusal(ErrorCode.InvalidArgument, "no run", () => worker.StepWork(1));
            worker.Start();
            Expect.True(worker.Step(TimeSpan.MaxValue).Done, "the longest budget to suffice");
        }

        public static void CarriesState()
        {
            using Model model = Importer.Import(Onnx.Counter(), new() { States = { ["total_out"] = "total_in" } });
            StateInfo state = model.States.Single();
            Expect.Equal((state.Input, state.Output, state.BatchAxis, model.Inputs[1].IsState), (1, 1, 0, true));
            using var worker = new Worker(model);
            float[] Next() => worker.On(new Shape(2, 1), 1, 10);
            Expect.Floats(Next(), -1, -10);
            byte[] saved = new byte[worker.StateSize], row = new byte[worker.StateRowSize];
            worker.SaveState(saved);
            Expect.Floats(Next(), -2, -20);
            worker.ReadStateRow(1, row);
            worker.ResetState(0);
            Expect.Floats(Next(), -1, -30);
            worker.MoveStateRow(1, 0);
            Expect.Floats(Next(), -31, -10);
            worker.RestoreState(saved);
            worker.WriteStateRow(0, row);
            Expect.Floats(Next(), -21, -20);
            Expect.Throws<SennetException>(() => worker.RestoreState(saved.AsSpan(1)));
            worker.ResetState();
            Expect.Floats(Next(), -1, -10);
        }

        public static void GrowsAPast()
        {
            // The logits are each token plus the sum of all so far.
            byte[] file = Onnx.File(Onnx.Input("x", 1, Shape.Dynamic, 1), Onnx.Input("past", 1, Shape.Dynamic, 1),
                Onnx.Node("Concat", "past x", "present", Onnx.Attribute("axis", 1)),
                Onnx.Node("ReduceSum", "present", "sum"), Onnx.Node("Add", "x sum", "logits"),
                Onnx.Output("logits"), Onnx.Output("present"));
            using Model model = Importer.Import(file, new() { AutoState = true, LastLogits = true });
            using var worker = new Worker(model, new() { StateCapacity = 3 });
            Expect.Floats(worker.On(new Shape(1, 2, 1), 1, 10), 21);
            Expect.Equal((worker.StateLength, worker.StateCapacity), (2L, 3L));
            Expect.Refusal(ErrorCode.LimitExceeded, "", worker.Run);
            worker.TruncateState(1);
            Expect.Floats(worker.On(new Shape(1, 2, 1), 1, 10), 22);
        }

        public static void BoundsSizesThatDependOnData()
        {
            using Model model = Importer.Import(Onnx.Unary("NonZero"));
            void Find(Worker worker, int ones)
            {
                worker.SetInput(0, Runs.Ramp(ones + 1).Concat(new float[9999 - ones]).ToArray(), new Shape(10_000));
                worker.Run();
                Expect.Equal(worker.Output(0).Shape, new Shape(1, ones));
            }

            using var trial = new Worker(model);
            Find(trial, 100);
            using var bounded = new Worker(model, new() { DataSizedMemory = trial.DataSizedBytes });
            Find(bounded, 100);
            Expect.Refusal(ErrorCode.LimitExceeded, "", () => Find(bounded, 9999));
        }

        public static void DrawsByTheSeedAndTheStreams()
        {
            using Model model = Importer.Import(Onnx.Unary("RandomUniformLike"));
            using var worker = new Worker(model, new() { Seed = 7 });
            float[] Draw() => worker.On(new Shape(2), 0, 0);
            float[] first = Draw();
            Expect.True(!Draw().SequenceEqual(first), "new numbers");
            worker.Seed(7);
            worker.SetRandomStreams(new ulong[] { 1, 0 });
            GC.Collect();
            Expect.Floats(Draw(), first[1], first[0]);
        }

        public static void TellsOfItself()
        {
            using Model model = Importer.Import(Onnx.Product(64));
            using Worker best = new(model), unfused = new(model, new() { Isa = Isa.BestUnfused });
            Expect.Equal(best.ArithmeticVersion == unfused.ArithmeticVersion, best.Isa == unfused.Isa);
            best.SetInput(0, new float[3 * 64], new Shape(3, 64));
            best.Prepare();
            LayerStats stats = best.GetLayerStats(0);
            Expect.Equal((stats.Type, stats.Shape, stats.Flops),
                (DataType.Float32, new Shape(3, 64), 2L * 3 * 64 * 64));
            Expect.True(best.MemoryBytes > best.ArenaBytes && best.ArenaBytes >= 3 * 64 * 4, "room for the output");
            Expect.Refusal(ErrorCode.InvalidArgument, "no layer 9", () => best.GetLayerStats(9));

            using Worker lazy = new(model, new() { MaxWork = 1000 }), small = new(model, new() { MaxMemory = 100_000 });
            Expect.Refusal(ErrorCode.LimitExceeded, "", () => lazy.On(new Shape(3, 64), new float[3 * 64]));
            Expect.Refusal(ErrorCode.LimitExceeded, "", () => small.Reserve(new Shape(1000, 64)));
        }

        public static void LivesInABlock()
        {
            using Model model = Importer.Import(Onnx.Affine());
            Shape[] largest = { new(100, 2) };
            var allocator = new CountingAllocator();
            var options = new WorkerOptions { Allocator = allocator };
            using Worker worker = Worker.CreateIn(new byte[Worker.BlockSize(model, largest)], model, largest, options);
            GC.Collect();
            Expect.Floats(worker.On(Row, 1, 2), 3, 6);
            Expect.Equal(allocator.Held, 0);
            Expect.Refusal(ErrorCode.OutOfMemory, "", () => Worker.CreateIn(new byte[16], model, largest));
        }
    }
}
