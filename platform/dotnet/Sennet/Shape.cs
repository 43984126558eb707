#nullable enable
using System;
using System.Runtime.InteropServices;
using Sennet.Interop;

namespace Sennet
{
    /// <summary>Up to MaxRank sizes, outermost first. The default is a scalar. No constructor allocates.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public unsafe struct Shape : IEquatable<Shape>
    {
        public const int MaxRank = 8;

        /// <summary>In a model's description: a size that is only known once there are inputs.</summary>
        public const long Dynamic = -1;

        private readonly int rank;
        private fixed long sizes[MaxRank];

        public Shape(ReadOnlySpan<long> sizes) : this()
        {
            if (sizes.Length > MaxRank) throw new SennetException(ErrorCode.Unsupported, "a tensor has at most 8 axes");
            rank = sizes.Length;
            fixed (long* own = this.sizes) sizes.CopyTo(new Span<long>(own, MaxRank));
        }

        public Shape(long a) : this(stackalloc long[] { a }) { }

        public Shape(long a, long b) : this(stackalloc long[] { a, b }) { }

        public Shape(long a, long b, long c) : this(stackalloc long[] { a, b, c }) { }

        public Shape(long a, long b, long c, long d) : this(stackalloc long[] { a, b, c, d }) { }

        public readonly int Rank => rank;

        /// <summary>The number of elements, or -1 if a size is free or negative, or the product is too large.</summary>
        public readonly long Count
        {
            get
            {
                Shape copy = this;
                return Native.sennet_shape_count(&copy);
            }
        }

        public readonly long this[int axis] =>
            axis >= 0 && axis < rank ? sizes[axis] : throw new ArgumentOutOfRangeException(nameof(axis));

        public static bool operator ==(Shape left, Shape right) => left.Equals(right);

        public static bool operator !=(Shape left, Shape right) => !left.Equals(right);

        public readonly long[] ToArray()
        {
            var array = new long[rank];
            for (int axis = 0; axis < rank; ++axis) array[axis] = sizes[axis];
            return array;
        }

        public readonly bool Equals(Shape other)
        {
            if (rank != other.rank) return false;
            for (int axis = 0; axis < rank; ++axis)
            {
                if (sizes[axis] != other.sizes[axis]) return false;
            }
            return true;
        }

        public override readonly bool Equals(object? obj) => obj is Shape other && Equals(other);

        public override readonly int GetHashCode()
        {
            var hash = new HashCode();
            for (int axis = 0; axis < rank; ++axis) hash.Add(sizes[axis]);
            return hash.ToHashCode();
        }

        public override readonly string ToString() => $"[{string.Join(", ", ToArray())}]";
    }
}
