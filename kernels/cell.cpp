#include "kernels/cell.h"

#include "kernel_set.h"
#include "vector_math.h"

// The gates of an LSTM or a GRU, from their sums to the new state without leaving registers. Each step rounds as its
// operation in map.cpp does, since a layer takes those where this kernel is not linked.
namespace sennet::kernels::SENNET_ISA {
namespace {

/// One vector of hidden units in one row.
struct CellUnits {
  const Cell& call;
  const float* sums;
  const float* shares;
  /// In the states.
  int64_t at;
  FirstLanes lanes;

  SENNET_INLINE Vec sum(int gate) const { return load(sums + gate * call.sums.gate_step); }
  SENNET_INLINE Vec share(int gate) const { return lanes.get(shares + gate * call.shares.gate_step); }
  SENNET_INLINE Vec opened(int gate) const { return sigmoid_of(sum(gate) + share(gate)); }
  SENNET_INLINE Vec old() const { return lanes.get(call.old + at); }
  SENNET_INLINE void emit(Vec hidden) const {
    lanes.put(call.hidden + at, hidden);
    lanes.put(call.out + at, hidden);
  }
};

template <class Body>
SENNET_KERNEL void for_each_unit(const Cell& given, Body body) {
  const Cell call = given;  // A store could change the caller's, as far as the compiler knows.
  for (int64_t row = 0; row < call.rows; ++row) {
    for (int64_t column = 0; column < call.columns; column += kLanes) {
      body(CellUnits{.call = call,
                     .sums = call.sums.data + row * call.sums.row_step + column,
                     .shares = call.shares.data + row * call.shares.row_step + column,
                     .at = row * call.stride + column,
                     .lanes = {least(kLanes, call.columns - column)}});
    }
  }
}

void lstm_cell(const Cell& call) {
  enum : uint8_t { kInput, kOutput, kForget, kCandidate };
  // In two passes, since a processor overlaps only short chains of dependent instructions.
  for_each_unit(call, [](const CellUnits& units) SENNET_INLINE_LAMBDA {
    const Vec candidate = tanh_of(units.sum(kCandidate) + units.share(kCandidate));
    const Vec added = flushed(candidate * units.opened(kInput));
    units.lanes.put(units.call.carried + units.at, mul_add(units.opened(kForget), units.old(), added));
  });
  for_each_unit(call, [](const CellUnits& units) SENNET_INLINE_LAMBDA {
    const Vec activated = tanh_of(units.lanes.get(units.call.carried + units.at));
    units.emit(flushed(units.opened(kOutput) * activated));
  });
}

void gru_cell(const Cell& call) {
  enum : uint8_t { kUpdate, kReset, kCandidate };
  if (call.kind == Cell::gru_gates) {
    for_each_unit(call, [](const CellUnits& units) SENNET_INLINE_LAMBDA {
      units.lanes.put(units.call.carried + units.at, units.opened(kUpdate));
      units.lanes.put(units.call.hidden + units.at, flushed(units.opened(kReset) * units.old()));
    });
    return;
  }
  // The candidate waits in the new state, in two passes as above.
  for_each_unit(call, [](const CellUnits& units) SENNET_INLINE_LAMBDA {
    const Vec reset = units.call.kind == Cell::gru_candidate ? Vec(1.0f) : units.opened(kReset);
    units.lanes.put(units.call.hidden + units.at, mul_add(units.sum(kCandidate), reset, units.share(kCandidate)));
  });
  for_each_unit(call, [](const CellUnits& units) SENNET_INLINE_LAMBDA {
    const bool has_gates = units.call.kind == Cell::gru_candidate;
    const Vec update = has_gates ? units.lanes.get(units.call.carried + units.at) : units.opened(kUpdate);
    const Vec candidate = tanh_of(units.lanes.get(units.call.hidden + units.at));
    units.emit(mul_add(update, units.old() - candidate, candidate));
  });
}

}  // namespace

void cell(const Cell& call) {
  SENNET_ASSERT(call.rows >= 0 && call.columns >= 0 && call.kind <= Cell::gru_candidate);
  if (call.kind == Cell::lstm) {
    lstm_cell(call);
  } else {
    gru_cell(call);
  }
}

}  // namespace sennet::kernels::SENNET_ISA
