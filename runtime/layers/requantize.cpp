#include "layers/quantized_stages.h"
#include "layers/rows.h"
#include "layers/walk.h"

// Element-wise arithmetic from levels to levels, for the stages that no product or pool could take on.
namespace sennet::runtime {
namespace {

/// The tensors of the walk. The last stands for all lists of the second stage, and counts their columns.
enum RequantizedTensor : uint8_t { kOwnLevels, kOtherLevels, kResultLevels, kListColumns, kRequantizedTensors };

struct RequantizeBlocks {
  Walk walk;
  Stages stages;

  void point(kernels::LevelSource& source, const uint8_t* levels, const Walk::Block& block, int tensor) const {
    source.data = levels ? levels + block.offsets[tensor] : nullptr;
    source.row_stride = walk.row_stride(tensor);
    source.splat = walk.column_stride(tensor) == 0 && block.columns > 1;
  }

  void operator()(const Tile& tile, int64_t index) const {
    walk.for_each_block(index, [&](const Walk::Block& block) {
      kernels::Requantize call = stages.call(tile, block.offsets[kListColumns]);
      call.rows = block.rows;
      call.columns = block.columns;
      call.levels.zero = zero_point_in(tile, QuantizedInput::kZero);
      point(call.levels, tile.in<uint8_t>(QuantizedInput::kValues), block, kOwnLevels);
      point(call.combine.other, tile.in<uint8_t>(QuantizedInput::kOther), block, kOtherLevels);
      call.out = tile.out<uint8_t>() + block.offsets[kResultLevels];
      call.out_stride = walk.row_stride(kResultLevels);
      tile.kernels->requantize(call);
    });
  }
};

void infer_requantize(Infer& infer) {
  Dims shape = infer.in(QuantizedInput::kValues);
  if (infer.layer.has_input(QuantizedInput::kOther)) shape = infer.broadcast(shape, infer.in(QuantizedInput::kOther));
  infer_stages(infer, shape.rank() > 0 ? shape.back() : Dim(1));
  infer.set(0, shape);
}

void prepare_requantize(Prepare& prepare) {
  const Shape& shape = prepare.out();
  int64_t list_length = 1;
  for (const int list :
       {QuantizedInput::kSecondScales, QuantizedInput::kNegativeScales, QuantizedInput::kSecondOffsets}) {
    if (prepare.layer.has_input(list)) list_length = std::max(list_length, prepare.in(list).count());
  }
  const bool has_other = prepare.layer.has_input(QuantizedInput::kOther);
  const Shape strides[kRequantizedTensors] = {
      broadcast_strides(prepare.input(QuantizedInput::kValues), shape),
      broadcast_strides(has_other ? prepare.input(QuantizedInput::kOther) : Operand{}, shape),
      broadcast_strides(prepare.output(), shape),
      broadcast_strides(list_length > 1 ? Operand{.shape = {list_length}} : Operand{}, shape),
  };
  const Walk walk(prepare, shape, strides, kStagesWork);
  prepare.phase(walk.tiles(), walk.work(), RequantizeBlocks{.walk = walk, .stages = Stages(prepare)});
}

}  // namespace

const LayerDef kRequantizeLayer = {
    .inputs = kStageInputs,
    .outputs = {kTypeInParameter},
    .traits = kReadsPitched | kWritesPitched,
    .check = [](const Layer& layer) { return check_stages(layer, /*has_sums=*/false); },
    .infer = infer_requantize,
    .prepare = prepare_requantize,
    .needs = [](Needs& needs) { needs.add(Kernel::requantize); },
    .rows = rows_of_broadcast,
};

}  // namespace sennet::runtime
