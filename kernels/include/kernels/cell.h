#pragma once

#include <cstdint>

namespace sennet::kernels {

/// All that follows the products in one time step of a recurrent cell with the usual activations. It has the bits of
/// the separate operations of `map`. Gates are in ONNX's order, and each is its sum plus its share.
struct Cell {
  enum Kind : uint8_t {
    lstm,           ///< `old` is the cell state, and `carried` gets the new one.
    gru,            ///< `old` is the hidden state. The reset gate multiplies the candidate's sum.
    gru_gates,      ///< `carried` gets the update gate, and `hidden` the reset gate times `old`. Writes no `out`.
    gru_candidate,  ///< `carried` holds the update gate.
  };
  /// Gate g of row r starts at data + r row_step + g gate_step.
  struct Gates {
    const float* data;
    int64_t row_step, gate_step;
  };

  Kind kind;
  int64_t rows, columns;
  /// The state's products, which are read in whole panels of columns.
  Gates sums;
  /// The input's.
  Gates shares;
  /// Of the rows of the following. The new hidden state goes to both `hidden` and `out`.
  int64_t stride;
  const float* old;
  float* carried;
  float* hidden;
  float* out;
};

}  // namespace sennet::kernels
