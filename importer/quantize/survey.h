#pragma once

#include "graph/graph.h"

// Which layers of a graph could compute in integers, and which of those should. The survey is plain data, which names a
// node by the id of its output. One program builds the graph of every trial in the same way, so it fits those too.
namespace sennet::importer {

enum class StepKind : uint8_t {
  product,     ///< A convolution or a matrix product. Only these gain by themselves.
  arithmetic,  ///< A sum or a product of two tensors, an average, or a slope for each channel.
  function,    ///< The same for each element of one tensor, which makes it a table.
  movement,    ///< Copies levels as they are, so its result has the range of its inputs.
};

/// Stands for no step and no link.
inline constexpr int kNone = -1;

/// A float tensor that steps read, as one block of the graph sees it.
struct Link {
  /// The step that makes it, if that is in the same block.
  int maker = kNone;
  /// A step stands here once for each input that it is.
  std::vector<int> readers;
  /// Whether the model's caller or a layer that is no step needs it too.
  bool has_float_reader = false;
  /// Whether its only reader finishes the work of its maker, as a Relu does. It is then never rounded.
  bool is_inner = false;
};

/// A node that has an integer form.
struct Step {
  StepKind kind;
  ValueId output;
  std::string name;
  /// The link of each of the node's inputs that would be 8-bit, and kNone for the others.
  std::vector<int> inputs;
  /// kNone if no step of its block reads it.
  int result = kNone;
};

/// A flag for each step.
using StepSet = std::vector<bool>;

class Survey {
 public:
  /// QuantizeMode::dynamic has only the large Dense layers for steps.
  Survey(Graph& graph, QuantizeMode mode);

  /// The products of `allowed`, and those of its other steps that lie between such products: all that they read is
  /// 8-bit anyway, and all their readers take 8 bits. Any other step would round its tensors for nothing.
  StepSet integer_steps(StepSet allowed, Session& session) const;

  /// Whether a step of the set reads the link, and the levels do not simply pass through its maker.
  bool is_rounded(const Link& link, const StepSet& integers) const;

  /// In the order in which they run.
  std::vector<Step> steps;
  std::vector<Link> links;

 private:
  bool comes_in_levels(const Link& link, const StepSet& integers) const;
  bool lies_between_products(const Step& step, const StepSet& integers) const;
};

/// Graph::rewrite, with a rule that sees only the steps, by their index.
void rewrite_steps(Graph& graph, const Survey& survey, const std::function<Expr(const Node&, size_t)>& rule);

}  // namespace sennet::importer
