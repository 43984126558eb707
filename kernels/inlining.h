#pragma once

#include <utility>

// A kernel is fast only if its helpers are inlined and its loops over registers are unrolled, so neither is left to the
// optimizer. Lambdas are never nested, and a branch on a constant is `if constexpr`: MSVC has miscompiled a plain
// condition on a template argument inside nested generic lambdas.
//
//   SENNET_INLINE         A helper.
//   SENNET_INLINE_LAMBDA  A lambda. It follows the parameters.
//   SENNET_KERNEL         A function that holds a hot loop, and has the registers to itself.
#if defined(__GNUC__) || defined(__clang__)  // Also clang-cl, which ignores MSVC's attributes.
#define SENNET_INLINE inline __attribute__((always_inline))
#define SENNET_INLINE_LAMBDA __attribute__((always_inline))
#define SENNET_KERNEL __attribute__((noinline))
#else
#define SENNET_INLINE __forceinline
#define SENNET_INLINE_LAMBDA [[msvc::forceinline]]
#if __has_cpp_attribute(msvc::flatten)
#define SENNET_KERNEL [[msvc::flatten]] __declspec(noinline)  // Flattening reaches xsimd's helpers too.
#else
#define SENNET_KERNEL __declspec(noinline)
#endif
#endif

namespace sennet::kernels::SENNET_ISA {

template <class Body, int... kIndex>
SENNET_INLINE void unrolled_over(Body& body, std::integer_sequence<int, kIndex...>) {
  (body.template operator()<kIndex>(), ...);
}

template <int kInner, class Body, int... kIndex>
SENNET_INLINE void unrolled_over_pairs(Body& body, std::integer_sequence<int, kIndex...>) {
  (body.template operator()<kIndex / kInner, kIndex % kInner>(), ...);
}

/// Calls body<index>() for each index in order. Constant indices keep an array of vectors in registers.
template <int kCount, class Body>
SENNET_INLINE void unrolled(Body body) {
  unrolled_over(body, std::make_integer_sequence<int, kCount>{});
}

/// Calls body<outer, inner>() in the order of two nested loops.
template <int kOuter, int kInner, class Body>
SENNET_INLINE void unrolled(Body body) {
  unrolled_over_pairs<kInner>(body, std::make_integer_sequence<int, kOuter * kInner>{});
}

}  // namespace sennet::kernels::SENNET_ISA
