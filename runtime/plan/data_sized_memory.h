#pragma once

#include "plan/arena.h"

// The memory for all whose size depends on data: one arena, which the stages of a run share, and pieces for their
// tables and for the layers that are prepared alone.
//
// With a bound it is one block, taken ahead. The arena grows from its start and the pieces from its end, and each run
// begins with all of it free, so whether a run fits does not depend on those before it. Without a bound, both grow
// through the worker's heap, and keep their size.
namespace sennet::runtime {

class DataSizedMemory {
 public:
  /// A `bound` of 0 is none.
  DataSizedMemory(Heap& source, uint64_t bound) : source_(source), bound_(bound) {}
  DataSizedMemory(const DataSizedMemory&) = delete;
  DataSizedMemory& operator=(const DataSizedMemory&) = delete;
  /// The pieces must have been given back.
  ~DataSizedMemory();

  /// Takes the block of a bound. False if there is no memory.
  bool initialize();
  bool clear_block(Allowance& allowance) { return !is_bounded() || arena_.clear_up_to(arena_.capacity(), allowance); }
  bool is_bounded() const { return bound_ > 0; }

  /// For the pieces.
  Allocator allocator() { return {.allocate = take_piece, .free = give_back_piece, .user = this}; }
  /// Ends what the last run has left. With a bound, the pieces must have been given back.
  void rewind();

  // A stage calls these in turn. The first and the last return false if there is no memory.
  /// Sets the arena aside if it cannot hold `bytes`. Its values stay where they are for the layers before
  /// `needed_until`.
  bool retire_if_outgrown(uint64_t bytes, uint32_t needed_until);
  /// Whether those that no layer from `layer` on needs are freed, after doing what the allowance covers.
  bool free_retired(uint32_t layer, Allowance& allowance);
  bool fit_arena(uint64_t bytes);
  Arena& arena() { return arena_; }

  /// `status`, or a better explanation if it came from a refusal of this memory's.
  Status explain(const Status& status) const;
  bool contains(const void* byte) const;
  size_t most_bytes_needed() const { return most_needed_; }

 private:
  /// An arena that has been outgrown.
  struct Retired {
    Retired* next = nullptr;
    Arena arena;
    uint32_t needed_until = 0;
  };

  static void* take_piece(void* user, size_t bytes, size_t alignment);
  static void give_back_piece(void* user, void* memory, size_t bytes);
  /// Notes the need, and tells whether the bound allows it.
  bool admits(uint64_t arena_bytes, uint64_t piece_bytes);

  Heap& source_;
  const uint64_t bound_;
  Arena arena_;
  Retired* retired_ = nullptr;

  // With a bound these are the current run's, and otherwise those of all runs.
  uint64_t arena_bytes_ = 0;
  /// Without taking off what was given back.
  uint64_t piece_bytes_ = 0;
  size_t most_needed_ = 0;
  /// What the current run would have needed, if it has been refused.
  uint64_t refused_bytes_ = 0;
};

}  // namespace sennet::runtime
