#if !SENNET_RUNTIME_ONLY
#nullable enable
using System;
using Sennet.Interop;

namespace Sennet
{
    /// <summary>How a Builder reads and holds files and constants. Each property is as in ImportOptions.</summary>
    public sealed class BuilderOptions
    {
        public bool FollowLinks { get; set; }

        public Func<string, ReadOnlyMemory<byte>>? ReadWeights { get; set; }

        public Allocator? Allocator { get; set; }

        public ulong MaxFileBytes { get; set; }

        public long MaxNodes { get; set; }

        public int MaxDepth { get; set; }

        /// <summary>Of all that the builder holds. The other limits are for each file.</summary>
        public ulong MaxMemory { get; set; }

        public long MaxBakeWork { get; set; }

        internal unsafe sennet_builder_options ToNative(NativeScope scope) => new()
        {
            struct_size = (nuint)sizeof(sennet_builder_options),
            allocator = Allocator.ToNative(Allocator, scope),
            external_data = ImportCallbacks.ToNative(ReadWeights, scope),
            max_file_bytes = MaxFileBytes,
            max_memory = MaxMemory,
            max_nodes = MaxNodes,
            max_bake_work = MaxBakeWork,
            max_depth = MaxDepth,
            follow_links = FollowLinks ? 1 : 0,
        };
    }
}
#endif
