#pragma once

#include "boundary/free_batch.h"

// What the proof of a free batch knows about each value, and the rules that extend that by one layer.
namespace sennet::importer {

/// How a value in a run of many rows relates to the same value in the runs of each row alone.
struct BatchRole {
  enum Kind : uint8_t {
    shared,     ///< It is the same in all of them.
    rows,       ///< It holds each row's own value, at `place`.
    sizes,      ///< A short list, some of whose entries follow the number of rows. Only a shape may be made of them.
    positions,  ///< As `rows`, but flat positions, each of which points into its own row of some tensor.
  };
  Kind kind = shared;
  RowPlace place;
  /// For `sizes`: 1 for each entry that follows the number of rows, else 0.
  std::vector<int64_t> follows;
  /// For `positions`: how many there are to point to, and in how many runs each row's lie.
  Dim target_count = 0;
  Dim target_runs = 0;

  static BatchRole rows_at(int axis, Dim outer = 1) { return {.kind = rows, .place = {axis, outer}}; }
};

/// Empty if there is no proof.
using ProvedRole = std::optional<BatchRole>;

/// The roles that have been proved so far, and what follows from them about sizes.
class BatchRoles {
 public:
  BatchRoles(Graph& graph, Dim batch) : symbols_(graph.symbols), batch_(batch) {}

  /// The number of rows.
  Dim batch() const { return batch_; }

  void record(Expr x, const BatchRole& role);
  /// Shared, unless another role has been recorded. So are constants and iteration numbers.
  const BatchRole& role_of(Expr x) const;
  bool is(Expr x, BatchRole::Kind kind) const { return role_of(x).kind == kind; }
  /// A variable keeps the role of its first write, so what was proved of one pass through a loop holds for all.
  bool may_write(Expr variable, const BatchRole& role) const;

  /// Whether a size is sure to be the same for any number of rows.
  bool is_steady(Dim size);
  /// Whether a size is the number of rows times the size for one row.
  bool is_whole_rows(Dim size);
  /// Whether no entry of a list follows the number of rows, except perhaps that one.
  bool is_steady_but_for(Expr list, int64_t entry) const;
  /// The one entry of a list that follows the number of rows, if it is a multiple of that number. Else -1.
  int entry_with_rows(Expr list);

 private:
  Symbols& symbols_;
  Dim batch_;
  std::map<ValueId, BatchRole> roles_;
  const BatchRole shared_ = {};
  std::map<const Symbol*, bool> is_steady_;
};

/// The role of the node's first output, from those of its inputs.
ProvedRole role_of_result(BatchRoles& roles, const Node& node);

}  // namespace sennet::importer
