#include "graph/build_gemm.h"

#include "graph/block_matrix.h"

// Nearly every Gemm is a fully connected layer: constant weights, a row to add, and no scale. That becomes one Dense.
// Any other becomes a product with the arithmetic behind it, which passes may fold or fuse.
namespace sennet::importer {
namespace {

/// Whether it has one number for each column of the result, and is the same for all rows.
bool is_one_row(Expr addend, Dim columns) {
  return addend.has_rank() && addend.rank() <= 2 && addend.count() == columns && addend.size(-1) == columns;
}

}  // namespace

Expr scaled_unless_one(Expr x, double factor) { return factor == 1 ? x : x * factor; }

Expr build_gemm(Expr a, Expr b, Expr addend, const GemmSpec& spec) {
  Graph& graph = a.graph();
  // PyTorch gives it a vector where it squeezed a batch of 1.
  if (a.rank() < 2) a = flatten(a, -1);
  a = spec.transposes_a ? transpose(a, {1, 0}) : with_rank(a, 2);
  b = with_rank(b, 2);
  if (spec.beta == 0 || addend.count() == 0) addend = graph.absent();
  if (addend) addend = scaled_unless_one(addend, spec.beta);

  Expr product = graph.absent();
  if (b.is_constant() && b.type() == DataType::float32) {
    const bool inputs_first = !spec.transposes_b;
    const Dim outputs = b.size(inputs_first ? 1 : 0);
    if (spec.alpha == 1 && is_one_row(addend, outputs))
      return dense_keeping_blocks(a, b, inputs_first, try_reshape(addend, {outputs}));
    product = dense_keeping_blocks(a, b, inputs_first, graph.absent());
  } else {
    product = matmul(a, spec.transposes_b ? transpose(b, {1, 0}) : b);
  }
  product = scaled_unless_one(product, spec.alpha);
  return addend ? product + addend : product;
}

}  // namespace sennet::importer
