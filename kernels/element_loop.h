#pragma once

#include <cstddef>
#include <cstring>
#include <type_traits>

#include "inlining.h"
#include "kernels/elements.h"
#include "plain_loops.h"

// The loop that `combine` and `convert` share. Each formula becomes a plain loop over whole steps, which the compiler
// vectorizes for each instruction set. It has no code for tails or repeated operands, so it takes only a dozen
// instructions: run_loop does the rest for all of them.
namespace sennet::kernels::SENNET_ISA {

/// Elements in a step of a loop: the bytes of the widest vector.
inline constexpr int kStepElements = 64;
inline constexpr int kMostElementBytes = 8;

/// Takes that many steps. It is not given the operands that its formula lacks.
using Loop = void (*)(int steps, std::byte* out, const std::byte* a, const std::byte* b, const std::byte* c);

struct LoopOperand {
  const void* data;
  /// Of an element, in bytes. 0 for an operand that the loop lacks.
  int size;
  /// If not 0, the operand is its first so many bytes over and over: 1, 2, 4 or 8.
  int repeated_bytes;
};

/// For any count of elements.
void run_loop(Loop loop, int64_t count, const LoopOperand (&operands)[3], void* out, int out_size);

/// In bytes.
int size_of(Element type);

/// An asset's constants need not be aligned to 8 bytes.
template <class T>
SENNET_INLINE T element_at(const std::byte* data, int64_t index) {
  T element;
  std::memcpy(&element, data + index * static_cast<int64_t>(sizeof element), sizeof element);
  return element;
}

template <class T>
SENNET_INLINE void set_element(std::byte* data, int64_t index, T element) {
  std::memcpy(data + index * static_cast<int64_t>(sizeof element), &element, sizeof element);
}

template <class Formula, class Out, class A, class B, class C>
void loop_steps(int steps, std::byte* __restrict out, const std::byte* a, [[maybe_unused]] const std::byte* b,
                [[maybe_unused]] const std::byte* c) {
  const int64_t count = int64_t{steps} * kStepElements;
  SENNET_ROLLED
  for (int64_t i = 0; i < count; ++i) {
    if constexpr (std::is_void_v<B>) {
      set_element(out, i, static_cast<Out>(Formula{}(element_at<A>(a, i))));
    } else if constexpr (std::is_void_v<C>) {
      set_element(out, i, static_cast<Out>(Formula{}(element_at<A>(a, i), element_at<B>(b, i))));
    } else {
      set_element(out, i, static_cast<Out>(Formula{}(element_at<A>(a, i), element_at<B>(b, i), element_at<C>(c, i))));
    }
  }
}

/// The loop of a formula that takes an A, and a B and a C if they are given. Its result is cast to Out.
template <class Out, class A, class B = void, class C = void, class Formula>
SENNET_INLINE Loop loop_of(Formula) {
  return loop_steps<Formula, Out, A, B, C>;
}

}  // namespace sennet::kernels::SENNET_ISA
