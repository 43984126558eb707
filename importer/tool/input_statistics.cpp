// A model's first steps often only move, scale and shift its inputs, so that each element behind them is
// slope * (one input element) + offset. The file is imported up to there, and three runs give the offsets, the slopes
// and which input element each comes from, however the exporter spelled those steps.
#include "tool/input_statistics.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "tool/deviation.h"
#include "tool/failure.h"
#include "tool/onnx_outline.h"

namespace sennet::tool {
namespace {

using OutlineNode = OnnxOutline::Producer;

/// A value at which the first steps end, and the node that reads it.
struct FirstRead {
  std::string value;
  const OutlineNode* reader = nullptr;
  /// Empty unless the reader multiplies the value by constant weights.
  std::string weights;
};

struct FirstSteps {
  std::vector<FirstRead> ends;
  std::map<std::string, int64_t> table_rows;
};

bool is_one_of(const OutlineNode& node, std::initializer_list<std::string_view> types) {
  return std::find(types.begin(), types.end(), node.op_type) != types.end();
}

/// Whether the node only moves, scales or shifts that input, if its other inputs are constant.
bool is_first_step(const OutlineNode& node, size_t input) {
  if (is_one_of(node, {"Add", "Sub", "Mul", "Concat"})) return true;
  return input == 0 && is_one_of(node, {"Div", "BatchNormalization", "Cast", "Identity", "Reshape", "Flatten",
                                        "Squeeze", "Unsqueeze", "Transpose", "Slice", "Split", "Gather"});
}

FirstSteps find_first_steps(const OnnxOutline& outline) {
  FirstSteps steps;
  std::set<std::string> varying;
  // For each value among the first steps, an input that it comes from.
  std::map<std::string, std::string> origins;
  for (const std::string& input : outline.inputs) {
    if (outline.initializers.contains(input)) continue;
    varying.insert(input);
    origins[input] = input;
  }
  for (const auto& node : outline.nodes) {
    const std::vector<std::string>& reads = node->inputs;
    const auto varying_reads =
        std::count_if(reads.begin(), reads.end(), [&](const std::string& name) { return varying.contains(name); });
    if (varying_reads == 0 || is_one_of(*node, {"Shape", "Size"})) continue;
    varying.insert(node->outputs.begin(), node->outputs.end());
    const bool keeps_elements_apart = varying_reads == 1 || is_one_of(*node, {"Concat", "Reshape"});
    for (size_t i = 0; i < reads.size(); ++i) {
      if (!origins.contains(reads[i])) continue;
      const std::string origin = origins[reads[i]];
      if (keeps_elements_apart && is_first_step(*node, i)) {
        for (const std::string& output : node->outputs) origins[output] = origin;
      } else if (node->op_type == "Gather" && i == 1 && outline.initializers.contains(reads[0])) {
        const Shape& table = outline.initializers.at(reads[0]);
        if (table.rank() == 0 || node->integer("axis") != 0) continue;
        int64_t& rows = steps.table_rows.emplace(origin, table[0]).first->second;
        rows = std::min(rows, table[0]);
      } else {
        const bool has_weights = i == 0 && reads.size() > 1 && !varying.contains(reads[1]) &&
                                 is_one_of(*node, {"MatMul", "Gemm", "Conv", "LSTM", "GRU", "RNN"});
        steps.ends.push_back({reads[i], node.get(), has_weights ? reads[1] : ""});
      }
    }
    varying.erase("");
    origins.erase("");
  }
  return steps;
}

/// Of the elements at each position of an axis.
std::vector<double> root_mean_squares(const TensorView& tensor, int axis) {
  const std::vector<double> values = to_doubles(tensor);
  std::vector<double> result(static_cast<size_t>(tensor.shape[axis]));
  size_t stride = 1;
  for (int later = axis + 1; later < tensor.shape.rank(); ++later) stride *= static_cast<size_t>(tensor.shape[later]);
  for (size_t i = 0; i < values.size(); ++i) result[i / stride % result.size()] += values[i] * values[i];
  for (double& sum : result)
    sum = std::sqrt(sum * static_cast<double>(result.size()) / static_cast<double>(values.size()));
  return result;
}

/// For each element of `value`, the deviation at which all features add equally to results of deviation 1.
std::vector<double> balanced_deviations(const OutlineNode& reader, const TensorView& value, const TensorView& weights) {
  if (value.shape.rank() < 1 || weights.shape.rank() < 2 || weights.shape.count() == 0) return {};
  int value_axis = value.shape.rank() - 1;
  int weight_axis = weights.shape.rank() - 1;
  int64_t terms = weights.shape[weight_axis];
  if (reader.op_type == "Conv") {
    value_axis = std::min(value_axis, 1);
    weight_axis = 1;
    terms = weights.shape.count() / weights.shape[0];
  } else if (is_one_of(reader, {"MatMul", "Gemm"}) && reader.integer("transB") == 0) {
    terms = weights.shape[--weight_axis];
  }
  if (reader.integer("transA") != 0 || value.shape[value_axis] != weights.shape[weight_axis]) return {};
  const std::vector<double> sizes = root_mean_squares(weights, weight_axis);
  size_t stride = 1;
  for (int axis = value_axis + 1; axis < value.shape.rank(); ++axis) stride *= static_cast<size_t>(value.shape[axis]);
  std::vector<double> deviations(static_cast<size_t>(value.shape.count()));
  for (size_t i = 0; i < deviations.size(); ++i) {
    deviations[i] = 1 / (sizes[i / stride % sizes.size()] * std::sqrt(static_cast<double>(terms)));
  }
  return deviations;
}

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
  return take(import_onnx(source.path().c_str(), options));
}

void measure_first_steps(const ModelSource& source, const WorkerFactory& factory, const std::vector<FirstRead>& ends,
                         std::map<std::string, InputStatistics>& statistics) {
  const Model model = import_first_steps(source, ends);
  Inputs made_up(model);
  made_up.make_up_missing();
  // The elements of all float inputs, numbered through.
  std::vector<ElementStatistics*> elements;
  for (int index = 0; index < model.input_count(); ++index) {
    if (!is_float(made_up[index].type)) continue;
    std::vector<ElementStatistics>& own = statistics[source.renamed(model.input(index).name)].elements;
    own.resize(static_cast<size_t>(made_up[index].shape.count()));
    for (ElementStatistics& element : own) elements.push_back(&element);
  }

  // Element n gets level + n * step.
  const auto respond = [&](double level, double step) {
    Inputs inputs = made_up;
    double number = 0;
    for (int index = 0; index < model.input_count(); ++index) {
      if (!is_float(inputs[index].type)) continue;
      std::vector<double> values(static_cast<size_t>(inputs[index].shape.count()));
      for (double& value : values) value = level + step * number++;
      inputs.replace(index, cast(TensorView(values.data(), inputs[index].shape), inputs[index].type));
    }
    const Worker worker = run_with(model, inputs, factory.create(model));
    std::map<std::string_view, Tensor> outputs;
    for (int index = 0; index < model.output_count(); ++index) {
      outputs[model.output(index).name] = cast(worker.output(index), DataType::float32);
    }
    return outputs;
  };
  // Large enough that a mean does not drown it in rounding, unless float16 must hold its multiples.
  double step = 1024;
  for (int index = 0; index < model.input_count(); ++index) {
    if (made_up[index].type == DataType::float16) step = 1;
  }
  const auto at_zero = respond(0, 0);
  const auto at_step = respond(step, 0);
  const auto numbered = respond(0, step);

  for (const FirstRead& end : ends) {
    const TensorView value = at_zero.at(end.value).view();
    const std::vector<double> offsets = to_doubles(value);
    const std::vector<double> stepped = to_doubles(at_step.at(end.value).view());
    const std::vector<double> numbers = to_doubles(numbered.at(end.value).view());
    if (stepped.size() != offsets.size() || numbers.size() != offsets.size()) continue;
    std::vector<double> balanced;
    if (!end.weights.empty()) balanced = balanced_deviations(*end.reader, value, at_zero.at(end.weights).view());
    for (size_t i = 0; i < offsets.size(); ++i) {
      const double rise = stepped[i] - offsets[i];
      const double number = std::round((numbers[i] - offsets[i]) / rise);
      if (!std::isfinite(rise) || !(number >= 0 && number < static_cast<double>(elements.size()))) continue;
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
}

}  // namespace

std::map<std::string, InputStatistics> infer_input_statistics(const ModelSource& source, const WorkerFactory& factory) {
  const OnnxOutline outline = read_outline(source.path(), source.options().limits);
  const FirstSteps steps = find_first_steps(outline);
  std::map<std::string, InputStatistics> statistics;
  try {
    if (!steps.ends.empty()) measure_first_steps(source, factory, steps.ends, statistics);
  } catch (const Failure&) {
    statistics.clear();  // The first steps do not run on their own, which leaves the inputs that need no statistics.
  }
  for (const auto& [input, rows] : steps.table_rows) statistics[source.renamed(input)].table_rows = rows;
  return statistics;
}

}  // namespace sennet::tool
