#include "layers/walk.h"

// Where picks each element from one of two tensors, by a condition. All three broadcast. It only moves bits, so there
// is one loop for each size of element, whatever the type.
namespace sennet::runtime {
namespace {

template <class T>
void pick_in_block(const Tile& tile, const Walk& walk, const Walk::Block& block) {
  constexpr int kResult = WhereInput::kIfFalse + 1;  // In the walk, the output follows the inputs.
  const int64_t condition_step = walk.column_stride(WhereInput::kCondition);
  const int64_t true_step = walk.column_stride(WhereInput::kIfTrue);
  const int64_t false_step = walk.column_stride(WhereInput::kIfFalse);
  for (int64_t row = 0; row < block.rows; ++row) {
    const auto start = [&](int tensor) { return block.offsets[tensor] + row * walk.row_stride(tensor); };
    const uint8_t* condition = tile.in<uint8_t>(WhereInput::kCondition) + start(WhereInput::kCondition);
    const T* true_row = tile.in<T>(WhereInput::kIfTrue) + start(WhereInput::kIfTrue);
    const T* false_row = tile.in<T>(WhereInput::kIfFalse) + start(WhereInput::kIfFalse);
    T* out = tile.out<T>() + start(kResult);
    for (int64_t i = 0; i < block.columns; ++i) {
      // Reading both first lets the compiler choose without a branch.
      const T if_true = true_row[i * true_step];
      const T if_false = false_row[i * false_step];
      out[i] = condition[i * condition_step] ? if_true : if_false;
    }
  }
}

void infer_where(Infer& infer) {
  const DataType if_true = infer.type(WhereInput::kIfTrue);
  const DataType if_false = infer.type(WhereInput::kIfFalse);
  infer.require(if_true == if_false, "found alternatives of types {} and {}", if_true, if_false);
  infer_broadcast(infer);
}

void prepare_where(Prepare& prepare) {
  const Walk walk = broadcast_walk(prepare, kScalarWork);
  const int64_t size = element_size(prepare.output().type);
  prepare.phase(walk.tiles(), walk.work(), [walk, size](const Tile& tile, int64_t index) {
    walk.for_each_block(index, [&](const Walk::Block& block) {
      with_element_size(size, [&]<class T>(T) { pick_in_block<T>(tile, walk, block); });
    });
  });
}

}  // namespace

const LayerDef kWhereLayer = {
    .inputs = {kBool, kWholeBytes, kWholeBytes},
    .outputs = {kLikeSecondInput},
    .infer = infer_where,
    .prepare = prepare_where,
};

}  // namespace sennet::runtime
