#pragma once

#include <doctest/doctest.h>

#include <deque>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "checks.h"
#include "kernels/kernels.h"
#include "support/guarded_memory.h"
#include "support/tensor.h"

namespace sennet::test {

using Floats = std::vector<float>;

struct NamedKernels {
  std::string name;
  const kernels::Kernels* table;
  kernels::Extension extension = kernels::Extension::none;
};

/// All that this CPU runs, and AVX-512 emulated where it can be.
const std::vector<NamedKernels>& kernel_sets();

/// The buffers of one kernel call, each against a guard page.
class Buffers {
 public:
  explicit Buffers(Guard guard) : guard_(guard) {}

  template <class T>
  T* copy(const std::vector<T>& values) {
    GuardedMemory& memory = buffers_.emplace_back(values.size() * sizeof(T), guard_);
    memory.fill(std::as_bytes(std::span(values)));
    return reinterpret_cast<T*>(memory.data());
  }
  void* take(size_t size) { return buffers_.emplace_back(size, guard_).data(); }
  bool margins_untouched() const;
  /// Frees them, and returns whether their margins were untouched.
  bool release_all();

 private:
  Guard guard_;
  std::deque<GuardedMemory> buffers_;
};

/// What the gaps between rows hold before a call and must hold after it.
inline constexpr float kUntouched = 777;

using selftest::extent;

/// A result in double, and how far a float computation may lie from it.
struct Exact {
  double value = kUntouched;
  double error = 0;
};

/// Adds up terms, with the textbook bound for doing so in float in any order: n 2^-24 times the sum of their sizes.
class Sum {
 public:
  void add(double term);
  Exact result() const;
  /// After the clamp of `finish`, if it has one.
  Exact clamped(const kernels::Finish& finish) const;

 private:
  double total_ = 0, size_ = 0;
  int terms_ = 0;
};

/// Equal bits, but any NaN matches any other, since their payloads differ between CPUs.
bool same_float(float a, float b);
/// Empty if all are the same floats.
std::string bit_difference(std::span<const float> a, std::span<const float> b);

/// Makes the call on every set in the runtime's floating-point mode, with the guard pages on either side. Checks that
/// the sets of one family give the same bits, and returns the result of each family.
using KernelCall = std::function<std::span<const float>(const kernels::Kernels&, Buffers&)>;
struct FamilyResult {
  bool fused;
  Floats values;
};
std::vector<FamilyResult> call_each_set(const KernelCall& call);
/// Does that, and compares the results with `expected`.
void check_each_set(const std::vector<Exact>& expected, const KernelCall& call);

}  // namespace sennet::test
