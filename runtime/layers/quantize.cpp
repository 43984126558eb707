#include <cmath>

#include "layers/quantized_stages.h"
#include "layers/rows.h"
#include "layers/walk.h"

// The layers between floats and levels: Quantize, DynamicQuantize and Dequantize.
namespace sennet::runtime {
namespace {

/// A division and a narrowing store.
constexpr int64_t kQuantizeWork = kElementWork + 4;

void quantize_range(const Tile& tile, int64_t begin, int64_t end, float scale, int32_t zero) {
  tile.kernels->quantize({.count = end - begin,
                          .x = tile.in(QuantizeInput::kValues) + begin,
                          .scale = scale,
                          .zero = zero,
                          .levels = tile.out<uint8_t>() + begin});
}

void infer_quantize(Infer& infer) {
  infer.scalar(QuantizeInput::kScale);
  infer.scalar(QuantizeInput::kZero);
  infer_same_shape(infer);
}

void prepare_quantize(Prepare& prepare) {
  const auto body = [](const Tile& tile, int64_t begin, int64_t end) {
    quantize_range(tile, begin, end, *tile.in(QuantizeInput::kScale), zero_point_in(tile, QuantizeInput::kZero));
  };
  prepare.ranges(prepare.out().count(), kQuantizeWork, body, kAlignment);
}

void infer_dynamic_quantize(Infer& infer) {
  infer_same_shape(infer);
  infer.set(DynamicQuantizeOutput::kScale, {});
  infer.set(DynamicQuantizeOutput::kZero, {});
}

/// Writes the scale and the zero point that span the ranges of all parts.
void fit_to_ranges(const Tile& tile, std::span<const kernels::Range> parts) {
  kernels::Range all = {0, 0};
  for (const kernels::Range& part : parts) {
    // NaN stays, once it is there.
    if (part.low < all.low || std::isnan(part.low)) all.low = part.low;
    if (part.high > all.high) all.high = part.high;
  }
  // Any scale serves a tensor of zeros, but for 0.
  const float width = all.high - all.low;
  const float scale = width == 0 ? 1 : width / UINT8_MAX;
  const float zero = std::nearbyint(0 - all.low / scale);
  *tile.out(DynamicQuantizeOutput::kScale) = scale;
  *tile.out(DynamicQuantizeOutput::kZero) = zero > 0 ? std::min<float>(zero, UINT8_MAX) : 0;
}

void prepare_dynamic_quantize(Prepare& prepare) {
  const int64_t count = prepare.out().count();
  const auto find_range = [](const Tile& tile, int64_t begin, int64_t end, kernels::Range* range) {
    tile.kernels->find_range({.count = end - begin, .x = tile.in(QuantizeInput::kValues) + begin, .out = range});
  };
  const auto write_levels = [](const Tile& tile, int64_t begin, int64_t end) {
    const auto zero = static_cast<int32_t>(*tile.out(DynamicQuantizeOutput::kZero));
    quantize_range(tile, begin, end, *tile.out(DynamicQuantizeOutput::kScale), zero);
  };

  // A small tensor would feel the three phases.
  if (count * kQuantizeWork <= TileWork::kLeast) {
    prepare.phase(1, (count + 1) * kQuantizeWork, [=](const Tile& tile, int64_t) {
      kernels::Range range;
      find_range(tile, 0, count, &range);
      fit_to_ranges(tile, {&range, 1});
      write_levels(tile, 0, count);
    });
    return;
  }
  const Split parts = Split::by_work(count, kElementWork, kAlignment);
  const size_t ranges = prepare.scratch<kernels::Range>(parts.tiles);
  prepare.phase(parts.tiles, parts.size * kElementWork, [=](const Tile& tile, int64_t part) {
    find_range(tile, parts.begin(part), parts.end(part), tile.scratch<kernels::Range>(ranges) + part);
  });
  prepare.phase(1, parts.tiles * kScalarWork, [=](const Tile& tile, int64_t) {
    fit_to_ranges(tile, {tile.scratch<kernels::Range>(ranges), static_cast<size_t>(parts.tiles)});
  });
  prepare.ranges(count, kQuantizeWork, write_levels, kAlignment);
}

void infer_dequantize(Infer& infer) {
  const DataType type = infer.type(QuantizeInput::kValues);
  infer.require(type == DataType::uint8 || type == DataType::int8, "found levels of type {}, expected 8 bits", type);
  infer_broadcast(infer);
}

struct DequantizeBlocks {
  Walk walk;
  bool is_signed;

