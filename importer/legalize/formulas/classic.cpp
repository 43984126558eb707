#include "legalize/formulas/classic.h"

#include <limits>
#include <numbers>

#include "legalize/formulas/float64.h"

namespace sennet::importer {
namespace {

/// ONNX's TensorProto.DataType.STRING.
constexpr int64_t kStringType = 8;

bool only_moves_elements(const std::string& op_type) {
  for (const char* name :
       {"ArrayFeatureExtractor", "Flatten", "Gather", "Identity", "Reshape", "Squeeze", "Unsqueeze"}) {
    if (op_type == name) return true;
  }
  return false;
}

/// Winitzki's approximation, which is what ONNX's evaluator and ONNX Runtime mean by it. It is within 0.2 %.
Expr probit(Expr chance) {
  constexpr double kShape = 0.147;
  const Expr x = apply(Op::affine, chance, 2, -1);
  const Expr logarithm = apply(Op::log, (1 - x) * (x + 1));
  const Expr middle = apply(Op::affine, logarithm, 0.5, 2 / (std::numbers::pi * kShape));
  const Expr rest = logarithm * (-1 / kShape);
  const Expr root = apply(Op::sqrt, middle * middle + rest);
  // Two forms of root - middle, each where it does not cancel.
  const Expr square = where(less(middle, like(x, 0)), root - middle, rest / (root + middle));
  return apply(Op::sign, x) * apply(Op::sqrt, square * 2);
}

}  // namespace

Expr exact_numbers(Call& call) {
  const Expr x = exact_input(call, kFirstInput);
  return is_float(x.type()) ? x : cast(x, DataType::float64);
}

Expr as_rows(Expr x) { return x.rank() == 1 ? unsqueeze(x, {0}) : with_rank(x, 2); }

std::vector<double> read_numbers(Call& call, const std::string& name) {
  const OnnxAttribute* found = call.attribute(name + "_as_tensor");
  if (found) {
    call.require(call.reals(name).empty(), "'{}' is given both as a list and as a tensor", name);
  } else {
    found = call.attribute(name);
  }
  if (found && found->tensor) {
    const OnnxTensor& tensor = *found->tensor;
    if (!tensor.data) call.graph.fail(error(tensor.problem_code, "attribute '{}': {}", name, tensor.problem));
    return call.graph.constant(tensor.type, tensor.shape, tensor.data).reals().value_or(std::vector<double>());
  }
  const std::vector<float> numbers = found ? call.reals(found->name) : std::vector<float>();
  return {numbers.begin(), numbers.end()};
}

Expr table_of(Call& call, std::span<const double> numbers, DataType type, Shape shape) {
  shape[0] = 1;
  const int64_t count = std::ssize(numbers);
  const int64_t row = shape.count();
  if (!call.require(count > 0 && row > 0 && count % row == 0, "found {} numbers, expected rows of {}", count, row)) {
    return call.graph.absent();
  }
  shape[0] = count / row;
  return call.graph.constant({numbers.data(), shape}, type);
}

Binding text_labels(Graph& graph, std::span<const std::string> labels) {
  graph.session.warn("labels that are strings become their indices; the metadata lists them as 'labels.OUTPUT'");
  std::string lines;
  for (std::string label : labels) {
    std::replace(label.begin(), label.end(), '\n', ' ');
    lines += label + '\n';
  }
  if (!lines.empty()) lines.pop_back();
  graph.session.hold(lines.size());
  graph.session.spend(std::ssize(lines) * kScalarWork);
  return {.value = iota(graph.scalar_int(std::ssize(labels))),
          .declared = DataType::int64,
          .labels = std::make_shared<const std::string>(std::move(lines)),
          .is_text = true};
}

Binding read_labels(Call& call, std::string_view name_of_integers) {
  const std::vector<int64_t> integers = call.ints(name_of_integers);
  const OnnxAttribute* texts = call.attribute("classlabels_strings");
  const bool has_texts = texts && !texts->strings.empty();
  call.require(has_texts == integers.empty(), "expected either {} or classlabels_strings", name_of_integers);
  if (has_texts) return text_labels(call.graph, texts->strings);
  std::string lines;
  for (const int64_t label : integers) lines += format(lines.empty() ? "{}" : "\n{}", label);
  return {.value = call.graph.ints(integers),
          .declared = DataType::int64,
          .labels = std::make_shared<const std::string>(std::move(lines))};
}

bool handles_text(Call& call) {
  for (int i = 0; i < call.input_count(); ++i) {
    if (!call.is_text(i) || (i == kFirstInput && only_moves_elements(call.node.op_type))) continue;
    if (call.node.op_type == "Cast" && call.integer("to") == kStringType) {
      call.bind(call.binding(kFirstInput));
    } else {
      call.refuse("it reads strings, which are supported only as labels that are passed on");
    }
    return true;
  }
  return false;
}

void keep_labels(const OnnxNode& node, std::span<const Binding> inputs, std::span<Binding> outputs) {
  if (inputs.empty() || outputs.empty() || !inputs[0].is_text || !only_moves_elements(node.op_type)) return;
  outputs[0].labels = inputs[0].labels;
  outputs[0].is_text = true;
}

Transform read_transform(Call& call) {
  return static_cast<Transform>(
      call.choice("post_transform", {"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"}));
}

Expr transformed(Expr scores, Transform transform) {
  if (transform == Transform::none) return scores;
  const Expr x = to_float(scores);
  if (transform == Transform::logistic) return apply(Op::sigmoid, x);
  if (transform == Transform::probit) return probit(x);
  if (transform == Transform::softmax) return softmax(x, -1);
  // Scores up to this size count as zeros, and stay that.
  constexpr double kNearZero = 1e-7;
  const Expr is_zero = less_equal(apply(Op::abs, x), like(x, kNearZero));
  return softmax(where(is_zero, like(x, -std::numeric_limits<double>::infinity()), x), -1);
}

Expr best_class(Expr scores) {
  return squeeze(scores.graph().add({LayerType::ArgMax, {to_ordered(scores)}, numbers(SelectParams{.axis = 1})}), {1});
}

void out_classified(Call& call, const Binding& labels, Expr chosen, Expr scores, Transform transform) {
  enum : uint8_t { kLabel, kScores };
  Binding label = labels;
  const bool are_indices = labels.value.ints() == identity_permutation(static_cast<int>(labels.value.count().factor));
  label.value = are_indices ? to_int64(chosen) : gather(labels.value, chosen, 0);
  if (!label.is_text) label.labels = nullptr;
  call.bind(kLabel, label);
  call.out_as(kScores, transformed(scores, transform), DataType::float32);
}

Expr both_scores(Expr score, bool is_probability, Transform transform) {
  const bool sums_to_one = transform == Transform::probit || (transform == Transform::none && is_probability);
  return concat({(sums_to_one ? 1.0 : 0.0) - score, score}, 1);
}

}  // namespace sennet::importer
