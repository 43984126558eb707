#include "layers/recurrent.h"

// One time step of each kind of cell, by ONNX's formulas. A tile multiplies the old state into one block for each gate,
// and the rest is element-wise on those blocks. A block that has served is reused for what follows from it.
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

/// One tile in one round.
struct CellBlock {
  using Rows = Mapper::Rows;

  const Recurrence& layer;
  const Tile& tile;
  /// Over the tile's rows and columns.
  Mapper map;
  /// The steps that came before, and the place in the sequence, which differ in a reversed layer.
  int64_t step;
  int64_t time;
  int64_t row;
  int64_t column;

  size_t old_buffer(const size_t (&buffers)[2]) const { return buffers[step & 1]; }
  size_t new_buffer(const size_t (&buffers)[2]) const { return buffers[~step & 1]; }
  Rows state(size_t buffer) const { return {tile.scratch(buffer) + row * layer.hidden + column, layer.hidden}; }
  Rows old_hidden() const { return state(old_buffer(layer.hidden_state)); }
  Rows new_hidden() const { return state(new_buffer(layer.hidden_state)); }
  Rows old_cell() const { return state(old_buffer(layer.cell_state)); }
  Rows new_cell() const { return state(new_buffer(layer.cell_state)); }
  Rows gate(int index) const { return {tile.local(layer.gate_space) + index * map.rows * map.columns, map.columns}; }

  kernels::Source input_share(int index) const {
    const int64_t start = ((time * layer.batch + row) * layer.gates + index) * layer.hidden + column;
    return {tile.in(RecurrentInput::kGates) + start, layer.gates * layer.hidden};
  }

  /// Sets a gate to the state in `buffer` times the gate's weights, plus `bias` and `addend`, which may be null.
  void multiply(int index, size_t buffer, const float* bias, kernels::Source addend) const {
    tile.kernels->gemm({
        .rows = map.rows,
        .columns = map.columns,
        .depth = layer.hidden,
        .a = tile.scratch(buffer) + row * layer.hidden,
        .row_step = layer.hidden,
        .weights = layer.weights.at(tile, (index * round_up(layer.hidden, kPanel) + column) * layer.hidden),
        .panel_stride = layer.hidden * kPanel,
        .bias = bias,
        .finish = {.residual = addend.data, .residual_stride = addend.row_stride},
        .out = gate(index).data,
        .out_stride = map.columns,
        .weight_type = layer.weights.type,
    });
  }

  /// Sets each of the first `count` gates to the old state's share plus the input's.
  void sum_gates(int count) const {
    for (int index = 0; index < count; ++index) {
      multiply(index, old_buffer(layer.hidden_state), nullptr, input_share(index));
    }
  }

  void activate(const Mapper& over, Activated what, Rows out, kernels::Source in) const {
    const Activation& activation = layer.params.activations[static_cast<int>(what)];
    over.unary(out, static_cast<Op>(activation.op), in, static_cast<float>(activation.alpha),
               static_cast<float>(activation.beta));
  }

  /// Clips and activates `count` adjacent gates, as one long row.
  void open_gates(int first, int count, Activated what) const {
    const Mapper flat = {*tile.kernels, 1, count * map.rows * map.columns};
    const auto clip = static_cast<float>(layer.params.clip);
    if (clip > 0) flat.unary(gate(first), Op::clamp, gate(first), -clip, clip);
    activate(flat, what, gate(first), gate(first));
  }

  void open_with_peephole(int index, Rows cell) const {
    const float* peephole = tile.in(RecurrentInput::kPeepholes) + index * layer.hidden + column;
    map(gate(index), Op::mul_add, cell, {peephole, 0}, gate(index));
    open_gates(index, 1, Activated::gate);
  }

  void rnn() const {
    sum_gates(1);
    open_gates(kRnnGate, 1, Activated::gate);
    map(new_hidden(), Op::copy, gate(kRnnGate));
  }

  void lstm() const {
    const bool has_peepholes = layer.has(RecurrentInput::kPeepholes);
    const Rows input = gate(LstmGate::kInput);
    const Rows forget = gate(LstmGate::kForget);
    const Rows candidate = gate(LstmGate::kCandidate);
    sum_gates(LstmGate::kCount);
    if (has_peepholes) {
      // The output gate must wait, since it looks at the new cell.
      open_with_peephole(LstmGate::kInput, old_cell());
      open_with_peephole(LstmGate::kForget, old_cell());
    } else {
      open_gates(LstmGate::kInput, 3, Activated::gate);
    }
    if (layer.params.couples_input_forget) map.unary(forget, Op::affine, input, -1, 1);

    // cell = forget * old cell + input * candidate
    open_gates(LstmGate::kCandidate, 1, Activated::candidate);
    map(candidate, Op::mul, candidate, input);
    map(new_cell(), Op::mul_add, forget, old_cell(), candidate);

    // hidden = output * activated cell
    if (has_peepholes) open_with_peephole(LstmGate::kOutput, new_cell());
    activate(map, Activated::cell, candidate, new_cell());
    map(new_hidden(), Op::mul, gate(LstmGate::kOutput), candidate);
  }

