#include "layers/recurrent.h"

#include "core/tuning.h"

// The Recurrent layer: an RNN, GRU or LSTM in one direction. The input's share of the gates does not depend on the
// state, so it comes ready for all time steps, and only the state's share is left. There are three phases: one loads
// the first state, one walks through the time steps, and one stores the last state.
namespace sennet::runtime {
namespace {

using kernels::kPanel;

/// The work on one element of a gate beside its product: the activation, and its part in the new state.
constexpr int64_t kGateWork = 64;
/// The same in kernels::Cell.
constexpr int64_t kFusedGateWork = 32;

int gate_count(RecurrentParams::Cell cell) {
  switch (cell) {
    case RecurrentParams::rnn: return 1;
    case RecurrentParams::lstm: return 4;
    default: return 3;
  }
}

bool check_activation(const Activation& activation) {
  return in_range(activation.op, 0, UINT8_MAX) && arity(static_cast<Op>(activation.op)) == 1;
}

bool check_recurrent(const Layer& layer) {
  const auto params = layer.as<RecurrentParams>();
  return up_to(params.cell, RecurrentParams::lstm) &&
         std::all_of(std::begin(params.activations), std::end(params.activations), check_activation);
}

void infer_recurrent(Infer& infer) {
  const int gates = gate_count(infer.layer.as<RecurrentParams>().cell);
  const Dims shares = infer.in(RecurrentInput::kGates, 3, 3);
  const Dims packed = infer.in(RecurrentInput::kWeights, 4, 4);
  const Dim steps = shares[0];
  const Dim batch = shares[1];
  const Dim hidden = packed[2];
  infer.same(shares[2], hidden * gates, "the gates' width");
  infer.same(packed, {gates, divide_up(hidden, kPanel), hidden, kPanel}, "the recurrent weights");

  const auto expect = [&](int input, const Dims& shape, const char* what) {
    if (infer.layer.has_input(input)) infer.same(infer.in(input), shape, what);
  };
  expect(RecurrentInput::kBias, {hidden}, "the recurrent bias");
  expect(RecurrentInput::kFirstHidden, {batch, hidden}, "the initial hidden state");
  expect(RecurrentInput::kFirstCell, {batch, hidden}, "the initial cell state");
  expect(RecurrentInput::kLengths, {batch}, "the sequence lengths");
  expect(RecurrentInput::kPeepholes, {hidden * 3}, "the peepholes");

  infer.set(RecurrentOutput::kSequence, {steps, batch, hidden});
  infer.set(RecurrentOutput::kLastHidden, {batch, hidden});
  infer.set(RecurrentOutput::kLastCell, {batch, hidden});
}

/// A state in the layer's scratch, and the input or output that it is copied from or to.
struct StateLink {
  size_t buffer;
  int tensor;
  bool is_given;

