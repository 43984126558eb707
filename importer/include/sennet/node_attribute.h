#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "sennet/tensor.h"

namespace sennet {

/// A branch or a loop's body, from Builder::end_subgraph.
struct Subgraph {
  int32_t id = 0;
};

/// An attribute of a node for a Builder, such as {"axis", -1}, {"perm", {0, 3, 1, 2}} or {"mode", "linear"}. Whole
/// numbers serve for real ones too. It holds single numbers and lists in braces, and only points to all else.
class NodeAttribute {
 public:
  /// Numbered as in ONNX.
  enum class Kind : int32_t {
    real = 1,
    integer = 2,
    text = 3,
    tensor = 4,
    subgraph = 5,
    reals = 6,
    integers = 7,
    texts = 8
  };
  /// Longer lists go in a span.
  static constexpr size_t kMostInBraces = 2 * size_t{kMaxRank};

  template <std::integral Number>
  NodeAttribute(std::string_view name, Number number)
      : name_(name), kind_(Kind::integer), held_integers_{static_cast<int64_t>(number)} {}
  template <std::floating_point Number>
  NodeAttribute(std::string_view name, Number number)
      : name_(name), kind_(Kind::real), held_reals_{static_cast<float>(number)} {}
  template <class Number, size_t kCount>
    requires std::integral<Number> || std::floating_point<Number>
  NodeAttribute(std::string_view name, const Number (&list)[kCount])
      : name_(name), kind_(std::integral<Number> ? Kind::integers : Kind::reals), count_(kCount) {
    static_assert(kCount <= kMostInBraces, "give a longer list as a span");
    for (size_t i = 0; i < kCount; ++i) {
      if constexpr (std::integral<Number>) {
        held_integers_[i] = static_cast<int64_t>(list[i]);
      } else {
        held_reals_[i] = static_cast<float>(list[i]);
      }
    }
  }
  NodeAttribute(std::string_view name, std::span<const int64_t> list)
      : name_(name), kind_(Kind::integers), count_(list.size()), list_(list.data()) {}
  NodeAttribute(std::string_view name, std::span<const float> list)
      : name_(name), kind_(Kind::reals), count_(list.size()), list_(list.data()) {}
  NodeAttribute(std::string_view name, std::span<const std::string_view> list)
      : name_(name), kind_(Kind::texts), count_(list.size()), list_(list.data()) {}
  NodeAttribute(std::string_view name, std::string_view text) : name_(name), kind_(Kind::text), text_(text) {}
  NodeAttribute(std::string_view name, const char* text) : NodeAttribute(name, std::string_view(text ? text : "")) {}
  /// As Cast's "to" takes it.
  NodeAttribute(std::string_view name, DataType type) : NodeAttribute(name, static_cast<int32_t>(type)) {}
  NodeAttribute(std::string_view name, const TensorView& tensor) : name_(name), kind_(Kind::tensor), tensor_(tensor) {}
  template <std::same_as<Subgraph> Body>
  NodeAttribute(std::string_view name, Body subgraph) : name_(name), kind_(Kind::subgraph), subgraph_(subgraph) {}

  std::string_view name() const { return name_; }
  Kind kind() const { return kind_; }
  // Each is empty for another kind. A single number or text is a list of one.
  std::span<const int64_t> integers() const { return list_of(Kind::integer, Kind::integers, held_integers_); }
  std::span<const float> reals() const { return list_of(Kind::real, Kind::reals, held_reals_); }
  std::span<const std::string_view> texts() const { return list_of(Kind::text, Kind::texts, &text_); }
  const TensorView& tensor() const { return tensor_; }
  Subgraph subgraph() const { return subgraph_; }

 private:
  template <class T>
  std::span<const T> list_of(Kind single, Kind list, const T* held) const {
    if (kind_ != single && kind_ != list) return {};
    return {list_ ? static_cast<const T*>(list_) : held, count_};
  }

  std::string_view name_;
  Kind kind_;
  size_t count_ = 1;
  /// Null if the elements are held below.
  const void* list_ = nullptr;
  int64_t held_integers_[kMostInBraces] = {};
  float held_reals_[kMostInBraces] = {};
  std::string_view text_;
  TensorView tensor_;
  Subgraph subgraph_;
};

}  // namespace sennet
