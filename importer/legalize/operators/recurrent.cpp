#include "asset/asset.h"
#include "graph/build_recurrence.h"
#include "legalize/formulas/quantization.h"
#include "legalize/legalizer.h"
#include "legalize/operators.h"
#include "legalize/shared.h"

// RNN, GRU and LSTM. ONNX stacks the tensors of both directions, and may put the batch in front of the time. This file
// takes the inputs apart for build_recurrence, which does one direction with the time first, and joins the results.
namespace sennet::importer {
namespace {

/// Producers that the search for a constant of zeros goes back through, so that no model makes each search long.
constexpr int kLongestChainToZeros = 64;

/// Whether `x` is made by only moving the elements of a constant of zeros, as exporters make a state for any batch.
bool is_all_zeros(Expr x) {
  for (int steps = 0; steps < kLongestChainToZeros && x.producer(); ++steps) {
    const LayerType type = x.producer()->type;
    const bool only_moves = type == LayerType::Expand || type == LayerType::Reshape || type == LayerType::Slice ||
                            type == LayerType::Transpose;
    if (!only_moves) break;
    x = x.producer()->inputs.front();
  }
  const std::optional<std::vector<double>> elements = x.reals();
  return elements && std::all_of(elements->begin(), elements->end(), [](double element) { return element == 0; });
}

class RecurrentNode {
 public:
  RecurrentNode(Call& call, RecurrentParams::Cell cell, const std::vector<std::string>& default_activations)
      : call_(call), graph_(call.graph), params_{.cell = cell}, activations_per_direction_(default_activations.size()) {
    batch_first_ = !is_quantized() && call.flag("layout");
    direction_ = read_direction(call);
    params_.clip = call.real("clip", 0);
    if (cell == RecurrentParams::lstm) params_.couples_input_forget = call.flag("input_forget");
    // It only said whether the first output is wanted.
    if (call.opset < 7) call.attribute("output_sequence");

    const OnnxAttribute* named = call.attribute("activations");
    activations_ = named && !named->strings.empty() ? named->strings : default_activations;
    alphas_ = call.reals("activation_alpha");
    betas_ = call.reals("activation_beta");

    const Dim hidden = call.in(kRecurrentWeights).size(is_quantized() ? 1 : 2);
    call.require(hidden == call.integer("hidden_size", hidden.factor) || !hidden.known(),
                 "hidden_size disagrees with the weights' shape");
  }

  void legalize() {
    Expr given = call_.in(kSteps);
    if (is_quantized()) {
      const DynamicLevels rounded = quantize_dynamically(given);
      given = dequantize(rounded.levels, rounded.quantization);
    }
    const Expr steps = with_rows_second(batch_first_ ? transpose(given, {1, 0, 2}) : with_rank(given, 3));

    // Each output gains an axis of directions: [T, directions, B, H], or [directions, B, H] for a state.
    std::vector<Expr> all_hidden;
    std::vector<Expr> last_hidden;
    std::vector<Expr> last_cell;
    for (int side = 0; side < (direction_ == Direction::both ? 2 : 1); ++side) {
      const RecurrenceOutputs outputs = add_direction(steps, side);
      all_hidden.push_back(unsqueeze(outputs.all_hidden, {1}));
      last_hidden.push_back(unsqueeze(outputs.last_hidden, {0}));
      if (has_cell()) last_cell.push_back(unsqueeze(outputs.last_cell, {0}));
    }
    call_.out(kAllHidden, joined(all_hidden, 1, {2, 0, 1, 3}));
    call_.out(kLastHidden, joined(last_hidden, 0, {1, 0, 2}));
    if (has_cell()) call_.out(kLastCell, joined(last_cell, 0, {1, 0, 2}));
  }

 private:
  enum Input : uint8_t {
    kSteps,
    kInputWeights,
    kRecurrentWeights,
    kBiases,
    kLengths,
    kFirstHidden,
    kFirstCell,
    kPeepholes,
    // Only DynamicQuantizeLSTM has these.
    kInputWeightScale,
    kInputWeightZero,
    kRecurrentWeightScale,
    kRecurrentWeightZero,
  };
  enum Output : uint8_t { kAllHidden, kLastHidden, kLastCell };
  enum class Direction : uint8_t { forward, reverse, both };

  static Direction read_direction(Call& call) {
    // The misspelling is the default of the first opset.
    constexpr Direction kMeanings[] = {Direction::forward, Direction::reverse, Direction::both, Direction::forward};
    return kMeanings[call.choice("direction", {"forward", "reverse", "bidirectional", "foward"})];
  }

  bool is_quantized() const { return call_.node.domain == kMicrosoft; }
  bool has_cell() const { return params_.cell == RecurrentParams::lstm; }

  Expr joined(const std::vector<Expr>& directions, int64_t axis, const Axes& to_batch_first) const {
    const Expr all = directions.size() == 1 ? directions.front() : concat(directions, axis);
    return batch_first_ ? transpose(all, to_batch_first) : all;
  }

  /// A freed batch takes the first axis of a [1, 1, n] tensor, which here stands for the time or the direction.
  Expr with_rows_second(Expr x) const {
    const bool is_misplaced = x.rank() == 3 && call_.legalizer.freed_batch == x.size(0) && x.size(1) == 1;
    return is_misplaced ? transpose(x, {1, 0, 2}) : x;
  }

  /// A constant that the exporter wrote for one row, repeated for each row of a freed batch.
  Expr for_each_row(Expr value, Expr steps) const {
    if (!call_.legalizer.freed_batch || !value.is_constant()) return value;
    return expand(value, list(graph_, {size_of(steps, 1), shape_of(value, 1)}));
  }

