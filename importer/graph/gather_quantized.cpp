#include "graph/gather_quantized.h"

#include "graph/block_matrix.h"
#include "graph/build_quantized.h"

namespace sennet::importer {

Expr gather_keeping_levels(Expr table, Expr indices, int64_t axis) {
  if (table.rank() < 1 || (axis != 0 && axis != -table.rank())) return gather(table, indices, axis);
  if (const std::optional<BlockMatrix> matrix = blocks_behind(table, /*inputs_first=*/false)) {
    return matrix->rows_at(indices);
  }
  const Node* source = table.made_by(LayerType::Dequantize);
  const bool is_stored = source && table.is_constant() && source->in(QuantizeInput::kValues).shape() == table.shape();
  // With one scale for all, a pass moves the Dequantize behind any layer that copies.
  if (!is_stored || source->in(QuantizeInput::kScale).count() == 1) return gather(table, indices, axis);

  // A scale or zero point that differs from row to row is looked up too. Any other broadcasts as it did.
  const auto of_rows = [&](Expr parameter) {
    if (parameter.rank() < table.rank()) return parameter;
    return parameter.size(0) == 1 ? squeeze(parameter, {0}) : gather(parameter, indices, 0);
  };
  const Expr levels = gather(source->in(QuantizeInput::kValues), indices, 0);
  const Expr scale = of_rows(source->in(QuantizeInput::kScale));
  const Expr zero = of_rows(source->in(QuantizeInput::kZero));
  return dequantize(levels, {.scale = scale, .zero = zero});
}

}  // namespace sennet::importer
