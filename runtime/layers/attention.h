#pragma once

#include "layers/matrices.h"

// The Attention layer has two orders of arithmetic. The importer writes that of attention_blocks.cpp. Assets of the
// first release keep that of attention_rows.cpp.
namespace sennet::runtime {

/// The layer's tensors, as stacks of matrices over the leading axes of its result.
struct AttentionOperands {
  Matrices out;
  Matrices queries;
  Matrices mask;
  /// Heads that share their keys and values. Those have one matrix for each group.
  int64_t group;
  /// [depth, keys], so that both products take their right side as it stands.
  Matrices keys;
  Matrices values;
  bool has_mask;

  /// `heads_in_group` divides the last of the leading axes.
  AttentionOperands(const Prepare& prepare, int64_t heads_in_group);

  int64_t matrix_count() const { return out.batch.count(); }
  /// The multiply-adds of one query with one key.
  int64_t both_depths() const { return queries.columns + values.columns; }
};

/// The leading axes of the layer's result.
Shape attention_batch(const Prepare& prepare);
/// Of an input that may be absent.
Matrices attention_side_input(const Prepare& prepare, int input);

void prepare_attention_in_blocks(Prepare& prepare);
void prepare_attention_in_rows(Prepare& prepare);

}  // namespace sennet::runtime
