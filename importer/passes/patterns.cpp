#include "passes/patterns.h"

#include <cmath>

namespace sennet::importer {

std::optional<Affine> affine_step(Expr value) {
  const Instruction* only = single_instruction(value.producer());
  if (!only) return std::nullopt;
  const Node& node = *value.producer();
  if (only->op == Op::neg) return Affine{node.in(0), -1};
  if (only->op == Op::affine) return Affine{node.in(0), only->alpha, only->beta};
  for (size_t i = 0; arity(only->op) == 2 && i < 2; ++i) {
    const Expr x = node.in(1 - i);
    const std::optional<double> number =
        node.in(i).rank() <= std::max(x.rank(), 0) ? node.in(i).scalar() : std::nullopt;
    if (!number || !std::isfinite(*number)) continue;
    if (only->op == Op::add) return Affine{x, 1, *number};
    if (only->op == Op::sub) return i == 1 ? Affine{x, 1, -*number} : Affine{x, -1, *number};
    if (only->op == Op::mul) return Affine{x, *number};
    if (only->op == Op::div && i == 1 && *number != 0) return Affine{x, 1 / *number};
  }
  return std::nullopt;
}

Affine strip_affine(Expr value, bool scales_only) {
  constexpr int kLongestChain = 8;
  Affine whole = {value};
  for (int i = 0; i < kLongestChain; ++i) {
    const std::optional<Affine> step = affine_step(whole.x);
    if (!step || (scales_only && step->shift != 0)) break;
    whole = {step->x, whole.scale * step->scale, whole.scale * step->shift + whole.shift};
  }
  return whole;
}

Expr other_operand(const Node& node, Expr known) {
  return node.in(0) == known ? node.in(1) : node.in(1) == known ? node.in(0) : known.graph().absent();
}

bool is_about(double value, double expected) { return std::fabs(value - expected) <= 1e-6 * std::fabs(expected); }

bool has_padding(const Window& window) {
  const auto pads = [](const WindowAxis& axis) { return axis.before > 0 || axis.after > 0; };
  return window.auto_pad != AutoPad::none || std::any_of(window.axes, window.axes + window.rank, pads);
}

const Node* constant_pack_of(const Node* layer) {
  const bool has_weights = layer && (layer->type == LayerType::Conv || layer->type == LayerType::ConvTranspose ||
                                     layer->type == LayerType::Dense);
  return has_weights && layer->program.empty() && layer->in(1).is_constant() && layer->in(2).is_constant()
             ? layer->in(1).made_by(LayerType::Pack)
             : nullptr;
}

namespace {

bool rounds(const Instruction& step) { return in_range(step.op, Op::sign, Op::round) || step.op == Op::fmod; }

bool has_edge(const Instruction& step) {
  constexpr Op kWithEdge[] = {Op::sqrt, Op::rsqrt, Op::reciprocal, Op::log, Op::asin,
                              Op::acos, Op::acosh, Op::atanh,      Op::pow, Op::pow_fraction};
  return std::count(std::begin(kWithEdge), std::end(kWithEdge), step.op) > 0;
}

}  // namespace

std::vector<bool> find_exact_values(Graph& graph, bool with_edges) {
  const std::vector<Node*>& nodes = graph.sweep();
  std::vector<bool> exact(graph.value_count());
  for (auto at = nodes.rbegin(); at != nodes.rend(); ++at) {
    const Node& node = **at;
    if (with_edges && !node.outputs.empty() && made_by(node.out(), Op::div)) exact[node.in(1).id()] = true;
    const bool decides = (with_edges && std::any_of(node.program.begin(), node.program.end(), has_edge)) ||
                         std::any_of(node.program.begin(), node.program.end(), rounds) ||
                         node.type == LayerType::Compare || node.type == LayerType::Range ||
                         (node.type == LayerType::Cast && !is_float(node.out().type()));
    // After a sum over weights or a curve, the last bit is anyone's.
    const auto is_plain = [](const Instruction& step) {
      return step.op >= Op::add || step.op <= Op::round || step.op == Op::clamp || step.op == Op::affine;
    };
    const bool passes_on =
        (node.type < LayerType::Pack || node.type == LayerType::Reduce || node.type == LayerType::Gather ||
         node.type == LayerType::Pool || node.type == LayerType::Assign) &&
        std::all_of(node.program.begin(), node.program.end(), is_plain) && exact[node.out().id()];
    for (const Expr& input : node.inputs) exact[input.id()] = exact[input.id()] || decides || passes_on;
  }
  return exact;
}

}  // namespace sennet::importer
