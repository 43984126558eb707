#nullable enable
using System;
using System.Buffers;
using Sennet.Interop;

namespace Sennet
{
    // What a worker carries from one run to the next: the model's state, and the random generator.
    public sealed unsafe partial class Worker
    {
        /// <summary>The bytes that SaveState writes at the current shapes.</summary>
        public int StateSize => checked((int)Native.sennet_worker_state_size(handle));

        /// <summary>The bytes of one agent's state.</summary>
        public int StateRowSize => checked((int)Native.sennet_worker_state_row_size(handle));

        /// <summary>The tokens that state which grows, a language model's past, holds.</summary>
        public long StateLength => Native.sennet_worker_state_length(handle);

        /// <summary>The most that it can hold, or 0 if the model has no such state.</summary>
        public long StateCapacity => Native.sennet_worker_state_capacity(handle);

        /// <summary>Restarts the random generator. Each run that completes then draws new numbers.</summary>
        public void Seed(ulong seed) => Native.sennet_worker_seed(handle, seed);

        /// <summary>
        /// Row i of a random tensor draws from `streams[i]`, so that an agent keeps its draws in any batch. The
        /// elements are not copied, and each run reads them.
        /// </summary>
        public void SetRandomStreams(ReadOnlyMemory<ulong> streams)
        {
            MemoryHandle pin = streams.Pin();
            try
            {
                Native.sennet_worker_set_random_streams(handle, (ulong*)pin.Pointer, (nuint)streams.Length);
            }
            catch (ObjectDisposedException)
            {
                pin.Dispose();
                throw;
            }
            handle.KeepStreams(pin);
        }

        /// <summary>Sets all state to what it starts with: zero, or its input's default.</summary>
        public void ResetState()
        {
            sennet_error error;
            Native.Check(Native.sennet_worker_reset_state(handle, &error), &error);
        }

        /// <summary>Does that for one row of the batch.</summary>
        public void ResetState(long row)
        {
            sennet_error error;
            Native.Check(Native.sennet_worker_reset_state_row(handle, row, &error), &error);
        }

        /// <summary>Forgets all but the first `length` tokens of state that grows, which takes no time.</summary>
        public void TruncateState(long length)
        {
            sennet_error error;
            Native.Check(Native.sennet_worker_truncate_state(handle, length, &error), &error);
        }

        /// <summary>Writes the state and the random generator, for any worker of the model on any machine.</summary>
        public void SaveState(Span<byte> buffer)
        {
            sennet_error error;
            fixed (byte* bytes = buffer)
            {
                Native.Check(Native.sennet_worker_save_state(handle, bytes, (nuint)buffer.Length, &error), &error);
            }
        }

        /// <summary>Changes nothing if it fails.</summary>
        public void RestoreState(ReadOnlySpan<byte> buffer)
        {
            sennet_error error;
            fixed (byte* bytes = &Native.Start(buffer))
            {
                Native.Check(Native.sennet_worker_restore_state(handle, bytes, (nuint)buffer.Length, &error), &error);
            }
        }

        /// <summary>Fills the first StateRowSize bytes of the buffer.</summary>
        public void ReadStateRow(long row, Span<byte> buffer)
        {
            var size = (nuint)buffer.Length;
            sennet_error error;
            fixed (byte* bytes = buffer)
            {
                Native.Check(Native.sennet_worker_read_state_row(handle, row, bytes, size, &error), &error);
            }
        }

        /// <summary>Takes exactly StateRowSize bytes, which may come from another worker of the same model.</summary>
        public void WriteStateRow(long row, ReadOnlySpan<byte> buffer)
        {
            var size = (nuint)buffer.Length;
            sennet_error error;
            fixed (byte* bytes = &Native.Start(buffer))
            {
                Native.Check(Native.sennet_worker_write_state_row(handle, row, bytes, size, &error), &error);
            }
        }

        /// <summary>Gives row `to` the state of row `from`, and resets that.</summary>
        public void MoveStateRow(long from, long to)
        {
            sennet_error error;
            Native.Check(Native.sennet_worker_move_state_row(handle, from, to, &error), &error);
        }
    }
}