  void run_row(const Tile& tile, const Walk::Block& block, int64_t row) const {
    constexpr int kResult = QuantizeInput::kZero + 1;  // In the walk, the output follows the inputs.
    const auto start = [&](int tensor) { return block.offsets[tensor] + row * walk.row_stride(tensor); };
    const uint8_t* levels = tile.in<uint8_t>(QuantizeInput::kValues) + start(QuantizeInput::kValues);
    const float* scales = tile.in(QuantizeInput::kScale) + start(QuantizeInput::kScale);
    const float* zeros = tile.in(QuantizeInput::kZero) + start(QuantizeInput::kZero);
    float* out = tile.out() + start(kResult);

    const int64_t level_step = walk.column_stride(QuantizeInput::kValues);
    const int64_t scale_step = walk.column_stride(QuantizeInput::kScale);
    const int64_t zero_step = walk.column_stride(QuantizeInput::kZero);
    if (level_step == 1 && scale_step == 0 && zero_step == 0) {
      tile.kernels->dequantize({.count = block.columns,
                                .levels = levels,
                                .is_signed = is_signed,
                                .scale = *scales,
                                .zero = *zeros,
                                .out = out});
      return;
    }
    for (int64_t i = 0; i < block.columns; ++i) {
      const uint8_t bits = levels[i * level_step];
      const auto level = static_cast<float>(is_signed ? static_cast<int8_t>(bits) : bits);
      out[i] = (level - zeros[i * zero_step]) * scales[i * scale_step];
    }
  }

  void operator()(const Tile& tile, int64_t index) const {
    walk.for_each_block(index, [&](const Walk::Block& block) {
      for (int64_t row = 0; row < block.rows; ++row) run_row(tile, block, row);
    });
  }
};

void prepare_dequantize(Prepare& prepare) {
  const bool is_per_tensor =
      prepare.in(QuantizeInput::kScale).count() == 1 && prepare.in(QuantizeInput::kZero).count() == 1;
  const Walk walk = broadcast_walk(prepare, is_per_tensor ? kElementWork : kScalarWork);
  const bool is_signed = prepare.input(QuantizeInput::kValues).type == DataType::int8;
  prepare.phase(walk.tiles(), walk.work(), DequantizeBlocks{.walk = walk, .is_signed = is_signed});
}

}  // namespace

const LayerDef kQuantizeLayer = {
    .inputs = {kFloat, kFloat, kFloat},
    .outputs = {kUint8},
    .infer = infer_quantize,
    .prepare = prepare_quantize,
    .needs = [](Needs& needs) { needs.add(Kernel::quantize); },
    .rows = rows_of_broadcast,
};

const LayerDef kDynamicQuantizeLayer = {
    .inputs = {kFloat},
    .outputs = {kUint8, kFloat, kFloat},
    .infer = infer_dynamic_quantize,
    .prepare = prepare_dynamic_quantize,
    .needs =
        [](Needs& needs) {
          needs.add(Kernel::find_range);
          needs.add(Kernel::quantize);
        },
};

const LayerDef kDequantizeLayer = {
    .inputs = {kIntegerOrBool, kFloat, kFloat},
    .outputs = {kFloat},
    .traits = kReadsPitched | kWritesPitched,
    .infer = infer_dequantize,
    .prepare = prepare_dequantize,
    .needs = [](Needs& needs) { needs.add(Kernel::dequantize); },
    .rows = rows_of_broadcast,
};

}  // namespace sennet::runtime
