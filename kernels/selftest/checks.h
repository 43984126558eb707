#pragma once

#include <span>

#include "core/message.h"
#include "kernels/kernels.h"

// Each check sweeps one kernel's shapes around the edges of every set's tiles. Where kernels.h fixes the order of the
// arithmetic, a scalar loop repeats it and the bits must match. Outputs start as noise, and their gaps must keep it.
namespace sennet::selftest {

/// Where the buffers of a case come from.
struct Memory {
  void* (*take)(void* user, size_t size);
  /// Frees them all. False if something wrote beside one.
  bool (*release_all)(void* user);
  void* user;
};

/// Runs cases on one kernel set, and remembers the first that fails.
class Bench {
 public:
  Bench(const kernels::Kernels& kernels, const Memory& memory) : set(kernels), memory_(memory) {}

  /// Ends the case before, and frees its buffers.
  void start(const char* format, std::initializer_list<runtime::Message::Part> parts);
  void end();

  template <class T>
  std::span<T> array(int64_t count) {
    const auto size = static_cast<size_t>(count);
    return {static_cast<T*>(memory_.take(memory_.user, size * sizeof(T))), size};
  }
  std::span<float> random_floats(int64_t count, float low = -1, float high = 1);
  std::span<float> copy(std::span<const float> values);
  uint32_t random_bits();
  bool coin() { return random_bits() >> 31; }
  /// No clamp, Relu or two bounds.
  kernels::Finish random_clamp();

  /// a b + c, rounded as this set does.
  float mul_add(float a, float b, float c) const;

  void expect(bool holds, int64_t element);
  /// Any NaN matches any other.
  void expect_bits(std::span<const float> got, std::span<const float> expected);

  int64_t cases() const { return cases_; }
  /// Empty while all is well.
  std::string_view failure() const { return failure_.text(); }

  const kernels::Kernels& set;
  /// The best that may be used beside the set. Checks also try those below it.
  kernels::Extension extension = kernels::Extension::none;

 private:
  Memory memory_;
  runtime::Message case_;
  runtime::Message failure_;
  int64_t cases_ = 0;
  uint64_t random_state_ = 1;
};

/// The floats from the first row's start to the last one's end.
inline int64_t extent(int64_t rows, int64_t stride, int64_t columns) {
  return rows > 0 ? (rows - 1) * stride + columns : 0;
}

float clamped(float value, const kernels::Finish& finish);
/// By IEEE 754's definition of binary16.
float half_value(uint16_t bits);

void check_gemm(Bench& bench);
void check_dot(Bench& bench);
void check_depthwise(Bench& bench);
void check_pool(Bench& bench);
void check_winograd(Bench& bench);
void check_blend(Bench& bench);
void check_map(Bench& bench);
void check_reduce(Bench& bench);
void check_softmax(Bench& bench);
void check_convert(Bench& bench);
void check_combine(Bench& bench);
void check_fold(Bench& bench);
void check_transpose(Bench& bench);
void check_pixels(Bench& bench);
void check_lines(Bench& bench);
void check_thin_product(Bench& bench);
void check_weigh(Bench& bench);
void check_cell(Bench& bench);
void check_shuffles(Bench& bench);
void check_byte_products(Bench& bench);
void check_byte_levels(Bench& bench);
void check_blocks(Bench& bench);

/// All of the above, in the runtime's floating-point mode.
void check_all(Bench& bench);

}  // namespace sennet::selftest