  /// A state that is not given starts as zeros.
  void load(const Tile& tile, int64_t begin, int64_t end) const {
    const size_t bytes = (end - begin) * sizeof(float);
    if (is_given) {
      std::memcpy(tile.scratch(buffer) + begin, tile.in(tensor) + begin, bytes);
    } else {
      std::memset(tile.scratch(buffer) + begin, 0, bytes);
    }
  }
  void store(const Tile& tile, int64_t begin, int64_t end) const {
    if (is_given) std::memcpy(tile.out(tensor) + begin, tile.scratch(buffer) + begin, (end - begin) * sizeof(float));
  }
};

void load_first_state(Prepare& prepare, const Recurrence& recurrence) {
  const auto link = [&](size_t buffer, int input) { return StateLink{buffer, input, recurrence.has(input)}; };
  const StateLink hidden = link(recurrence.hidden_state[0], RecurrentInput::kFirstHidden);
  const StateLink cell = link(recurrence.cell_state[0], RecurrentInput::kFirstCell);
  prepare.ranges(recurrence.batch * recurrence.hidden, 2 * kElementWork,
                 [hidden, cell](const Tile& tile, int64_t begin, int64_t end) {
                   hidden.load(tile, begin, end);
                   cell.load(tile, begin, end);
                 });
}

void store_last_state(Prepare& prepare, const Recurrence& recurrence) {
  const auto link = [&](size_t buffer, int output) {
    return StateLink{buffer, output, prepare.layer.has_output(output)};
  };
  const StateLink hidden = link(recurrence.hidden_state[recurrence.steps & 1], RecurrentOutput::kLastHidden);
  const StateLink cell = link(recurrence.cell_state[recurrence.steps & 1], RecurrentOutput::kLastCell);
  prepare.ranges(recurrence.batch * recurrence.hidden, 2 * kElementWork,
                 [hidden, cell](const Tile& tile, int64_t begin, int64_t end) {
                   hidden.store(tile, begin, end);
                   cell.store(tile, begin, end);
                 });
}

/// Whether the cell is one that kernels::Cell computes.
bool has_usual_gates(const Layer& layer) {
  const auto params = layer.as<RecurrentParams>();
  const auto is = [&](int index, Op op) { return params.activations[index].op == static_cast<int64_t>(op); };
  if (params.cell == RecurrentParams::rnn || static_cast<float>(params.clip) > 0) return false;
  if (!is(0, Op::sigmoid) || !is(1, Op::tanh)) return false;
  return params.cell != RecurrentParams::lstm ||
         (is(2, Op::tanh) && !params.couples_input_forget && !layer.has_input(RecurrentInput::kPeepholes));
}

/// Sets the splits, and returns the work of a tile. Every round ends in a wait for all threads, so tiles are as large
/// as a frame's budget allows.
int64_t cut_recurrence(Recurrence& recurrence) {
  const int64_t gate_work = recurrence.is_fused ? kFusedGateWork : kGateWork;
  const int64_t most_rows = std::clamp(recurrence.batch, tuning::kRowsToHideWeights, tuning::kRowsPerWeightFetch);
  const int64_t narrowest_tile = most_rows * recurrence.gates * kProductColumnStep;
  recurrence.depth = Split::at_most(recurrence.hidden, 2 * TileWork::kMost / narrowest_tile - gate_work, kPanel);
  recurrence.rows = Split::at_most(recurrence.batch, tuning::kRowsPerWeightFetch, kProductRowStep);

  const int64_t paid_rows = std::max(recurrence.rows.size, tuning::kRowsToHideWeights);
  const int64_t column_work = paid_rows * recurrence.gates * (recurrence.depth.size + gate_work);
  recurrence.columns = Split::at_most(recurrence.hidden, TileWork::kMost / column_work, kProductColumnStep);
  const int64_t turn_work = column_work * round_up(recurrence.columns.size, kPanel);
  const int64_t turns = capped_product({recurrence.steps, recurrence.has_two_halves() ? 2 : 1, recurrence.depth.tiles});
  recurrence.turns = Split::at_most(turns, recurrence.columns.tiles == 1 ? TileWork::kMost / turn_work : 1);
  return turn_work * recurrence.turns.size;
}

void reserve_recurrent_scratch(Prepare& prepare, Recurrence& recurrence) {
  const int64_t state_size = recurrence.batch * recurrence.hidden;
  for (size_t& buffer : recurrence.hidden_state) buffer = prepare.scratch(state_size);
  for (size_t& buffer : recurrence.cell_state) buffer = prepare.scratch(state_size);
  recurrence.update_gate = prepare.scratch(state_size);
  recurrence.reset_state = prepare.scratch(state_size);
  // Unlike a tile's size, this never shrinks as the batch grows, so reserving for the largest batch covers the others.
  const int64_t most_rows = std::min(recurrence.batch, tuning::kRowsPerWeightFetch);
  SENNET_ASSERT(recurrence.rows.size <= most_rows);
  const int64_t padded = round_up(recurrence.hidden, kPanel);
  recurrence.gate_space = prepare.local(most_rows * recurrence.gates * padded);
  recurrence.gate_step = round_up(recurrence.columns.size, kPanel);
  if (recurrence.depth.tiles == 1) return;
  recurrence.gate_space = prepare.scratch(capped_product({recurrence.batch, recurrence.gates, padded}));
  recurrence.gate_step = padded;
}

void prepare_recurrent(Prepare& prepare) {
  const auto params = prepare.layer.as<RecurrentParams>();
  const Shape& sequence = prepare.out(RecurrentOutput::kSequence);
  Recurrence recurrence = {
      .params = params,
      .weights = PackedWeights(prepare),
      .steps = sequence[0],
      .batch = sequence[1],
      .hidden = sequence[2],
      .gates = gate_count(params.cell),
      .is_fused = has_usual_gates(prepare.layer),
  };
  for (int input = 0; input < std::ssize(prepare.layer.inputs); ++input) {
    if (prepare.layer.has_input(input)) recurrence.given_inputs |= 1u << input;
  }
  prepare.multiply_adds = capped_product({sequence.count(), recurrence.gates, recurrence.hidden});
  const int64_t work = cut_recurrence(recurrence);
  reserve_recurrent_scratch(prepare, recurrence);

  load_first_state(prepare, recurrence);
  prepare.phase(recurrence.rows.tiles * recurrence.columns.tiles, work, recurrence, recurrence.turns.tiles);
  store_last_state(prepare, recurrence);
}

void needs_of_recurrent(Needs& needs) {
  needs.add_gemm();
  if (has_usual_gates(needs.layer)) needs.add(Kernel::cell);
  needs.add({Op::clamp, Op::mul_add, Op::affine, Op::mul, Op::sub});
  const auto params = needs.layer.as<RecurrentParams>();
  for (const Activation& activation : params.activations) needs.add({static_cast<Op>(activation.op)});
}

}  // namespace

const LayerDef kRecurrentLayer = {
    .inputs = {kFloat, kPackedWeights, if_given(kFloat), if_given(kFloat), if_given(kFloat), if_given(kInt64),
               if_given(kFloat)},
    .outputs = {kFloat, kFloat, if_given(kFloat)},
    .check = check_recurrent,
    .infer = infer_recurrent,
    .prepare = prepare_recurrent,
    .needs = needs_of_recurrent,
};

}  // namespace sennet::runtime
