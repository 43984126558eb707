#pragma once

#include "worker/carried_state.h"

// State that grows, such as a language model's keys and values. Each of its tensors is a cache: an input whose one free
// axis has the size of the capacity, and whose first `length` entries along it count. The length is an ordinary state,
// so no shape depends on it. A run writes its entries in place, behind the length, which moves only when the run has
// finished. So one that fails or is cancelled changes nothing here either.
namespace sennet::runtime {

/// Without such state, the length and the capacity are 0 and nothing is saved.
class GrowingState {
 public:
  GrowingState(Plan& plan, CarriedState& carried) : plan_(plan), carried_(carried), record_(plan.asset.growth()) {}
  GrowingState(const GrowingState&) = delete;
  GrowingState& operator=(const GrowingState&) = delete;
  ~GrowingState() { memory_.discard(plan_.heap); }

  /// Null if the model has no such state.
  const GrowthRecord* record() const { return record_; }
  /// Takes the memory, and enters the caches in the plan's frame for good. Needs a record().
  SENNET_COLD Status initialize(Pool& tables, int64_t asked_capacity);
  int64_t capacity() const { return capacity_; }
  int64_t length() const;

  /// An error unless a run may add that many entries. Needs a record().
  SENNET_COLD Status check_room(int64_t added);
  /// Whether set() is the one to take that input: a cache, or the length.
  bool owns(int input) const {
    return record_ && (plan_.asset.is_cache(input) || carried_.index_of_input(input) == record_->length_state);
  }
  /// The tensor must fit the input. That of a cache also sets the length, which all the others must then get too.
  SENNET_COLD Status set(int input, const TensorView& tensor);
  SENNET_COLD Status truncate(int64_t length);
  /// Call it when the length has been reset.
  void forget_given() { is_being_set_ = false; }

  // Saved games hold this part first, and then that of the CarriedState.

  size_t saved_size() const { return saved_size_at(length()); }
  void save(std::byte* to) const;
  /// Checks this part of a save, and returns its size.
  Result<size_t> check_saved(std::span<const std::byte> saved) const;
  /// Of a save that has passed.
  void restore(const std::byte* from);

 private:
  /// A cache's bytes as [lines, capacity, entry_bytes].
  struct Cache {
    std::byte* start = nullptr;
    int input = 0;
    int axis = 0;
    size_t lines = 0;
    size_t entry_bytes = 0;
    /// Its length while the caller is setting the caches one by one.
    int64_t given = 0;
  };

  void set_length(int64_t length);
  /// Ends the setting of caches, unless their lengths differ.
  Status settle();
  /// From dense entries. Returns their end.
  const std::byte* fill(const Cache& cache, const std::byte* from, int64_t length) const;
  size_t saved_size_at(int64_t length) const;
  uint64_t fingerprint() const;

  Plan& plan_;
  CarriedState& carried_;
  const GrowthRecord* record_;
  std::span<Cache> caches_;
  Buffer memory_;
  int64_t capacity_ = 0;
  bool is_being_set_ = false;
};

}  // namespace sennet::runtime
