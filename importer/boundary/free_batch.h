#pragma once

#include "graph/ops.h"

// ImportOptions::any_batch, for models whose exporter wrote a batch of 1 into their constants. Legalizers guess where
// the batch belongs, in ways that change nothing for a batch of 1. A proof then accepts or refuses the finished graph.
namespace sennet::importer {

/// Where a tensor holds its rows: `axis` is as long as outer x batch x inner, and is ordered that way.
struct RowPlace {
  int axis = 0;
  Dim outer = 1;

  /// How many separate runs of elements each row has in a tensor of this shape.
  Dim runs(const Dims& shape) const { return shape.product(0, axis) * outer; }
  friend bool operator==(const RowPlace&, const RowPlace&) = default;
};

/// The one axis whose size is a multiple of the batch, or -1.
int batch_axis(Expr x, Dim batch);

/// Where `x` seems to hold its rows, from its shape and the reshapes that led to it.
std::optional<RowPlace> guess_rows(Expr x, Dim batch);

/// A Reshape's target, with the batch put where it lies in `x`. One that has the batch already comes back unchanged.
Expr with_free_batch(Expr x, Expr target, Dim batch);

/// Proves that each row of each output is what that row of the inputs gives alone, or reports the node in the way.
void check_free_batch(Graph& graph, Dim batch);

}  // namespace sennet::importer
