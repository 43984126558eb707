#nullable enable
using System;
using System.Threading;

namespace Sennet.Tests
{
    internal static class LifetimeTests
    {
        public static void AWorkerKeepsItsModel()
        {
            var allocator = new CountingAllocator();
            Model model = Importer.Import(Onnx.Affine(), new() { Allocator = allocator });
            var worker = new Worker(model);
            model.Dispose();
            Expect.Floats(worker.On(new Shape(1, 2), 1, 2), 3, 6);
            Expect.True(allocator.Held > 0, "the asset to remain");
            worker.Dispose();
            worker.Dispose();
            Expect.Equal(allocator.Held, 0);
            Expect.Throws<ObjectDisposedException>(worker.Run);
            Expect.Throws<ObjectDisposedException>(() => worker.SetInput(0, new float[2], new Shape(1, 2)));
            Expect.Throws<ObjectDisposedException>(() => _ = new Worker(model));
        }

        public static void AWorkerKeepsWhatTheGameHasLetGo()
        {
            Worker? worker = null;
            WeakReference? input = null;
            CollectAfter(() =>
            {
                using Model imported = Importer.Import(Onnx.Scale(), new() { CustomLayers = { new ScaleLayer() } });
                worker = new Worker(Model.Borrow(imported.ToBytes()), new()
                {
                    Allocator = new CountingAllocator(),
                    Scheduler = new Scheduler(2, new PoolJobs()),
                    Profiler = new CountingProfiler(),
                    CustomLayers = { new ScaleLayer() },
                });
                float[] elements = { 1, 2 };
                worker.SetInput(0, elements, new Shape(2));
                input = new WeakReference(elements);
            });
            worker!.Run();
            Expect.Floats(worker.Output<float>(0), 3, 6);
            CollectAfter(worker.Dispose);
            Expect.True(!input!.IsAlive, "the input to be let go with the worker");
        }

        public static void FinalizersFreeEverythingEvenInACycle()
        {
            var allocator = new CountingAllocator();
            CollectAfter(() =>
            {
                var layer = new ScriptedLayer();
                Model model = Importer.Import(Onnx.Scale(), new() { Allocator = allocator, CustomLayers = { layer } });
                var scheduler = new Scheduler(2, new HeldJobs(), allocator: allocator);
                var worker = new Worker(model,
                    new() { Allocator = allocator, Scheduler = scheduler, CustomLayers = { layer } });
                layer.OnRun = _ => GC.KeepAlive(worker);
                worker.On(new Shape(1), 1);
            });
            Expect.Equal(allocator.Held, 0);
        }

        /// <summary>On a thread of its own, since Mono takes whatever a stack still holds for a reference.</summary>
        private static void CollectAfter(ThreadStart action)
        {
            var thread = new Thread(action);
            thread.Start();
            thread.Join();
            for (int round = 0; round < 3; ++round)
            {
                GC.Collect();
                GC.WaitForPendingFinalizers();
            }
        }
    }
}
