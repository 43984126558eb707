#nullable enable
using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using System.Threading;

// What a game gives to Sennet, in the least form that a test can watch.
namespace Sennet.Tests
{
    internal sealed class ScaleLayer : CustomLayer
    {
        public ScaleLayer() : base("com.game", "Scale") { }

        public override void Infer(CustomCall node) => node.SetOutput(0, DataType.Float32, node.Input(0).Shape);

        public override void Run(CustomCall node)
        {
            long factor = MemoryMarshal.Read<long>(node.Attribute("factor").AsBytes());
            Span<float> output = node.Output<float>(0);
            node.Input(0).As<float>().CopyTo(output);
            foreach (ref float element in output) element *= factor;
        }
    }

    /// <summary>Stands in for ScaleLayer, and runs whatever a test wants.</summary>
    internal sealed class ScriptedLayer : CustomLayer
    {
        public ScriptedLayer() : base(Onnx.Domain, "Scale") { }

        public delegate void Script(CustomCall node);

        public Script? OnRun { get; set; }

        public override void Infer(CustomCall node) => new ScaleLayer().Infer(node);

        public override void Run(CustomCall node) => OnRun?.Invoke(node);
    }

    internal sealed class CountingAllocator : Allocator
    {
        private long held;

        public long Held => Interlocked.Read(ref held);

        public bool IsExhausted { get; set; }

        public override IntPtr Allocate(long size, int alignment)
        {
            if (IsExhausted) return IntPtr.Zero;
            IntPtr start = Marshal.AllocHGlobal((IntPtr)(size + alignment + IntPtr.Size));
            var aligned = (IntPtr)(((long)start + IntPtr.Size + alignment - 1) & -alignment);
            Marshal.WriteIntPtr(aligned, -IntPtr.Size, start);
            Interlocked.Add(ref held, size);
            return aligned;
        }

        public override void Free(IntPtr memory, long size)
        {
            Marshal.FreeHGlobal(Marshal.ReadIntPtr(memory, -IntPtr.Size));
            Interlocked.Add(ref held, -size);
        }
    }

    /// <summary>Keeps jobs until the test runs them.</summary>
    internal sealed class HeldJobs : IJobSystem
    {
        public Queue<Job> Jobs { get; } = new(capacity: 64);

        public void Submit(Job job) => Jobs.Enqueue(job);

        public void Yield() { }
    }

    internal sealed class PoolJobs : IJobSystem
    {
        public void Submit(Job job) => ThreadPool.QueueUserWorkItem(queued => queued.Run(), job, preferLocal: false);

        public void Yield() => Thread.Yield();
    }

    internal sealed class CountingProfiler : IProfiler
    {
        public int Begun { get; private set; }

        public int Ended { get; private set; }

        public int LastLayer { get; private set; } = -1;

        public void BeginLayer(int layer) => (Begun, LastLayer) = (Begun + 1, layer);

        public void EndLayer(int layer) => Ended += layer == LastLayer ? 1 : 0;
    }
}
