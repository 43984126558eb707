#pragma once

#include "layers/product.h"

// The middle of a Winograd convolution: one matrix product at each position, with a row for each square. Weights that
// are stored as plain taps, which may be narrow, are transformed on the way, in pieces that stay in the cache.
namespace sennet::runtime {

/// Tiles hold a multiple of this many output channels: two panels.
inline constexpr int64_t kWinogradColumnStep = 2 * kernels::kPanel;

/// Floats in the thread's scratch, as [square][position][stride].
struct SquareFloats {
  size_t offset = 0;
  int64_t stride = 0;
};

class WinogradProducts {
 public:
  WinogradProducts(const Prepare& prepare, const ConvParams& params, int64_t inputs);

  /// Whether each block of squares pays for transforming the weights.
  bool transforms_for_each_block() const { return source_ == Source::pieces; }
  /// Asks for the scratch of the transformed weights.
  void take_scratch(Prepare& prepare);

  /// Call it before a tile asks Tile::still_holds.
  void begin_tile(const Tile& tile) const;
  /// For `width` output channels from `column` on.
  void multiply(const Tile& tile, SquareFloats in, SquareFloats out, int64_t squares, int64_t column,
                int64_t width) const;

 private:
  /// Where the products find transformed weights.
  enum class Source : uint8_t {
    asset,
    whole,   ///< A thread transforms them all before its first tile.
    pieces,  ///< A tile transforms kWinogradColumnStep columns and some of the depth at a time.
  };

  /// Some columns and some of the depth of the weights.
  struct Piece {
    int64_t column;
    int64_t width;
    int64_t first_input;
    int64_t inputs;
  };

  int positions() const { return shape_.side * shape_.side; }
  /// In weights, of the first tap.
  int64_t place_of_taps(int64_t column, int64_t input) const;
  /// Writes [position][panel][input][kPanel].
  void transform(const Tile& tile, const Piece& piece) const;
  void multiply_in_pieces(const Tile& tile, SquareFloats in, SquareFloats out, int64_t squares, int64_t column,
                          int64_t width) const;
  /// The product at position 0, without weights.
  kernels::Gemm first_product(const Tile& tile, SquareFloats in, SquareFloats out, int64_t squares,
                              int64_t width) const;

  WinogradShape shape_;
  PackedWeights weights_;
  int64_t outputs_;
  /// The input channels, by piece.
  Split depth_;
  Source source_ = Source::asset;
  /// In the thread's scratch.
  size_t transformed_ = 0;
  int64_t position_stride_ = 0;
};

}  // namespace sennet::runtime