  void open_update_and_reset() const {
    sum_gates(2);
    open_gates(GruGate::kUpdate, 2, Activated::gate);
  }

  /// hidden = update * (old hidden - candidate) + candidate
  void blend_gru(Rows update) const {
    const Rows candidate = gate(GruGate::kCandidate);
    const Rows difference = gate(GruGate::kReset);
    open_gates(GruGate::kCandidate, 1, Activated::candidate);
    map(difference, Op::sub, old_hidden(), candidate);
    map(new_hidden(), Op::mul_add, update, difference, candidate);
  }

  /// candidate = reset * (old hidden x weights + bias) + the input's share
  void gru_linear_before_reset() const {
    const Rows candidate = gate(GruGate::kCandidate);
    const float* bias = layer.has(RecurrentInput::kBias) ? tile.in(RecurrentInput::kBias) + column : nullptr;
    open_update_and_reset();
    multiply(GruGate::kCandidate, old_buffer(layer.hidden_state), bias, {});
    map(candidate, Op::mul_add, candidate, gate(GruGate::kReset), input_share(GruGate::kCandidate));
    blend_gru(gate(GruGate::kUpdate));
  }

  void gru_first_round() const {
    open_update_and_reset();
    map(state(layer.update_gate), Op::copy, gate(GruGate::kUpdate));
    map(state(layer.reset_state), Op::mul, gate(GruGate::kReset), old_hidden());
  }

  /// candidate = (reset * old hidden) x weights + the input's share
  void gru_second_round() const {
    multiply(GruGate::kCandidate, layer.reset_state, nullptr, input_share(GruGate::kCandidate));
    blend_gru(state(layer.update_gate));
  }

  /// Writes the new state to the output. Rows whose sequence does not reach this time keep their state and give zeros.
  void emit() const {
    const int64_t start = (time * layer.batch + row) * layer.hidden + column;
    const Rows out = {tile.out(RecurrentOutput::kSequence) + start, layer.hidden};
    map(out, Op::copy, new_hidden());
    if (!layer.has(RecurrentInput::kLengths)) return;
    for (int64_t i = 0; i < map.rows; ++i) {
      const int64_t length = tile.in<int64_t>(RecurrentInput::kLengths)[row + i];
      if (!in_range(length, 0, layer.steps)) {
        tile.fail("a sequence length of {} is not within 0 to {}", length, layer.steps);
        return;
      }
      if (time < length) continue;
      const int64_t at = i * layer.hidden;
      std::fill_n(out.data + at, map.columns, 0.0f);
      std::copy_n(old_hidden().data + at, map.columns, new_hidden().data + at);
      std::copy_n(old_cell().data + at, map.columns, new_cell().data + at);
    }
  }
};

}  // namespace

void Recurrence::operator()(const Tile& tile, int64_t index) const {
  // Small cells feel a division.
  const int64_t row_tile = columns.tiles == 1 ? index : index / columns.tiles;
  const int64_t column_tile = index - row_tile * columns.tiles;
  const int64_t step = has_two_rounds() ? tile.round / 2 : tile.round;
  SENNET_ASSERT(step < steps);
  const CellBlock block = {
      .layer = *this,
      .tile = tile,
      .map = {*tile.kernels, rows.length(row_tile), columns.length(column_tile)},
      .step = step,
      .time = params.reverse ? steps - 1 - step : step,
      .row = rows.begin(row_tile),
      .column = columns.begin(column_tile),
  };
  switch (params.cell) {
    case RecurrentParams::rnn: block.rnn(); break;
    case RecurrentParams::lstm: block.lstm(); break;
    case RecurrentParams::gru_linear_before_reset: block.gru_linear_before_reset(); break;
    case RecurrentParams::gru:
      if (tile.round % 2 == 0) {
        block.gru_first_round();
        return;
      }
      block.gru_second_round();
      break;
  }
  block.emit();
}

}  // namespace sennet::runtime
