#include "asset/asset.h"
#include "legalize/legalizer.h"
#include "legalize/shared.h"

// Each direction is a Dense over all time steps, then a Recurrent layer for what depends on the step before.
namespace sennet::importer {
namespace {

enum Input : uint8_t { kX, kInputWeights, kRecurrentWeights, kBias, kLengths, kFirstHidden, kFirstCell, kPeepholes };

bool is_all_zeros(Expr x) {
  constexpr int kLongestChain = 64;
  for (int steps = 0; steps < kLongestChain && x.producer(); ++steps) {
    const Node* node = x.producer();
    const LayerType type = node->type;
    if (type != LayerType::Expand && type != LayerType::Reshape && type != LayerType::Slice &&
        type != LayerType::Transpose)
      break;
    x = node->in(0);
  }
  const auto elements = x.reals();
  return elements && std::all_of(elements->begin(), elements->end(), [](double element) { return element == 0; });
}

class Recurrence {
 public:
  Recurrence(Call& call, RecurrentParams::Cell cell, int gates, const std::vector<std::string>& default_activations)
      : call_(call),
        graph_(call.graph),
        gates_(gates),
        batch_first_(call.flag("layout")),
        params_{cell},
        per_direction_(default_activations.size()) {
    direction_ = call.choice("direction", {"forward", "reverse", "bidirectional", "foward"}) % 3;
    params_.clip = call.real("clip", 0);
    if (cell == RecurrentParams::lstm) params_.couples_input_forget = call.flag("input_forget");
    if (call.opset < 7) call.attribute("output_sequence");
    const OnnxAttribute* named = call.attribute("activations");
    activations_ = named && !named->strings.empty() ? named->strings : default_activations;
    alphas_ = call.reals("activation_alpha");
    betas_ = call.reals("activation_beta");
    const Dim hidden = call.in(kRecurrentWeights).size(2);
    call.require(hidden == call.integer("hidden_size", hidden.factor) || !hidden.known(),
                 "hidden_size disagrees with the weights' shape");
  }

  void legalize() {
    const Expr x = with_rows_second(batch_first_ ? transpose(call_.in(kX), {1, 0, 2}) : with_rank(call_.in(kX), 3));
    std::vector<Expr> results[3];
    for (int index = 0; index < (direction_ == 2 ? 2 : 1); ++index) {
      const std::vector<Expr> own = one_direction(x, index);
      for (size_t i = 0; i < own.size(); ++i) results[i].push_back(unsqueeze(own[i], {i == 0 ? 1 : 0}));
    }
    for (int i = 0; i < 3 && !results[i].empty(); ++i) {
      const Expr joined = results[i].size() == 1 ? results[i][0] : concat(results[i], i == 0 ? 1 : 0);
      call_.out(i, !batch_first_ ? joined : transpose(joined, i == 0 ? Axes{2, 0, 1, 3} : Axes{1, 0, 2}));
    }
  }

 private:
  /// A freed batch takes the first axis of a [1, 1, n] tensor, which here stands for the time or the direction.
  Expr with_rows_second(Expr x) const {
    const bool is_misplaced = x.rank() == 3 && call_.legalizer.freed_batch == x.size(0) && x.size(1) == 1;
    return is_misplaced ? transpose(x, {1, 0, 2}) : x;
  }

  /// A constant that the exporter wrote for one row, repeated for each row of a freed batch.
  Expr for_each_row(Expr value, Expr x) const {
    if (!call_.legalizer.freed_batch || !value.is_constant()) return value;
    return expand(value, list(graph_, {size_of(x, 1), shape_of(value, 1)}));
  }

  /// That direction's part of an input, which may be absent.
  Expr part(Input input, int rank, int index, int64_t axis = 0) {
    if (!call_.has(input)) return graph_.absent();
    Expr all = with_rank(call_.in(input), rank);
    if ((input == kFirstHidden || input == kFirstCell) && !batch_first_) all = with_rows_second(all);
    // The second takes all the rest, so that squeezing refuses more than two.
    return squeeze(direction_ == 2 ? slice(all, axis, index, index == 0 ? 1 : kToTheEnd) : all, {axis});
  }

