// One pass over the nodes in the file's order follows each input through the first steps, and notes where they end.
#include "tool/accuracy/first_steps.h"

#include <algorithm>
#include <set>

namespace sennet::tool {
namespace {

using OutlineNode = OnnxOutline::Producer;

enum GatherInput : size_t { kGatherTable, kGatherIndices };
/// Of all the operators that multiply by weights.
enum WeightedInput : size_t { kWeightedValues, kWeightedWeights };

bool is_one_of(const OutlineNode& node, std::initializer_list<std::string_view> types) {
  return std::find(types.begin(), types.end(), node.op_type) != types.end();
}

/// Whether the node only moves, scales or shifts that input, if its other inputs are constant.
bool is_first_step(const OutlineNode& node, size_t input) {
  if (is_one_of(node, {"Add", "Sub", "Mul", "Concat"})) return true;
  return input == 0 && is_one_of(node, {"Div", "BatchNormalization", "Cast", "Identity", "Reshape", "Flatten",
                                        "Squeeze", "Unsqueeze", "Transpose", "Slice", "Split", "Gather"});
}

class StepFinder {
 public:
  explicit StepFinder(const OnnxOutline& outline) : outline_(outline) {
    for (const std::string& input : outline.inputs) {
      if (outline.initializers.contains(input)) continue;
      varying_.insert(input);
      origins_[input] = input;
    }
    for (const auto& node : outline.nodes) visit(*node);
  }

  const FirstSteps& steps() const { return steps_; }

 private:
  void visit(const OutlineNode& node) {
    const std::vector<std::string>& reads = node.inputs;
    const auto varying_reads =
        std::count_if(reads.begin(), reads.end(), [&](const std::string& name) { return varying_.contains(name); });
    if (varying_reads == 0 || is_one_of(node, {"Shape", "Size"})) return;
    varying_.insert(node.outputs.begin(), node.outputs.end());

    const bool keeps_elements_apart = varying_reads == 1 || is_one_of(node, {"Concat", "Reshape"});
    for (size_t input = 0; input < reads.size(); ++input) {
      if (!origins_.contains(reads[input])) continue;
      const std::string origin = origins_[reads[input]];
      if (keeps_elements_apart && is_first_step(node, input)) {
        for (const std::string& output : node.outputs) origins_[output] = origin;
      } else if (selects_from_table(node, input)) {
        note_table(node, origin);
      } else {
        steps_.ends.push_back({.value = reads[input], .reader = &node, .weights = weights_for(node, input)});
      }
    }
    // An optional output that is left out has no name, and must not pass for the optional input of a later node.
    varying_.erase("");
    origins_.erase("");
  }

  bool selects_from_table(const OutlineNode& node, size_t input) const {
    return node.op_type == "Gather" && input == kGatherIndices &&
           outline_.initializers.contains(node.inputs[kGatherTable]);
  }

  void note_table(const OutlineNode& gather, const std::string& origin) {
    const Shape& table = outline_.initializers.at(gather.inputs[kGatherTable]);
    if (table.rank() == 0 || gather.integer("axis") != 0) return;
    int64_t& rows = steps_.table_rows.emplace(origin, table[0]).first->second;
    rows = std::min(rows, table[0]);
  }

  /// The name of the constant weights that the node multiplies that input by, or nothing.
  std::string weights_for(const OutlineNode& node, size_t input) const {
    if (!is_one_of(node, {"MatMul", "Gemm", "Conv", "LSTM", "GRU", "RNN"})) return "";
    if (input != kWeightedValues || node.inputs.size() <= kWeightedWeights) return "";
    const std::string& weights = node.inputs[kWeightedWeights];
    return varying_.contains(weights) ? "" : weights;
  }

  const OnnxOutline& outline_;
  FirstSteps steps_;
  /// The values that depend on the elements of an input.
  std::set<std::string> varying_;
  /// For each value among the first steps, an input that it comes from.
  std::map<std::string, std::string> origins_;
};

}  // namespace

FirstSteps find_first_steps(const OnnxOutline& outline) { return StepFinder(outline).steps(); }

}  // namespace sennet::tool
