#include "layers/product.h"
#include "layers/rows.h"

// Dense multiplies the last axis by weights and adds a bias. The weights are panels, or for a few outputs plain rows,
// whose dot products keep all vector lanes busy. The two add in different orders, so the asset records which it is.
namespace sennet::runtime {
namespace {

bool check_dense(const Layer& layer) {
  const auto params = layer.as<DenseParams>();
  return params.in_rows ? params.sum_block == 0 : is_sum_block(params.sum_block);
}

void infer_dense(Infer& infer) {
  const auto params = infer.layer.as<DenseParams>();
  const DataType weight_type = infer.type(ProductInput::kWeights);
  infer.require(weight_type == DataType::float32 || !(params.in_rows || params.sum_block),
                "only panels that are summed in one chain may hold {}", weight_type);
  Dims shape = infer.in(ProductInput::kValues, 1, kMaxRank);
  if (params.in_rows) {
    const Dim outputs = infer.in(ProductInput::kBias, 1, 1)[0];
    infer.same(infer.in(ProductInput::kWeights), {outputs, shape.back()}, "the weights");
    shape.back() = outputs;
  } else {
    const Dims packed = infer.in(ProductInput::kWeights, 4, 4);
    infer.same(packed[0], 1, "groups");
    shape.back() = infer_panel_outputs(infer, packed, shape.back());
  }
  infer.set_with_program(shape);
}

struct DotProducts {
  Epilogue epilogue;
  int64_t columns;
  int64_t depth;
  int64_t in_stride;

  void operator()(const Tile& tile, int64_t first_row, int64_t end_row) const {
    tile.kernels->dot({
        .rows = end_row - first_row,
        .columns = columns,
        .depth = depth,
        .a = tile.in(ProductInput::kValues) + first_row * in_stride,
        .row_step = in_stride,
        .weights = tile.in(ProductInput::kWeights),
        .panel_stride = depth,
        .bias = tile.in(ProductInput::kBias),
        .finish = epilogue.finish(tile, first_row, 0),
        .out = epilogue.out(tile, first_row, 0),
        .out_stride = epilogue.out_stride(),
    });
    epilogue.apply(tile, first_row, 0, end_row - first_row, columns);
  }
};

void prepare_dot_products(Prepare& prepare) {
  const Shape& weights = prepare.in(ProductInput::kWeights);
  const DotProducts body = {
      .epilogue = Epilogue(prepare, Epilogue::kResidualAndClamp),
      .columns = weights[0],
      .depth = weights[1],
      .in_stride = row_stride(prepare.input(ProductInput::kValues)),
  };
  const int64_t rows = prepare.out().count() / body.columns;
  prepare.multiply_adds = capped_product({rows, body.columns, body.depth});
  // Each term counts twice, since it needs a load of its own, and adding up the lanes is like two scalar steps.
  const int64_t output_work = 2 * body.depth + 2 * kScalarWork + body.epilogue.work();
  prepare.ranges(rows, capped_product({body.columns, output_work}), body);
}

void prepare_dense(Prepare& prepare) {
  const auto params = prepare.layer.as<DenseParams>();
  if (params.in_rows) {
    prepare_dot_products(prepare);
  } else {
    prepare_panel_product(prepare, params.sum_block);
  }
}

void needs_of_dense(Needs& needs) {
  if (needs.layer.as<DenseParams>().in_rows) {
    needs.add(Kernel::dot);
  } else {
    needs.add_gemm();
  }
}

}  // namespace

const LayerDef kDenseLayer = {
    .inputs = {kFloat, kPackedWeights, kFloat},
    .outputs = {kFloat},
    .traits = kHasProgram | kReadsPitched | kWritesPitched,
    .check = check_dense,
    .infer = infer_dense,
    .prepare = prepare_dense,
    .needs = needs_of_dense,
    // Each pixel is a product of its own, which is what the default rule says.
    .rows = [](const Prepare&, RowRule&) { return true; },
};

}  // namespace sennet::runtime
