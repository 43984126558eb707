#pragma once

#include <cstdint>

namespace sennet::runtime {

/// How far the planner may go before it rests, so that a frame budget can cut it. The unit is what preparing one layer
/// takes, about a microsecond. It decides only where planning rests, never the plan.
class Allowance {
 public:
  /// Leaves room to spend.
  static constexpr int64_t kUnlimited = INT64_MAX / 2;
  /// Layers that a quick pass, such as that for lifetimes, gets through in one unit.
  static constexpr int64_t kPassedLayers = 8;
  /// Bytes of fresh memory that are mapped and cleared in one unit.
  static constexpr int64_t kClearedBytes = 4096;
  /// Bytes that go back to the system in one unit.
  static constexpr int64_t kReleasedBytes = 16 << 10;

  void set(int64_t units) { left_ = units; }
  void spend(int64_t units) { left_ -= units; }
  int64_t left() const { return left_; }
  bool is_limited() const { return left_ < kUnlimited / 2; }
  bool is_spent() const { return left_ <= 0; }

 private:
  int64_t left_ = kUnlimited;
};

}  // namespace sennet::runtime
