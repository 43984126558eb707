#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include "platform/assert.h"

// The words in which a layer says what it takes and gives, as in {kFloat, by_value(kInt64), if_given(kFloat)}.
namespace sennet::runtime {

/// The types that a tensor may have. The constants below explain each.
enum class TypeRule : uint8_t {
  float32,
  float64,
  int64,
  int32,
  int8,
  uint8,
  boolean,
  float32_or_int64,
  packed_weights,
  integer_or_bool,
  whole_bytes,
  any,
  like_first_input,
  like_second_input,
  in_parameter,
};

/// One input or output of a layer.
struct TensorRule {
  TypeRule type = TypeRule::any;
  bool is_optional = false;
  bool is_read_by_value = false;
  bool repeats = false;
};

inline constexpr TensorRule kFloat = {TypeRule::float32};
inline constexpr TensorRule kDouble = {TypeRule::float64};
inline constexpr TensorRule kInt64 = {TypeRule::int64};
inline constexpr TensorRule kInt32 = {TypeRule::int32};
inline constexpr TensorRule kInt8 = {TypeRule::int8};
inline constexpr TensorRule kUint8 = {TypeRule::uint8};
inline constexpr TensorRule kBool = {TypeRule::boolean};
inline constexpr TensorRule kFloatOrInt64 = {TypeRule::float32_or_int64};
/// float32, float16 or int8.
inline constexpr TensorRule kPackedWeights = {TypeRule::packed_weights};
inline constexpr TensorRule kIntegerOrBool = {TypeRule::integer_or_bool};
/// Any type but those of 4 bits.
inline constexpr TensorRule kWholeBytes = {TypeRule::whole_bytes};
inline constexpr TensorRule kAnyType = {TypeRule::any};
inline constexpr TensorRule kLikeFirstInput = {TypeRule::like_first_input};
/// For outputs only.
inline constexpr TensorRule kLikeSecondInput = {TypeRule::like_second_input};
/// For outputs only: output i has the DataType in parameter i.
inline constexpr TensorRule kTypeInParameter = {TypeRule::in_parameter};

/// It may be absent.
constexpr TensorRule if_given(TensorRule rule) {
  rule.is_optional = true;
  return rule;
}

/// The layer's infer and prepare functions read its elements, and not only its shape.
constexpr TensorRule by_value(TensorRule rule) {
  rule.is_read_by_value = true;
  return rule;
}

/// Any number of further ones like it may follow. For the last one only.
constexpr TensorRule repeated(TensorRule rule) {
  rule.repeats = true;
  return rule;
}

/// A layer's inputs, or its outputs.
class TensorRules {
 public:
  constexpr TensorRules() = default;
  constexpr TensorRules(std::initializer_list<TensorRule> rules) { append(rules); }

  constexpr TensorRules followed_by(std::initializer_list<TensorRule> rules) const {
    TensorRules all = *this;
    all.append(rules);
    return all;
  }

  /// Of those that are listed.
  constexpr size_t size() const { return count_; }
  /// Null past the last, unless that repeats.
  constexpr const TensorRule* find(size_t index) const {
    if (index < count_) return &rules_[index];
    const bool last_repeats = count_ > 0 && rules_[count_ - 1].repeats;
    return last_repeats ? &rules_[count_ - 1] : nullptr;
  }

 private:
  /// The integer products have the most. A longer list does not compile.
  static constexpr size_t kCapacity = 13;

  constexpr void append(std::initializer_list<TensorRule> rules) {
    for (const TensorRule& rule : rules) {
      SENNET_ASSERT(count_ == 0 || !rules_[count_ - 1].repeats);
      rules_[count_++] = rule;
    }
  }

  TensorRule rules_[kCapacity] = {};
  uint8_t count_ = 0;
};

}  // namespace sennet::runtime
