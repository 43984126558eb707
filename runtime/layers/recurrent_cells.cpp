#include "kernels/cell.h"
#include "layers/recurrent.h"

// One time step of each kind of cell, by ONNX's formulas. A tile multiplies the old state into one block for each gate,
// and the rest is element-wise on those blocks: one kernel for the usual cells, and an operation at a time for others,
// where a block that has served is reused for what follows from it.
namespace sennet::runtime {
namespace {

using kernels::kPanel;

// Gates are in ONNX's order. So are an LSTM's peepholes, which are those of its first three gates.
struct LstmGate {
  enum : uint8_t { kInput, kOutput, kForget, kCandidate, kCount };
};
struct GruGate {
  enum : uint8_t { kUpdate, kReset, kCandidate };
};
constexpr int kRnnGate = 0;

/// Which of RecurrentParams::activations.
enum class Activated : uint8_t { gate, candidate, cell };

/// One tile in one turn.
struct CellBlock {
  using Rows = Mapper::Rows;

  const Recurrence& layer;
  const Tile& tile;
  /// Over the tile's rows and columns.
  Mapper map;
  int64_t row;
  int64_t column;
  float* gates;
  /// The steps that came before.
  int64_t step;
  bool is_second_half;
  /// Which part of the depth.
  int64_t part;

  /// The place in the sequence.
  int64_t time() const { return layer.params.reverse ? layer.steps - 1 - step : step; }
  size_t old_buffer(const size_t (&buffers)[2]) const { return buffers[step & 1]; }
  size_t new_buffer(const size_t (&buffers)[2]) const { return buffers[~step & 1]; }
  Rows state(size_t buffer) const { return {tile.scratch(buffer) + row * layer.hidden + column, layer.hidden}; }
  Rows old_hidden() const { return state(old_buffer(layer.hidden_state)); }
  Rows new_hidden() const { return state(new_buffer(layer.hidden_state)); }
  Rows old_cell() const { return state(old_buffer(layer.cell_state)); }
  Rows new_cell() const { return state(new_buffer(layer.cell_state)); }
  Rows gate(int index) const { return {gates + index * layer.gate_step, layer.gates * layer.gate_step}; }
  Rows out() const {
    return {tile.out(RecurrentOutput::kSequence) + (time() * layer.batch + row) * layer.hidden + column, layer.hidden};
  }
  kernels::Source input_share(int index) const {
    const int64_t start = ((time() * layer.batch + row) * layer.gates + index) * layer.hidden + column;
    return {tile.in(RecurrentInput::kGates) + start, layer.gates * layer.hidden};
  }

  /// Adds this part of the state in `buffer` times their weights to `count` gates. `bias` is for one, and may be null.
  void multiply(int first, int count, size_t buffer, const float* bias = nullptr) const {
    const int64_t first_step = layer.depth.begin(part);
    const int64_t padded = round_up(layer.hidden, kPanel);
    // In whole rows, the panels of one gate follow those of the gate before.
    const int at_once = layer.columns.tiles == 1 ? count : 1;
    for (int index = first; index < first + count; index += at_once) {
      const int64_t start = (index * padded + column) * layer.hidden + first_step * kPanel;
      const bool has_next = index + at_once < layer.gates;
      tile.kernels->gemm({
          .rows = map.rows,
          .columns = bias ? map.columns : at_once * round_up(map.columns, kPanel),
          .depth = layer.depth.length(part),
          .a = tile.scratch(buffer) + row * layer.hidden + first_step,
          .row_step = layer.hidden,
          .weights = layer.weights.at(tile, start),
          .panel_stride = layer.hidden * kPanel,
          .upcoming = has_next ? layer.weights.at(tile, start + at_once * padded * layer.hidden) : nullptr,
          .bias = bias,
          .resumes = part > 0,
          .out = gate(index).data,
          .out_stride = gate(index).stride,
          .weight_type = layer.weights.type,
      });
    }
  }

