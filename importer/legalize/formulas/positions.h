#pragma once

#include "graph/ops.h"

// Formulas over the positions of elements, which are int64 and row-major.
namespace sennet::importer {

/// All the elements along one axis.
Expr flat(Expr x);
/// Of a list, as a scalar.
Expr sum_of(Expr numbers);
Expr product_of(Expr numbers);
/// For each entry of a list, the sum of those up to it, or with `exclusive` of those before it.
Expr running_sums(Expr numbers, bool exclusive);
/// How many elements lie between neighbours along each axis of that shape.
Expr strides_in(Expr shape);
/// [axes, count]: where a list of positions lies in that shape.
Expr coordinates_of(Expr positions, Expr shape);
/// The FlatIndex layer: the positions in a tensor of that shape at which indices of any integer type point.
Expr flat_index(FlatIndexParams::Kind kind, Expr shape, Expr indices, int64_t axis);
/// Makes one axis of the first `count`.
Expr merge_leading_axes(Expr x, const Entry& count);
/// The Scatter layer, for elements of any type.
Expr scatter(Expr x, Expr rows, Expr updates, int64_t axis, ScatterParams::Kind kind = ScatterParams::replace);
/// The rows that hold anything, of a layer that gives room for all and a count.
Expr filled_rows(Operation operation);

}  // namespace sennet::importer
