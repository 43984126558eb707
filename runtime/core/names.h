#pragma once

#include <string_view>

// TensorFlow calls a node's first output "name:0", and people ask for it as "name". An exact match comes first.
namespace sennet::runtime {

inline constexpr std::string_view kFirstOutputSuffix = ":0";

/// Whether a value called `own` answers to `asked`.
constexpr bool is_named(std::string_view own, std::string_view asked) {
  // Not with substr or starts_with, which can throw and so would need the C++ library.
  if (own.size() == asked.size() + kFirstOutputSuffix.size() && own.ends_with(kFirstOutputSuffix)) {
    own.remove_suffix(kFirstOutputSuffix.size());
  }
  return own == asked;
}

/// The index of the entry that answers to `asked`, or -1. `name_of(index)` gives each of `count` names.
template <class NameOf>
int find_named(int count, std::string_view asked, NameOf name_of) {
  int with_suffix = -1;
  for (int index = 0; index < count; ++index) {
    const std::string_view own = name_of(index);
    if (own == asked) return index;
    if (with_suffix < 0 && is_named(own, asked)) with_suffix = index;
  }
  return with_suffix;
}

/// The same in a set or map whose keys are names. Returns its iterator.
template <class String, class Container>
auto find_named_in(const Container& names, const String& asked) {
  const auto exact = names.find(asked);
  if (exact != names.end()) return exact;
  String with_suffix = asked;
  with_suffix += kFirstOutputSuffix;
  return names.find(with_suffix);
}

}  // namespace sennet::runtime
