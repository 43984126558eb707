#pragma once

#include "graph/ops.h"

namespace sennet::importer {

/// For T time steps of B rows, I inputs, H hidden units and G gates. An RNN has one gate, a GRU has update, reset and
/// candidate, and an LSTM has input, output, forget and candidate. All from `biases` on may be absent.
struct RecurrenceInputs {
  Expr steps;              ///< [T, B, I]
  Expr input_weights;      ///< [G H, I]
  Expr recurrent_weights;  ///< [G H, H]
  Expr biases;             ///< [2 G H]: those of the input's product, then those of the state's.
  Expr first_hidden;       ///< [B, H]. Absent means zeros.
  Expr first_cell;         ///< [B, H], for an LSTM.
  Expr lengths;            ///< [B] of int64: the steps that count in each row.
  Expr peepholes;          ///< [3 H], for an LSTM.
};

struct RecurrenceOutputs {
  Expr all_hidden;   ///< [T, B, H]
  Expr last_hidden;  ///< [B, H]
  Expr last_cell;    ///< [B, H] for an LSTM, and else absent.
};

/// One direction of an RNN, GRU or LSTM on float32. An RNN needs one of `params.activations`, a GRU two and an LSTM
/// three.
RecurrenceOutputs build_recurrence(const RecurrenceInputs& inputs, const RecurrentParams& params);

}  // namespace sennet::importer
