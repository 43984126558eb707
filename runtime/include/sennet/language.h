#pragma once

// What the headers that need C++20 ask of the language.

#if __cplusplus <= 201703L && !(defined(_MSVC_LANG) && _MSVC_LANG > 201703L)
// A compiler goes on after #error and buries it under others. A file that is missing stops it here.
#include "sennet/these headers need C++20. Compile with -std=c++20, or use the C API"
#endif

#include <type_traits>
#include <utility>

namespace sennet::detail {

/// What `T&&` deduces for a temporary that takes its elements with it, as a vector or an array does and a span does
/// not.
template <class T>
concept TemporaryOwner =
    !std::is_reference_v<T> && (!std::is_trivially_destructible_v<T> || requires { std::tuple_size<T>::value; });

}  // namespace sennet::detail
