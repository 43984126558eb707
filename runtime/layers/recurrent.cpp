#include "layers/copy.h"
#include "layers/dense.h"
#include "layers/program.h"

// One round for each time step, or two for a GRU whose reset gate comes before its product. A tile holds all gates of
// some rows and hidden units, and the state alternates between two buffers.
namespace sennet::runtime {
namespace {

using kernels::kPanel;
using Rows = Mapper::Rows;

enum Input : uint8_t { kGates, kWeights, kBias, kFirstHidden, kFirstCell, kLengths, kPeepholes };

int gate_count(RecurrentParams::Cell cell) {
  return cell == RecurrentParams::rnn ? 1 : cell == RecurrentParams::lstm ? 4 : 3;
}

bool check(const Layer& layer) {
  const auto p = layer.as<RecurrentParams>();
  return up_to(p.cell, RecurrentParams::lstm) && std::all_of(p.activations, p.activations + 3, [](const Activation& a) {
           return in_range(a.op, 0, 255) && arity(static_cast<Op>(a.op)) == 1;
         });
}

void infer(Infer& c) {
  const int gates = gate_count(c.layer.as<RecurrentParams>().cell);
  const Dims x = c.in(kGates, 3, 3), packed = c.in(kWeights, 4, 4);
  const Dim batch = x[1], hidden = packed[2];
  c.same(x[2], hidden * gates, "the gates' width");
  c.same(packed, {gates, divide_up(hidden, kPanel), hidden, kPanel}, "the recurrent weights");
  const auto expect = [&](int input, const Dims& shape, const char* what) {
    if (c.layer.has_input(input)) c.same(c.in(input), shape, what);
  };
  expect(kBias, {hidden}, "the recurrent bias");
  expect(kFirstHidden, {batch, hidden}, "the initial hidden state");
  expect(kFirstCell, {batch, hidden}, "the initial cell state");
  expect(kLengths, {batch}, "the sequence lengths");
  expect(kPeepholes, {hidden * 3}, "the peepholes");
  c.set(0, {x[0], batch, hidden});
  c.set(1, {batch, hidden});
  c.set(2, {batch, hidden});
}

struct Recurrence {
  RecurrentParams p;
  PackedWeights weights;
  int64_t steps, batch, hidden;
  int gates;
  uint32_t present;
  Split rows, columns;
  /// Hidden and cell state for even and odd steps, and a GRU's update gate and reset state.
  size_t hidden_state[2], cell_state[2], update, reset;
  size_t gate_space;

  bool has(Input input) const { return present >> input & 1; }

  /// One tile at one time step.
  struct Block {
    const Recurrence& r;
    const Tile& t;
    Mapper map;
    int64_t step, time, row, column;

    Rows state(size_t buffer) const { return {t.scratch(buffer) + row * r.hidden + column, r.hidden}; }
    Rows gate(int index) const { return {t.local(r.gate_space) + index * map.rows * map.columns, map.columns}; }
    Rows old_hidden() const { return state(r.hidden_state[step & 1]); }
    Rows new_hidden() const { return state(r.hidden_state[~step & 1]); }
    const float* input_share(int index) const {
      return t.in(kGates) + ((time * r.batch + row) * r.gates + index) * r.hidden + column;
    }

    void multiply(int index, size_t from, bool adds_input = true) const {
      t.kernels->gemm({
          .rows = map.rows,
          .columns = map.columns,
          .depth = r.hidden,
          .a = t.scratch(from) + row * r.hidden,
          .row_step = r.hidden,
          .weights = r.weights.at(t, (index * round_up(r.hidden, kPanel) + column) * r.hidden),
          .panel_stride = r.hidden * kPanel,
          .bias = !adds_input && r.has(kBias) ? t.in(kBias) + column : nullptr,
          .finish = {adds_input ? input_share(index) : nullptr, r.gates * r.hidden},
          .out = gate(index).data,
          .out_stride = map.columns,
          .weight_type = r.weights.type,
      });
    }
    void activate(const Mapper& over, int which, Rows out, kernels::Source in) const {
      const Activation& a = r.p.activations[which];
      over.unary(out, static_cast<Op>(a.op), in, static_cast<float>(a.alpha), static_cast<float>(a.beta));
    }
    /// Clips and activates `count` adjacent gates.
    void open(int index, int count, int which) const {
      const Mapper flat = {*t.kernels, 1, count * map.rows * map.columns};
      if (const auto clip = static_cast<float>(r.p.clip); clip > 0)
        flat.unary(gate(index), Op::clamp, gate(index), -clip, clip);
      activate(flat, which, gate(index), gate(index));
    }

    void lstm() const {
      enum : uint8_t { input, output, forget, candidate };
      const Rows old_cell = state(r.cell_state[step & 1]), cell = state(r.cell_state[~step & 1]);
      const auto peep = [&](int index, Rows at) {
        map(gate(index), Op::mul_add, at, {t.in(kPeepholes) + index * r.hidden + column}, gate(index));
        open(index, 1, 0);
      };
      for (int i = 0; i < 4; ++i) multiply(i, r.hidden_state[step & 1]);
      r.has(kPeepholes) ? (peep(input, old_cell), peep(forget, old_cell)) : open(input, 3, 0);
      if (r.p.couples_input_forget) map.unary(gate(forget), Op::affine, gate(input), -1, 1);
      open(candidate, 1, 1);
      map(gate(candidate), Op::mul, gate(candidate), gate(input));
      map(cell, Op::mul_add, gate(forget), old_cell, gate(candidate));
      if (r.has(kPeepholes)) peep(output, cell);
      activate(map, 2, gate(candidate), cell);
      map(new_hidden(), Op::mul, gate(output), gate(candidate));
    }

