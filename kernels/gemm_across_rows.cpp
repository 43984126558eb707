#include "bounds.h"
#include "kernel_set.h"

// A matrix product with too few columns to fill a vector, whose rows are adjacent floats, as the pixels of a plane are.
// So the lanes go across the rows, and each weight multiplies whole vectors. Every sum still has a lane to itself and
// takes its terms in the order of the depth, which gives the bits of gemm.
namespace sennet::kernels::SENNET_ISA {
namespace {

/// The tile whose sums fit in registers beside a weight and the vectors of rows. Without fused multiply-add, each
/// product needs a register too.
constexpr int kMostRowVectors = kRegisters == 32 ? 4 : 3;
constexpr int kMostTileColumns = (kRegisters - kMostRowVectors - (kFused ? 1 : 2)) / kMostRowVectors;

template <int kColumns, int kVectors>
SENNET_KERNEL void multiply_across_rows(const Gemm& call, int64_t row, int64_t column) {
  Vec sums[kColumns][kVectors];
  const float* bias = call.bias + column;
  unrolled<kColumns, kVectors>([&]<int kColumn, int kVector>()
                                   SENNET_INLINE_LAMBDA { sums[kColumn][kVector] = Vec(bias[kColumn]); });

  const float* first_row = call.a + row;
  const float* weights = static_cast<const float*>(call.weights) + column / kPanel * call.panel_stride;
  weights += column % kPanel;
  for (int64_t step = 0; step < call.depth; ++step) {
    const float* rows = first_row + call.offsets[step];
    Vec values[kVectors];
    unrolled<kColumns, kVectors>([&]<int kColumn, int kVector>() SENNET_INLINE_LAMBDA {
      if constexpr (kColumn == 0) values[kVector] = load(rows + kVector * kLanes);
      sums[kColumn][kVector] = mul_add(values[kVector], Vec(weights[kColumn]), sums[kColumn][kVector]);
    });
    weights += kPanel;
  }

  const Bounds bounds = Bounds::or_infinite(call.finish);
  const int64_t out_stride = call.out_stride;
  float* out = call.out + column * out_stride + row;
  unrolled<kColumns, kVectors>([&]<int kColumn, int kVector>() SENNET_INLINE_LAMBDA {
    store(out + kColumn * out_stride + kVector * kLanes, bounds.clamp_sum(sums[kColumn][kVector]));
  });
}

/// Every shape of tile that whole multiples of kPanel rows need, by its vectors and its columns.
struct AcrossRowsTable {
  void (*multiply[kMostRowVectors + 1][kMostTileColumns + 1])(const Gemm&, int64_t row, int64_t column) = {};

  template <int kColumns, int kVectors>
  constexpr void add_from() {
    multiply[kVectors][kColumns] = multiply_across_rows<kColumns, kVectors>;
    if constexpr (kColumns > 1) {
      add_from<kColumns - 1, kVectors>();
    } else if constexpr (kVectors > 1 && kPanel % (kMostRowVectors * kLanes) != 0) {
      add_from<kMostTileColumns, kVectors - 1>();
    }
  }

  constexpr AcrossRowsTable() { add_from<kMostTileColumns, kMostRowVectors>(); }
};
constexpr AcrossRowsTable kAcrossRows;

/// The next of the fewest pieces of up to `most`. The last two share what is left, so that neither waits on its sums.
SENNET_INLINE int64_t next_piece(int64_t left, int64_t most) {
  if (left <= most) return left;
  return least((left + 1) / 2, most);
}

}  // namespace

void gemm_across_rows(const Gemm& call) {
  SENNET_ASSERT(call.rows >= 0 && call.rows % kPanel == 0 && call.columns >= 0 && call.depth > 0);
  SENNET_ASSERT(call.row_step == 1 && call.line_rows == 0 && call.offsets && call.bias);
  SENNET_ASSERT(call.weight_type == WeightType::float32 && !call.resumes && !call.finish.residual);
  // All columns take their turn at the same rows, while those are in the cache.
  for (int64_t row = 0; row < call.rows;) {
    const int64_t vectors = next_piece((call.rows - row) / kLanes, kMostRowVectors);
    for (int64_t column = 0; column < call.columns;) {
      const int64_t left_in_panel = least(kPanel - column % kPanel, call.columns - column);
      const int64_t columns = next_piece(left_in_panel, kMostTileColumns);
      kAcrossRows.multiply[vectors][columns](call, row, column);
      column += columns;
    }
    row += vectors * kLanes;
  }
}

}  // namespace sennet::kernels::SENNET_ISA
