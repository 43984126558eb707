#pragma once

// The project's one assertion. It states what Sennet's own code guarantees, so a failure is a fault in Sennet. Whatever
// a file or a caller can get wrong needs an error instead.
//
// The build sets two macros, through the CMake variables SENNET_ASSERTIONS and SENNET_ASSERT_HANDLER:
//   SENNET_ASSERTS_ENABLED  1 or 0. Guard a verifier with `if constexpr (SENNET_ASSERTS_ENABLED)`.
//   SENNET_ASSERT_HANDLER   The name of the host's function, declared below.
//
// There are only macros here, since an inline function would be shared between the kernels' instruction sets.

#ifndef SENNET_ASSERTS_ENABLED
#define SENNET_ASSERTS_ENABLED 0
#endif

#if defined(__GNUC__) || defined(__clang__)
#define SENNET_TRAP() __builtin_trap()
#else
#include <intrin.h>
#define SENNET_TRAP() __fastfail(7)  // FAST_FAIL_FATAL_APP_EXIT
#endif

#ifdef SENNET_ASSERT_HANDLER
/// Reports a failed assertion, on whichever thread it failed. It must not throw. If it returns, the program traps.
extern "C" void SENNET_ASSERT_HANDLER(const char* condition, const char* file, int line);
#define SENNET_REPORT_ASSERTION(text) ::SENNET_ASSERT_HANDLER(text, __FILE__, __LINE__)
#else
#define SENNET_REPORT_ASSERTION(text) static_cast<void>(0)
#endif

/// SENNET_ASSERT(condition). With assertions off, the condition must still compile, but is never evaluated.
#if SENNET_ASSERTS_ENABLED
#define SENNET_ASSERT(...)                   \
  do {                                       \
    if (!(__VA_ARGS__)) {                    \
      SENNET_REPORT_ASSERTION(#__VA_ARGS__); \
      SENNET_TRAP();                         \
    }                                        \
  } while (false)
#else
#define SENNET_ASSERT(...) static_cast<void>(false && (__VA_ARGS__))
#endif
