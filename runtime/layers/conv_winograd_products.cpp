#include "layers/conv_winograd_products.h"

#include "core/tuning.h"
#include "layers/conv.h"

namespace sennet::runtime {

using kernels::kPanel;

WinogradProducts::WinogradProducts(const Prepare& prepare, const ConvParams& params, int64_t inputs)
    : shape_(winograd_shape(params.layout)),
      weights_(prepare),
      outputs_(prepare.in(ProductInput::kBias)[0]),
      depth_(Split::at_most(inputs, inputs)) {
  if (!params.transforms_in_run) return;
  int64_t columns = round_up(outputs_, kPanel);
  source_ = Source::whole;
  if (capped_product({positions(), inputs, columns}) > tuning::kWholeWinogradWeights) {
    source_ = Source::pieces;
    columns = kWinogradColumnStep;
    depth_ = Split::at_most(inputs, tuning::kWinogradPieceWeights / (positions() * columns), kPanel);
  }
  position_stride_ = spread_stride(columns * depth_.size);
}

void WinogradProducts::take_scratch(Prepare& prepare) { transformed_ = prepare.local(positions() * position_stride_); }

int64_t WinogradProducts::place_of_taps(int64_t column, int64_t input) const {
  return column * shape_.taps * shape_.taps * depth_.count + input * kPanel;
}

void WinogradProducts::transform(const Tile& tile, const Piece& piece) const {
  for (int64_t column = 0; column < piece.width; column += kPanel) {
    tile.kernels->winograd_weights({
        .m = shape_.m,
        .side = shape_.side,
        .count = piece.inputs,
        .taps = weights_.at(tile, place_of_taps(piece.column + column, piece.first_input)),
        .type = weights_.type,
        .tap_stride = depth_.count * kPanel,
        .stride = kPanel,
        .positions = tile.local(transformed_) + column * piece.inputs,
        .position_stride = position_stride_,
    });
  }
}

void WinogradProducts::begin_tile(const Tile& tile) const {
  // The thread's scratch is from this phase once a tile has asked still_holds.
  if (source_ != Source::whole || tile.header->phase_serial == tile.phase_serial) return;
  transform(tile, {.column = 0, .width = outputs_, .first_input = 0, .inputs = depth_.count});
}

kernels::Gemm WinogradProducts::first_product(const Tile& tile, SquareFloats in, SquareFloats out, int64_t squares,
                                              int64_t width) const {
  return {
      .rows = squares,
      // Panels and scratch both have room for whole vectors, which are quicker to store.
      .columns = round_up(width, kCountedVectorFloats),
      .depth = depth_.count,
      .a = tile.local(in.offset),
      .row_step = positions() * in.stride,
      .out = tile.local(out.offset),
      .out_stride = positions() * out.stride,
  };
}

void WinogradProducts::multiply(const Tile& tile, SquareFloats in, SquareFloats out, int64_t squares, int64_t column,
                                int64_t width) const {
  if (source_ == Source::pieces) {
    multiply_in_pieces(tile, in, out, squares, column, width);
    return;
  }
  const bool is_stored = source_ == Source::asset;
  const float* all = is_stored ? tile.in(ProductInput::kWeights) : tile.local(transformed_);
  const int64_t position_stride = is_stored ? depth_.count * kPanel : position_stride_;
  kernels::Gemm product = first_product(tile, in, out, squares, width);
  product.panel_stride = (is_stored ? positions() : 1) * depth_.count * kPanel;

  const int64_t next_column = column + width < outputs_ ? column + width : 0;
  const float* next_tile = all + next_column / kPanel * product.panel_stride;
  const float* first = all + column / kPanel * product.panel_stride;
  for (int position = 0; position < positions(); ++position) {
    product.weights = first + position * position_stride;
    product.upcoming = position + 1 < positions() ? first + (position + 1) * position_stride : next_tile;
    tile.kernels->gemm(product);
    product.a += in.stride;
    product.out += out.stride;
  }
}

void WinogradProducts::multiply_in_pieces(const Tile& tile, SquareFloats in, SquareFloats out, int64_t squares,
                                          int64_t column, int64_t width) const {
  const int64_t taps = int64_t{shape_.taps} * shape_.taps;
  for (int64_t done = 0; done < width; done += kWinogradColumnStep) {
    for (int64_t index = 0; index < depth_.tiles; ++index) {
      const Piece piece = {.column = column + done,
                           .width = std::min(width - done, kWinogradColumnStep),
                           .first_input = depth_.begin(index),
                           .inputs = depth_.length(index)};
      transform(tile, piece);
      kernels::Gemm product = first_product(tile, in, out, squares, piece.width);
      product.depth = piece.inputs;
      product.a += piece.first_input;
      product.out += done;
      product.panel_stride = piece.inputs * kPanel;
      product.resumes = index > 0;

      // Each of the first products fetches one tap of one panel of the next piece.
      const bool is_last = index + 1 == depth_.tiles;
      const int64_t next_column = is_last ? piece.column + kWinogradColumnStep : piece.column;
      const int64_t next_input = is_last ? 0 : piece.first_input + piece.inputs;
      const int64_t next_taps =
          divide_up(std::clamp<int64_t>(outputs_ - next_column, 0, kWinogradColumnStep), kPanel) * taps;
      for (int position = 0; position < positions(); ++position) {
        const int64_t ahead = place_of_taps(next_column, next_input) + position * depth_.count * kPanel;
        product.upcoming = position < next_taps ? weights_.at(tile, ahead) : nullptr;
        product.weights = tile.local(transformed_) + position * position_stride_;
        tile.kernels->gemm(product);
        product.a += in.stride;
        product.out += out.stride;
      }
    }
  }
}

}  // namespace sennet::runtime
