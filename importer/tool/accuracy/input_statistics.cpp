// A model's first steps often only move, scale and shift its inputs, so that each element behind them is
// slope * (one input element) + offset. The file is imported up to there, and three runs give the offsets, the slopes
// and which input element each comes from, however the exporter spelled those steps.
#include "tool/accuracy/input_statistics.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "tool/accuracy/first_steps.h"
#include "tool/failure.h"
#include "tool/inputs.h"
#include "tool/onnx_outline.h"

namespace sennet::tool {
namespace {

/// Between two probing values of an element: large enough that a mean does not drown the difference in rounding.
constexpr double kProbeStep = 1024;

/// In elements.
size_t stride_of(const Shape& shape, int axis) {
  size_t stride = 1;
  for (int later = axis + 1; later < shape.rank(); ++later) stride *= static_cast<size_t>(shape[later]);
  return stride;
}

/// Of the elements at each position of an axis.
std::vector<double> root_mean_squares(const TensorView& tensor, int axis) {
  const std::vector<double> values = to_doubles(tensor);
  std::vector<double> result(static_cast<size_t>(tensor.shape[axis]));
  const size_t stride = stride_of(tensor.shape, axis);
  for (size_t i = 0; i < values.size(); ++i) result[i / stride % result.size()] += values[i] * values[i];
  for (double& sum : result) {
    sum = std::sqrt(sum * static_cast<double>(result.size()) / static_cast<double>(values.size()));
  }
  return result;
}

/// For each element of `value`, the deviation at which all features add equally to results of deviation 1.
std::vector<double> balanced_deviations(const OnnxOutline::Producer& reader, const TensorView& value,
                                        const TensorView& weights) {
  if (value.shape.rank() < 1 || weights.shape.rank() < 2 || weights.shape.count() == 0) return {};

  // Find the axis of features in both tensors, and how many terms each result sums.
  int value_axis = value.shape.rank() - 1;
  int weight_axis = weights.shape.rank() - 1;
  int64_t terms = weights.shape[weight_axis];
  if (reader.op_type == "Conv") {
    value_axis = std::min(value_axis, 1);
    weight_axis = 1;
    terms = weights.shape.count() / weights.shape[0];
  } else if ((reader.op_type == "MatMul" || reader.op_type == "Gemm") && reader.integer("transB") == 0) {
    --weight_axis;
    terms = weights.shape[weight_axis];
  }
  if (reader.integer("transA") != 0 || value.shape[value_axis] != weights.shape[weight_axis]) return {};

  // Each term then has a variance of 1 / terms.
  const std::vector<double> sizes = root_mean_squares(weights, weight_axis);
  const size_t stride = stride_of(value.shape, value_axis);
  std::vector<double> deviations(static_cast<size_t>(value.shape.count()));
  for (size_t i = 0; i < deviations.size(); ++i) {
    deviations[i] = 1 / (sizes[i / stride % sizes.size()] * std::sqrt(static_cast<double>(terms)));
  }
  return deviations;
}

/// A model whose outputs are the ends of the first steps, and the weights that they meet.
Model import_first_steps(const ModelSource& source, const std::vector<FirstRead>& ends) {
  std::set<std::string_view> names;
  for (const FirstRead& end : ends) {
    names.insert(end.value);
    if (!end.weights.empty()) names.insert(end.weights);
  }
  const std::vector<std::string_view> outputs(names.begin(), names.end());
  const ImportOptions& given = source.options();
  const ImportOptions options = {.optimize = false,
                                 .any_batch = given.any_batch,
                                 .shapes = given.shapes,
                                 .constants = given.constants,
                                 .outputs = outputs,
                                 .limits = given.limits,
                                 .follow_links = given.follow_links};
  return take(source.chain().import_all(options));
}

using OutputsByName = std::map<std::string_view, Tensor>;

/// Runs the first steps. The elements of all float inputs are numbered through, and number n gets level + n * step.
OutputsByName respond(const Model& model, const WorkerFactory& factory, Inputs inputs, double level, double step) {
  double number = 0;
  for (int index = 0; index < model.input_count(); ++index) {
    if (!is_float(inputs[index].type)) continue;
    std::vector<double> values(static_cast<size_t>(inputs[index].shape.count()));
    for (double& value : values) {
      value = level + step * number;
      ++number;
    }
    inputs.replace(index, cast(TensorView(values.data(), inputs[index].shape), inputs[index].type));
  }

  const Worker worker = run_with(model, inputs, factory.create(model));
  OutputsByName outputs;
  for (int index = 0; index < model.output_count(); ++index) {
    outputs[model.output(index).name] = cast(worker.output(index), DataType::float32);
  }
  return outputs;
}

/// The three runs.
struct Responses {
  double step = 0;
  /// All elements are 0, which gives the offsets.
  OutputsByName at_zero;
  /// All are `step`, which gives the slopes.
  OutputsByName at_step;
  /// Each is its own number of steps, which tells where it went.
  OutputsByName numbered;
};

/// Solves for the input elements that reach `end`. `elements` lists them in the order of their numbers.
void read_responses(const Responses& responses, const FirstRead& end, const std::vector<ElementStatistics*>& elements) {
  const TensorView value = responses.at_zero.at(end.value).view();
  const std::vector<double> offsets = to_doubles(value);
  const std::vector<double> stepped = to_doubles(responses.at_step.at(end.value).view());
  const std::vector<double> numbers = to_doubles(responses.numbered.at(end.value).view());
  if (stepped.size() != offsets.size() || numbers.size() != offsets.size()) return;
  std::vector<double> balanced;
  if (!end.weights.empty())
    balanced = balanced_deviations(*end.reader, value, responses.at_zero.at(end.weights).view());

  const double step = responses.step;
  for (size_t i = 0; i < offsets.size(); ++i) {
    const double rise = stepped[i] - offsets[i];
    const double number = std::round((numbers[i] - offsets[i]) / rise);
    // A constant, such as one that was concatenated to an input, has no rise and so no number.
    const bool is_an_element = number >= 0 && number < static_cast<double>(elements.size());
    if (!std::isfinite(rise) || !is_an_element) continue;
    ElementStatistics& element = *elements[static_cast<size_t>(number)];
    // Another reader may take the input as it is, which says nothing.
    if (rise != step || offsets[i] != 0) {
      element.mean = static_cast<float>(-offsets[i] * step / rise);
      element.deviation = static_cast<float>(std::abs(step / rise));
      element.balanced_deviation = element.deviation;
    }
    if (!balanced.empty() && std::isfinite(balanced[i])) {
      element.balanced_deviation = static_cast<float>(balanced[i] * std::abs(step / rise));
    }
  }
}

void measure_first_steps(const ModelSource& source, const WorkerFactory& factory, const std::vector<FirstRead>& ends,
                         StatisticsByInput& statistics) {
  const Model model = import_first_steps(source, ends);
  Inputs made_up(model);
  made_up.make_up_missing();

  std::vector<ElementStatistics*> elements;
  double step = kProbeStep;
  for (int index = 0; index < model.input_count(); ++index) {
    if (!is_float(made_up[index].type)) continue;
    if (made_up[index].type == DataType::float16) step = 1;  // It could not hold the multiples of a larger one.
    std::vector<ElementStatistics>& own = statistics[source.renamed(model.input(index).name)].elements;
    own.resize(static_cast<size_t>(made_up[index].shape.count()));
    for (ElementStatistics& element : own) elements.push_back(&element);
  }

  const Responses responses = {.step = step,
                               .at_zero = respond(model, factory, made_up, 0, 0),
                               .at_step = respond(model, factory, made_up, step, 0),
                               .numbered = respond(model, factory, made_up, 0, step)};
  for (const FirstRead& end : ends) read_responses(responses, end, elements);
}

}  // namespace

StatisticsByInput infer_input_statistics(const ModelSource& source, const WorkerFactory& factory) {
  const OnnxOutline outline = read_outline(source.chain().paths.front(), source.options().limits);
  const FirstSteps steps = find_first_steps(outline);
  StatisticsByInput statistics;
  try {
    if (!steps.ends.empty()) measure_first_steps(source, factory, steps.ends, statistics);
  } catch (const Failure&) {
    statistics.clear();  // The first steps do not run on their own, which leaves the inputs that need no statistics.
  }
  for (const auto& [input, rows] : steps.table_rows) statistics[source.renamed(input)].table_rows = rows;
  return statistics;
}

}  // namespace sennet::tool