  void multiply_gates() const {
    const size_t old = old_buffer(layer.hidden_state);
    if (is_second_half) {
      multiply(GruGate::kCandidate, 1, layer.reset_state);
    } else if (layer.has_two_halves()) {
      multiply(GruGate::kUpdate, 2, old);
    } else if (layer.params.cell == RecurrentParams::gru_linear_before_reset && layer.has(RecurrentInput::kBias)) {
      multiply(GruGate::kUpdate, 2, old);
      multiply(GruGate::kCandidate, 1, old, tile.in(RecurrentInput::kBias) + column);
    } else {
      multiply(0, layer.gates, old);
    }
  }

  void run_fused_cell() const {
    using kernels::Cell;
    const bool is_lstm = layer.params.cell == RecurrentParams::lstm;
    Cell::Kind kind = is_lstm ? Cell::lstm : Cell::gru;
    if (layer.has_two_halves()) kind = is_second_half ? Cell::gru_candidate : Cell::gru_gates;
    tile.kernels->cell({
        .kind = kind,
        .rows = map.rows,
        .columns = map.columns,
        .sums = {gates, gate(0).stride, layer.gate_step},
        .shares = {input_share(0).data, input_share(0).row_stride, layer.hidden},
        .stride = layer.hidden,
        .old = (is_lstm ? old_cell() : old_hidden()).data,
        .carried = (is_lstm ? new_cell() : state(layer.update_gate)).data,
        .hidden = (kind == Cell::gru_gates ? state(layer.reset_state) : new_hidden()).data,
        .out = out().data,
    });
  }

  void add_shares(int first, int count) const {
    const float one = 1;
    for (int index = first; index < first + count; ++index) {
      map(gate(index), Op::mul_add, gate(index), {.data = &one, .splat = true}, input_share(index));
    }
  }

  void activate(Activated what, Rows to, kernels::Source from) const {
    const Activation& activation = layer.params.activations[static_cast<int>(what)];
    map.unary(to, static_cast<Op>(activation.op), from, static_cast<float>(activation.alpha),
              static_cast<float>(activation.beta));
  }

  void open_gate(int index, Activated what = Activated::gate) const {
    const auto clip = static_cast<float>(layer.params.clip);
    if (clip > 0) map.unary(gate(index), Op::clamp, gate(index), -clip, clip);
    activate(what, gate(index), gate(index));
  }

  void open_lstm_gate(int index, Rows cell) const {
    if (layer.has(RecurrentInput::kPeepholes)) {
      const float* peephole = tile.in(RecurrentInput::kPeepholes) + index * layer.hidden + column;
      map(gate(index), Op::mul_add, cell, {peephole, 0}, gate(index));
    }
    open_gate(index);
  }

  void rnn() const {
    add_shares(kRnnGate, 1);
    open_gate(kRnnGate);
    map(new_hidden(), Op::copy, gate(kRnnGate));
  }

  void lstm() const {
    const Rows input = gate(LstmGate::kInput);
    const Rows forget = gate(LstmGate::kForget);
    const Rows candidate = gate(LstmGate::kCandidate);
    add_shares(0, LstmGate::kCount);
    open_lstm_gate(LstmGate::kInput, old_cell());
    open_lstm_gate(LstmGate::kForget, old_cell());
    if (layer.params.couples_input_forget) map.unary(forget, Op::affine, input, -1, 1);

    // cell = forget * old cell + input * candidate
    open_gate(LstmGate::kCandidate, Activated::candidate);
    map(candidate, Op::mul, candidate, input);
    map(new_cell(), Op::mul_add, forget, old_cell(), candidate);

    // hidden = output * activated cell
    open_lstm_gate(LstmGate::kOutput, new_cell());
    activate(Activated::cell, candidate, new_cell());
    map(new_hidden(), Op::mul, gate(LstmGate::kOutput), candidate);
  }