  /// One direction's part of an input of that rank, which may be absent. The directions lie along `axis`.
  Expr part(Input input, int rank, int side, int64_t axis = 0) {
    if (!call_.has(input)) return graph_.absent();
    Expr tensor = with_rank(call_.in(input), rank);
    if ((input == kFirstHidden || input == kFirstCell) && !batch_first_) tensor = with_rows_second(tensor);
    // The second takes all the rest, so that squeezing refuses more than two.
    if (direction_ == Direction::both) tensor = slice(tensor, axis, side, side == 0 ? 1 : kToTheEnd);
    return squeeze(tensor, {axis});
  }

  /// One direction's [gates x hidden, inputs]. 8-bit weights are stored the other way round, with a scale and a zero
  /// point for all of a direction or for each of its units.
  Expr weights_of(Input input, Input scale, Input zero, int side) {
    const Expr given = part(input, 3, side);
    if (!is_quantized()) return given;
    const auto for_rows = [&](Input parameter) {
      const int rank = call_.rank(call_.in(parameter));
      const Expr numbers = to_float(part(parameter, rank == 1 ? 1 : 2, side));
      return rank == 1 ? numbers : unsqueeze(numbers, {1});
    };
    bytes_at(call_, input);
    return dequantize(transpose(given, {1, 0}), {for_rows(scale), for_rows(zero)});
  }

  /// The state that the file gives. Where that is zeros: absent, or with auto_state a new input of the model.
  Expr first_state(Input input, int side, Expr steps, Dim hidden) {
    const Expr given = part(input, 3, side, batch_first_ ? 1 : 0);
    if (given && !is_all_zeros(given)) return for_each_row(given, steps);

    // Only what runs forwards, once in each run, can go on where the run before stopped.
    Legalizer& legalizer = call_.legalizer;
    const bool can_resume = direction_ == Direction::forward && legalizer.is_unconditional() && hidden.known();
    if (!graph_.session.options.auto_state || !can_resume) return graph_.absent();
    // Pairing them reports that there are too many.
    if (legalizer.hidden_states.size() > kMaxStates) return graph_.absent();

    const Expr memory = graph_.input(DataType::float32, Dims{steps.size(1), hidden});
    const char* suffix = input == kFirstHidden ? "/hidden" : "/cell";
    legalizer.hidden_states.push_back({.name = graph_.origin + suffix, .input = memory, .output = graph_.absent()});
    return memory;
  }

  RecurrentParams params_of(int side) {
    RecurrentParams params = params_;
    params.reverse = direction_ == Direction::reverse || side == 1;
    for (size_t i = 0; i < activations_per_direction_; ++i) {
      // A list for one direction serves both.
      const std::string& name = activations_[(side * activations_per_direction_ + i) % activations_.size()];
      params.activations[i] = named_activation(call_, name, alphas_, betas_);
    }
    return params;
  }

  RecurrenceOutputs add_direction(Expr steps, int side) {
    const RecurrentParams params = params_of(side);
    const Expr recurrent_weights = weights_of(kRecurrentWeights, kRecurrentWeightScale, kRecurrentWeightZero, side);
    const Dim hidden = recurrent_weights.size(1);
    const Expr biases = part(kBiases, 2, side);
    const RecurrenceInputs inputs = {
        .steps = steps,
        .input_weights = weights_of(kInputWeights, kInputWeightScale, kInputWeightZero, side),
        .recurrent_weights = recurrent_weights,
        .biases = biases,
        .first_hidden = first_state(kFirstHidden, side, steps, hidden),
        .first_cell = has_cell() ? first_state(kFirstCell, side, steps, hidden) : graph_.absent(),
        .lengths = for_each_row(to_int64(call_.optional(kLengths)), steps),
        .peepholes = part(kPeepholes, 2, side),
    };
    const RecurrenceOutputs outputs = build_recurrence(inputs, params);

    // The states that first_state has just made still lack their outputs.
    for (HiddenState& state : call_.legalizer.hidden_states) {
      if (state.output) continue;
      const bool is_cell = has_cell() && state.input != inputs.first_hidden;
      state.output = is_cell ? outputs.last_cell : outputs.last_hidden;
    }
    return outputs;
  }

  Call& call_;
  Graph& graph_;
  /// What both directions share.
  RecurrentParams params_;
  size_t activations_per_direction_;
  bool batch_first_ = false;
  Direction direction_ = Direction::forward;
  std::vector<std::string> activations_;
  /// Each activation takes its parameters from the fronts of these.
  std::vector<float> alphas_;
  std::vector<float> betas_;
};

void legalize_gru(Call& call) {
  const RecurrentParams::Cell cell =
      call.is_nonzero("linear_before_reset") ? RecurrentParams::gru_linear_before_reset : RecurrentParams::gru;
  RecurrentNode(call, cell, {"Sigmoid", "Tanh"}).legalize();
}

void legalize_lstm(Call& call) { RecurrentNode(call, RecurrentParams::lstm, {"Sigmoid", "Tanh", "Tanh"}).legalize(); }

void legalize_rnn(Call& call) { RecurrentNode(call, RecurrentParams::rnn, {"Tanh"}).legalize(); }

constexpr OperatorDef kOperators[] = {
    {"DynamicQuantizeLSTM", 0, legalize_lstm, "The input is rounded to 8 bits, but the state stays float32.",
     kMicrosoft},
    {"GRU", 1, legalize_gru},
    {"LSTM", 1, legalize_lstm},
    {"RNN", 1, legalize_rnn},
};

}  // namespace

std::span<const OperatorDef> recurrent_operators() { return kOperators; }

}  // namespace sennet::importer