    void gru_gates() const {
      for (int i = 0; i < 2; ++i) multiply(i, r.hidden_state[step & 1]);
      open(0, 2, 0);
    }
    void gru_blend(Rows update_gate) const {
      open(2, 1, 1);
      map(gate(1), Op::sub, old_hidden(), gate(2));
      map(new_hidden(), Op::mul_add, update_gate, gate(1), gate(2));
    }

    /// False after the first half of a step.
    bool compute() const {
      if (r.p.cell == RecurrentParams::lstm) {
        lstm();
      } else if (r.p.cell == RecurrentParams::rnn) {
        multiply(0, r.hidden_state[step & 1]);
        open(0, 1, 0);
        map(new_hidden(), Op::copy, gate(0));
      } else if (r.p.cell == RecurrentParams::gru_linear_before_reset) {
        gru_gates();
        multiply(2, r.hidden_state[step & 1], false);
        map(gate(2), Op::mul_add, gate(2), gate(1), {input_share(2), r.gates * r.hidden});
        gru_blend(gate(0));
      } else if (t.round % 2 == 0) {
        gru_gates();
        map(state(r.update), Op::copy, gate(0));
        map(state(r.reset), Op::mul, gate(1), old_hidden());
        return false;
      } else {
        multiply(2, r.reset);
        gru_blend(state(r.update));
      }
      return true;
    }

    /// Rows whose sequence does not reach this time keep their state and give zeros.
    void emit() const {
      const Rows y = {t.out() + (time * r.batch + row) * r.hidden + column, r.hidden};
      map(y, Op::copy, new_hidden());
      for (int64_t i = 0; r.has(kLengths) && i < map.rows; ++i) {
        const int64_t length = t.in<int64_t>(kLengths)[row + i], at = i * r.hidden;
        if (!in_range(length, 0, r.steps))
          return t.fail("a sequence length of {} is not within 0 to {}", length, r.steps);
        if (time < length) continue;
        std::fill_n(y.data + at, map.columns, 0.0f);
        for (const size_t* pair : {r.hidden_state, r.cell_state}) {
          std::copy_n(state(pair[step & 1]).data + at, map.columns, state(pair[~step & 1]).data + at);
        }
      }
    }
  };

  void operator()(const Tile& t, int64_t tile) const {
    const int64_t row_tile = columns.tiles == 1 ? tile : tile / columns.tiles,
                  column_tile = tile - row_tile * columns.tiles;
    const int64_t step = p.cell == RecurrentParams::gru ? t.round / 2 : t.round;
    const Block block = {*this,
                         t,
                         {*t.kernels, rows.length(row_tile), columns.length(column_tile)},
                         step,
                         p.reverse ? steps - 1 - step : step,
                         rows.begin(row_tile),
                         columns.begin(column_tile)};
    if (block.compute()) block.emit();
  }
};

void prepare(Prepare& c) {
  Recurrence r = {c.layer.as<RecurrentParams>(), PackedWeights(c), c.out()[0], c.out()[1], c.out()[2]};
  r.gates = gate_count(r.p.cell);
  for (int i = 0; i <= kPeepholes; ++i) r.present |= c.layer.has_input(i) ? 1u << i : 0;
  const int64_t size = r.batch * r.hidden, unit_work = r.gates * (r.hidden + 64);
  for (size_t* buffer : {r.hidden_state, r.hidden_state + 1, r.cell_state, r.cell_state + 1, &r.update, &r.reset})
    *buffer = c.scratch(size);
  r.rows = Split::at_most(r.batch, 48, 12);
  const int64_t column_work = std::max<int64_t>(r.rows.size, 8) * unit_work;
  r.columns = Split::at_most(r.hidden, tile_work(INT64_MAX) / column_work, 64);
  r.gate_space = c.local(std::min<int64_t>(r.batch, 48) * r.gates * r.hidden);
  c.multiply_adds = capped_product({r.steps, size, r.gates, r.hidden});

  c.ranges(size, 2 * kElementWork, [r](const Tile& t, int64_t begin, int64_t end) {
    for (const Input input : {kFirstHidden, kFirstCell}) {
      float* state = t.scratch(input == kFirstHidden ? r.hidden_state[0] : r.cell_state[0]) + begin;
      r.has(input) ? std::memcpy(state, t.in(input) + begin, (end - begin) * sizeof(float))
                   : std::memset(state, 0, (end - begin) * sizeof(float));
    }
  });
  c.phase(r.rows.tiles * r.columns.tiles, column_work * r.columns.size, r,
          r.steps * (r.p.cell == RecurrentParams::gru ? 2 : 1));
  c.ranges(size, 2 * kElementWork,
           [last_hidden = r.hidden_state[r.steps & 1], last_cell = r.cell_state[r.steps & 1],
            has_cell = c.layer.has_output(2)](const Tile& t, int64_t begin, int64_t end) {
             std::memcpy(t.out(1) + begin, t.scratch(last_hidden) + begin, (end - begin) * sizeof(float));
             if (has_cell) std::memcpy(t.out(2) + begin, t.scratch(last_cell) + begin, (end - begin) * sizeof(float));
           });
}

}  // namespace

const LayerDef kRecurrentLayer = {
    .inputs = {kFloat, kPackedWeights, if_given(kFloat), if_given(kFloat), if_given(kFloat), if_given(kInt64),
               if_given(kFloat)},
    .outputs = {kFloat, kFloat, if_given(kFloat)},
    .check = check,
    .infer = infer,
    .prepare = prepare,
};

}  // namespace sennet::runtime