  void gru() const {
    const Rows update = layer.has_two_halves() ? state(layer.update_gate) : gate(GruGate::kUpdate);
    const Rows reset = gate(GruGate::kReset);
    const Rows candidate = gate(GruGate::kCandidate);
    if (!is_second_half) {
      add_shares(GruGate::kUpdate, 2);
      open_gate(GruGate::kUpdate);
      open_gate(GruGate::kReset);
    }
    if (!layer.has_two_halves()) {
      // candidate = reset * (old hidden x weights + bias) + the input's share
      map(candidate, Op::mul_add, candidate, reset, input_share(GruGate::kCandidate));
    } else if (is_second_half) {
      // candidate = (reset * old hidden) x weights + the input's share
      add_shares(GruGate::kCandidate, 1);
    } else {
      map(update, Op::copy, gate(GruGate::kUpdate));
      map(state(layer.reset_state), Op::mul, reset, old_hidden());
      return;
    }

    // hidden = update * (old hidden - candidate) + candidate
    open_gate(GruGate::kCandidate, Activated::candidate);
    map(reset, Op::sub, old_hidden(), candidate);
    map(new_hidden(), Op::mul_add, update, reset, candidate);
  }

  /// Rows whose sequence does not reach this time keep their state and give zeros.
  void keep_ended_rows() const {
    for (int64_t i = 0; i < map.rows; ++i) {
      const int64_t length = tile.in<int64_t>(RecurrentInput::kLengths)[row + i];
      if (!in_range(length, 0, layer.steps)) {
        tile.fail("a sequence length of {} is not within 0 to {}", length, layer.steps);
        return;
      }
      if (time() < length) continue;
      const int64_t at = i * layer.hidden;
      std::fill_n(out().data + at, map.columns, 0.0f);
      std::copy_n(old_hidden().data + at, map.columns, new_hidden().data + at);
      std::copy_n(old_cell().data + at, map.columns, new_cell().data + at);
    }
  }

  /// Takes the turn, and moves on to the next.
  void take_turn() {
    SENNET_ASSERT(step < layer.steps);
    multiply_gates();
    if (++part < layer.depth.tiles) return;
    part = 0;

    if (layer.is_fused) {
      run_fused_cell();
    } else if (layer.params.cell == RecurrentParams::rnn) {
      rnn();
    } else if (layer.params.cell == RecurrentParams::lstm) {
      lstm();
    } else {
      gru();
    }
    is_second_half = layer.has_two_halves() && !is_second_half;
    if (is_second_half) return;

    if (!layer.is_fused) map(out(), Op::copy, new_hidden());
    if (layer.has(RecurrentInput::kLengths)) keep_ended_rows();
    ++step;
  }
};

}  // namespace

void Recurrence::operator()(const Tile& tile, int64_t index) const {
  // Every other round goes backwards, and so starts with the weights that are still in the cache.
  const int64_t place = index % columns.tiles;
  const int64_t column_tile = tile.round % 2 == 0 ? place : columns.tiles - 1 - place;
  const int64_t row_tile = index / columns.tiles;
  const int64_t row = rows.begin(row_tile);
  const int64_t column = columns.begin(column_tile);
  const int64_t halves = turns.begin(tile.round) / depth.tiles;
  CellBlock block = {
      .layer = *this,
      .tile = tile,
      .map = {*tile.kernels, rows.length(row_tile), columns.length(column_tile)},
      .row = row,
      .column = column,
      .gates = depth.tiles == 1 ? tile.local(gate_space) : tile.scratch(gate_space) + row * gates * gate_step + column,
      .step = has_two_halves() ? halves / 2 : halves,
      .is_second_half = has_two_halves() && halves % 2 == 1,
      .part = turns.begin(tile.round) % depth.tiles,
  };
  for (int64_t left = turns.length(tile.round); left > 0; --left) block.take_turn();
}

}  // namespace sennet::runtime