  Expr first_state(Input input, int index, Expr x, Expr hidden) {
    const Expr state = part(input, 3, index, batch_first_);
    if (state && !is_all_zeros(state)) return for_each_row(state, x);
    const std::optional<double> size = hidden.scalar();
    if (!graph_.session.options.auto_state || direction_ != 0 || !call_.legalizer.is_unconditional() || !size)
      return graph_.absent();
    if (call_.legalizer.hidden_states.size() > kMaxStates) return graph_.absent();  // Pairing them reports it.
    const Expr memory = graph_.input(DataType::float32, Dims{x.size(1), static_cast<int64_t>(*size)});
    call_.legalizer.hidden_states.push_back(
        {graph_.origin + (input == kFirstHidden ? "/hidden" : "/cell"), memory, graph_.absent()});
    return memory;
  }

  std::vector<Expr> one_direction(Expr x, int index) {
    RecurrentParams params = params_;
    params.reverse = direction_ == 1 || index == 1;
    for (size_t i = 0; i < per_direction_; ++i) {
      params.activations[i] =
          named_activation(call_, activations_[(index * per_direction_ + i) % activations_.size()], alphas_, betas_);
    }
    const Expr weights = part(kRecurrentWeights, 3, index), hidden = size_of(weights, 1), width = hidden * gates_;
    Expr bias = part(kBias, 2, index), inner_bias = graph_.absent();
    if (bias) {
      Expr recurrent_bias = slice(bias, 0, width, kToTheEnd);
      if (params.cell == RecurrentParams::gru_linear_before_reset) {
        inner_bias = slice(recurrent_bias, 0, hidden * 2, kToTheEnd);
        const Expr outer = slice(recurrent_bias, 0, 0, hidden * 2);
        recurrent_bias = concat({outer, zeros(list(graph_, {hidden}))}, 0);
      }
      bias = slice(bias, 0, 0, width) + recurrent_bias;
    }

    const bool has_cell = params.cell == RecurrentParams::lstm;
    const std::vector<Expr> inputs = {
        dense(x, part(kInputWeights, 3, index), false, bias),
        graph_.add({LayerType::Pack, {weights}, numbers(PackParams{WeightLayout::panels, gates_})}),
        inner_bias,
        first_state(kFirstHidden, index, x, hidden),
        has_cell ? first_state(kFirstCell, index, x, hidden) : graph_.absent(),
        for_each_row(to_int64(call_.optional(kLengths)), x),
        part(kPeepholes, 2, index),
    };
    std::vector<Expr> results = graph_.add({LayerType::Recurrent, inputs, numbers(params)}, has_cell ? 3 : 2);
    for (HiddenState& state : call_.legalizer.hidden_states) {
      if (!state.output) state.output = results[state.input == inputs[3] ? 1 : results.size() - 1];
    }
    return results;
  }

  Call& call_;
  Graph& graph_;
  int gates_;
  bool batch_first_;
  /// Forward, reverse, or both.
  int direction_;
  RecurrentParams params_;
  size_t per_direction_;
  std::vector<std::string> activations_;
  std::vector<float> alphas_, betas_;
};

void gru(Call& call) {
  const auto cell =
      call.is_nonzero("linear_before_reset") ? RecurrentParams::gru_linear_before_reset : RecurrentParams::gru;
  Recurrence(call, cell, 3, {"Sigmoid", "Tanh"}).legalize();
}

constexpr OperatorDef kOperators[] = {
    {"GRU", 1, gru},
    {"LSTM", 1,
     [](Call& c) {
       Recurrence(c, RecurrentParams::lstm, 4, {"Sigmoid", "Tanh", "Tanh"}).legalize();
     }},
    {"RNN", 1, [](Call& c) { Recurrence(c, RecurrentParams::rnn, 1, {"Tanh"}).legalize(); }},
};

}  // namespace

std::span<const OperatorDef> recurrent_operators() { return kOperators; }

}  // namespace sennet::importer
