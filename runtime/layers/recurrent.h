#pragma once

#include "layers/product.h"

// What recurrent.cpp, which sets up a Recurrent layer, hands to recurrent_cells.cpp, which computes its time steps.
namespace sennet::runtime {

/// The body of the phase that walks through time. A tile holds all gates of some rows of the batch and some hidden
/// units. It reads the whole state of its rows, so the state alternates between two buffers.
///
/// A time step takes a turn for each part of the depth, or two in a GRU whose reset gate comes before its product. Each
/// turn needs the one before from all tiles of the same rows. So it is a round, unless a tile holds whole rows.
struct Recurrence {
  RecurrentParams params;
  PackedWeights weights;
  int64_t steps;
  int64_t batch;
  int64_t hidden;
  int gates;
  /// A bit for each RecurrentInput that is given.
  uint32_t given_inputs = 0;

  /// Whether kernels::Cell does all but the products.
  bool is_fused = false;

  Split rows = {};
  Split columns = {};
  Split depth = {};
  /// Its tiles are the rounds.
  Split turns = {};

  // In the layer's scratch, each [batch, hidden]. A step reads the state at its own parity, and writes the other.
  size_t hidden_state[2] = {};
  size_t cell_state[2] = {};
  /// What a GRU keeps between the two halves of a step: its update gate, and the state times the reset gate.
  size_t update_gate = 0;
  size_t reset_state = 0;
  /// [rows, gates, gate_step]: of a tile in the thread's scratch, or where the depth is cut, of all in the layer's.
  size_t gate_space = 0;
  /// Whole panels of columns.
  int64_t gate_step = 0;

  bool has(int input) const { return given_inputs >> input & 1; }
  bool has_two_halves() const { return params.cell == RecurrentParams::gru; }

  void operator()(const Tile& tile, int64_t index) const;
};

static_assert(PackedWeights::kInput == RecurrentInput::kWeights);

}  // namespace sennet::runtime
