#pragma once

#include "support/onnx.h"

// A language model of two small blocks with the structure of Llama: RMS norms, rotary embeddings, grouped heads and a
// past. It can be written in each of the ways in which exporters spell masks and positions, and has a plain reference.
namespace sennet::test {

struct LanguageModel {
  /// How attention and its mask are written.
  enum class Style : uint8_t {
    compared,     ///< Ranges that are compared, and the padding mask gathered: transformers since 4.53.
    assigned,     ///< A full mask with a slice that is assigned to, as a ScatterND: transformers 4.38 to 4.52.
    joined,       ///< Zeros for the past joined with a triangle: older versions.
    table,        ///< A slice of a constant triangle, as in GPT-2.
    group_query,  ///< ONNX Runtime's GroupQueryAttention.
    multi_head,   ///< Its MultiHeadAttention, which has no groups.
    onnx,         ///< ONNX's Attention.
  };
  /// Where the angles of the rotation come from.
  enum class Angles : uint8_t {
    computed,  ///< From the input position_ids.
    gathered,  ///< From a table, at a Range that starts at the past's length.
    sliced,    ///< From the table's rows between that length and the total.
    summed,    ///< From the table, at the running sums of the mask.
  };

  static constexpr int64_t kWords = 50;
  static constexpr int64_t kBlocks = 2;
  static constexpr int64_t kHeads = 4;
  static constexpr int64_t kDepth = 8;
  /// The rows of its tables.
  static constexpr int64_t kPositions = 160;

  Style style = Style::compared;
  Angles angles = Angles::computed;
  /// With `compared`: if above 0, a token sees only this many, itself included.
  int64_t window = 0;
  /// The type of its past and present.
  const char* past_type = "float";

  int64_t shared_heads() const { return style == Style::multi_head ? kHeads : 2; }
  /// Its inputs are input_ids, attention_mask, position_ids and the past, and its outputs logits and the present.
  Onnx onnx() const;
  /// [1, count, kWords]: the logits of the last `count` tokens, computed in double from all of them.
  Tensor logits(const std::vector<int64_t>& tokens, int64_t count) const;
};

/// Tokens that depend only on the arguments.
std::vector<int64_t> random_tokens(int64_t count, uint64_t seed = 0);

}  // namespace sennet::test
