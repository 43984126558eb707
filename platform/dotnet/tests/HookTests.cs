#nullable enable
using System;
using System.Threading;

namespace Sennet.Tests
{
    internal static class HookTests
    {
        private const int Size = 256;
        private static readonly Shape Square = new(Size, Size);

        public static void RunsACustomLayer()
        {
            var layer = new ScaleLayer();
            byte[] onnx = Onnx.Scale();
            using Model model = Importer.Import(onnx, new() { CustomLayers = { layer } });
            using var worker = new Worker(model, new() { CustomLayers = { layer } });
            Expect.Floats(worker.On(new Shape(2), 1, 2), 3, 6);
            SennetException error = Expect.Throws<SennetException>(() => _ = new Worker(model));
            Expect.True(error.Message.Contains("Scale"), "the name of the layer that is missing");
        }

        public static void ALayersExceptionComesOutOfTheRun()
        {
            var layer = new ScriptedLayer();
            using Model model = Importer.Import(Onnx.Scale(), new() { CustomLayers = { layer } });
            using var worker = new Worker(model, new() { CustomLayers = { layer } });
            layer.OnRun = _ => throw new TimeoutException();
            Expect.Throws<TimeoutException>(() => worker.On(new Shape(1), 1));
            layer.OnRun = node => node.Output<float>(1);
            Expect.Refusal(ErrorCode.InvalidArgument, "no output 1", worker.Run);
            layer.OnRun = node => node.SetOutput(0, DataType.Float32, default);
            Expect.Refusal(ErrorCode.InvalidArgument, "not Infer", worker.Run);

            layer.OnRun = node =>
            {
                Expect.Equal((node.InputCount, node.OutputCount, node.OutputBytes(0).Length), (1, 1, 4));
                Expect.Equal((node.Input(1).Type, node.Attribute(new string('a', 999)).Type), default);
                node.Output<float>(0)[0] = 5;
            };
            Expect.Floats(worker.On(new Shape(1), 1), 5);
        }

        public static void SurvivesAnAllocatorThatRunsOut()
        {
            var allocator = new CountingAllocator();
            using Model model = Importer.Import(Onnx.Affine());
            using var worker = new Worker(model, new() { Allocator = allocator });
            allocator.IsExhausted = true;
            Expect.Refusal(ErrorCode.OutOfMemory, "", () => worker.Reserve(new Shape(1000, 2)));
            allocator.IsExhausted = false;
            worker.Reserve(new Shape(1000, 2));
            Expect.Equal(allocator.Held, worker.MemoryBytes);
        }

        public static void ThreadsGiveTheSameResult()
        {
            using Model model = Importer.Import(Onnx.Product(Size));
            float[] input = Runs.Ramp(Size * Size);
            foreach (IJobSystem? jobs in new[] { null, new PoolJobs() })
            {
                using var scheduler = new Scheduler(threads: 4, jobs);
                using var worker = new Worker(model, new() { Scheduler = scheduler });
                Expect.Equal(worker.Threads, 4);
                for (int run = 0; run < 10; ++run) Expect.Floats(worker.On(Square, input), input);
                SpinWait.SpinUntil(() => scheduler.Drained);
            }
            Expect.Refusal(ErrorCode.InvalidArgument, "64 threads", () => _ = new Scheduler(65));
        }

        public static void JobsMayComeLateOrNever()
        {
            var queue = new HeldJobs();
            var allocator = new CountingAllocator();
            using Model model = Importer.Import(Onnx.Product(Size));
            var scheduler = new Scheduler(3, queue, runsEveryJob: true, allocator);
            var worker = new Worker(model, new() { Scheduler = scheduler });
            worker.On(Square, Runs.Ramp(Size * Size));
            Expect.Equal((queue.Jobs.Count, scheduler.Drained), (2, false));
            queue.Jobs.Dequeue().Run();
            queue.Jobs.Dequeue().Drop();
            Expect.True(scheduler.Drained, "no job to be left");

            scheduler.Dispose();
            worker.Run();
            worker.Dispose();
            Expect.Equal(allocator.Held, 0);
            queue.Jobs.Dequeue().Run();
            queue.Jobs.Dequeue().Drop();
        }

        public static void AFrameAllocatesNothing()
        {
            var layer = new ScaleLayer();
            var queue = new HeldJobs();
            var profiler = new CountingProfiler();
            long now = 0;
            using var scheduler = new Scheduler(2, queue, runsEveryJob: true);
            var options = new WorkerOptions
            {
                Scheduler = scheduler,
                Profiler = profiler,
                Clock = () => now += 1000,
                CustomLayers = { layer },
            };
            using Model productModel = Importer.Import(Onnx.Product(Size)),
                scaleModel = Importer.Import(Onnx.Scale(), new() { CustomLayers = { layer } }),
                counterModel = Importer.Import(Onnx.Counter(), new() { AutoState = true });
            using Worker product = new(productModel, options), scale = new(scaleModel, options),
                counter = new(counterModel, options);
            float[] input = Runs.Ramp(Size * Size), output = new float[Size * Size];
            byte[] bytes = new byte[1024];
            int jobs = 0;

            void Frame()
            {
                Textures.ToTensor(bytes, new(PixelFormat.R8, 4, 4), input, new(1, 4, 4));
                product.SetInput(0, input, Square);
                product.BindOutput(0, output);
                product.Run();
                for (; queue.Jobs.Count > 0; ++jobs) queue.Jobs.Dequeue().Run();

                scale.CopyInput(0, product.Output<float>(0).Slice(0, 8), new Shape(8));
                scale.Start();
                while (!scale.Step(TimeSpan.FromTicks(1)).Done) { }

                counter.SetInput(0, input, new Shape(4, 1));
                counter.Start();
                while (!counter.StepWork(1).Done) { }
                counter.SaveState(bytes);
                counter.RestoreState(bytes.AsSpan(0, counter.StateSize));
                counter.ResetState(1);
            }

            Frame();
            long before = GC.GetAllocatedBytesForCurrentThread();
            for (int frame = 0; frame < 50; ++frame) Frame();
            Expect.Equal(GC.GetAllocatedBytesForCurrentThread() - before, 0);

            GC.KeepAlive(new byte[1]);
            Expect.True(GC.GetAllocatedBytesForCurrentThread() > before, "this runtime to count one small array");
            Expect.True(jobs > 50 && now > 0 && profiler.Begun > 150, "every hook to be called");
            Expect.Equal(profiler.Ended, profiler.Begun);
        }
    }
}
