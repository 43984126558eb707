#include "legalize/formulas/phase.h"

#include <cmath>

#include "kernels/scalar_math.h"
#include "layers/inputs.h"

// ONNX has no atan2, so PyTorch exports the phase of a bin x + iy as
//
//     a = Atan(y / x)
//     Where(x < 0, Where(y > 0, a + pi, a - pi), a)
//
// That is NaN for an empty bin and -pi for a negative real one, where the model was trained on 0 and +pi. Other
// runtimes hide it in the rounding noise of their transforms. This follows ONNX's values and not layers, so it sees the
// same whether or not they are baked or simplified.
namespace sennet::importer {

struct PhaseStep {
  enum Kind { bins, is_positive, is_negative, slope, angle, angle_plus_pi, angle_minus_pi, turned_angle };
  Kind kind;
  /// The parts of the bins. A comparison has its operand in both.
  Expr y;
  Expr x;
};

namespace {

/// Operators whose outputs hold elements of their first input.
constexpr std::string_view kMovesBins[] = {
    "Expand",     "Flatten", "Gather", "GatherElements",  "GatherND", "Neg",  "Pad",       "Reshape",
    "SequenceAt", "Slice",   "Split",  "SplitToSequence", "Squeeze",  "Tile", "Transpose", "Unsqueeze"};

bool differ_only_in_first_input(const Node* a, const Node* b) {
  if (!a || !b || a->type != b->type || a->params != b->params) return false;
  if (!a->program.empty() || a->inputs.empty()) return false;
  return std::equal(a->inputs.begin() + 1, a->inputs.end(), b->inputs.begin() + 1, b->inputs.end());
}

/// Whether both are the same elements, which an exporter may have picked twice or cast.
bool same_bins(Expr a, Expr b) {
  // In layers. Picking a part of a spectrum takes a few, and the limit bounds the work.
  constexpr int kLongestChain = 16;
  for (int i = 0; i < kLongestChain && a != b; ++i) {
    if (a.made_by(LayerType::Cast)) {
      a = a.producer()->in(kOnlyInput);
      continue;
    }
    if (b.made_by(LayerType::Cast)) {
      b = b.producer()->in(kOnlyInput);
      continue;
    }
    if (!differ_only_in_first_input(a.producer(), b.producer())) return false;
    a = a.producer()->inputs.front();
    b = b.producer()->inputs.front();
  }
  return a == b;
}

/// One node's inputs, as steps towards a phase.
class PhaseInputs {
 public:
  explicit PhaseInputs(const std::vector<Binding>& inputs) : inputs_(inputs) {}

  /// Null unless the input is a step of that kind.
  const PhaseStep* step(size_t input, PhaseStep::Kind kind) const {
    const PhaseStep* found = input < inputs_.size() ? inputs_[input].phase_step.get() : nullptr;
    return found && found->kind == kind ? found : nullptr;
  }

  /// The step that the node's outputs are.
  std::optional<PhaseStep> after(std::string_view op) const {
    if ((op == "Cast" || op == "CastLike") && inputs_[0].phase_step) return *inputs_[0].phase_step;
    if (keeps_bins(op)) return PhaseStep{PhaseStep::bins, value(kFirstInput), value(kFirstInput)};
    if (op == "Div" && step(BinaryInput::kLeft, PhaseStep::bins) && step(BinaryInput::kRight, PhaseStep::bins)) {
      return PhaseStep{.kind = PhaseStep::slope, .y = value(BinaryInput::kLeft), .x = value(BinaryInput::kRight)};
    }
    if (const PhaseStep* slope = step(kFirstInput, PhaseStep::slope); slope && op == "Atan") {
      return PhaseStep{PhaseStep::angle, slope->y, slope->x};
    }
    if (op == "Where") return choice_of_turn();
    if (inputs_.size() != 2) return std::nullopt;
    if (op == "Greater" || op == "Less") return comparison(op == "Greater");
    if (op == "Add" || op == "Sub") return half_turn(op == "Sub");
    return std::nullopt;
  }

  /// For a Where: the angle that it completes to a phase, or null.
  const PhaseStep* completed_angle() const {
    const PhaseStep* test = step(WhereInput::kCondition, PhaseStep::is_negative);
    const PhaseStep* turned = step(WhereInput::kIfTrue, PhaseStep::turned_angle);
    const PhaseStep* angle = step(WhereInput::kIfFalse, PhaseStep::angle);
    return test && are_of_one_angle(turned, angle) && same_bins(test->x, angle->x) ? angle : nullptr;
  }

 private:
  Expr value(size_t input) const { return inputs_[input].value; }

  static bool are_of_one_angle(const PhaseStep* a, const PhaseStep* b) {
    return a && b && same_bins(a->y, b->y) && same_bins(a->x, b->x);
  }

  /// Whether the node only moves or scales bins, so that its outputs are bins again.
  bool keeps_bins(std::string_view op) const {
    if (std::count(std::begin(kMovesBins), std::end(kMovesBins), op) > 0) return step(kFirstInput, PhaseStep::bins);
    if (op == "Concat") {
      for (size_t i = 0; i < inputs_.size(); ++i) {
        if (!step(i, PhaseStep::bins)) return false;
      }
      return true;
    }
    // A transform is normalized by a single factor.
    const auto is_scaled = [&](size_t bins, size_t factor) {
      return inputs_.size() == 2 && step(bins, PhaseStep::bins) && !inputs_[factor].phase_step &&
             value(factor).count() == 1;
    };
    if (op == "Mul") return is_scaled(0, 1) || is_scaled(1, 0);
    return op == "Div" && is_scaled(0, 1);
  }

  /// Bins against 0, on either side.
  std::optional<PhaseStep> comparison(bool is_greater) const {
    for (size_t i = 0; i < 2; ++i) {
      if (!step(i, PhaseStep::bins) || value(1 - i).scalar() != 0.0) continue;
      return PhaseStep{is_greater == (i == 0) ? PhaseStep::is_positive : PhaseStep::is_negative, value(i), value(i)};
    }
    return std::nullopt;
  }

  /// An angle plus or minus pi.
  std::optional<PhaseStep> half_turn(bool subtracts) const {
    // Enough for pi as a float16 or bfloat16.
    constexpr double kTolerance = 1e-3;
    for (size_t i = 0; i < (subtracts ? 1u : 2u); ++i) {
      const PhaseStep* angle = step(i, PhaseStep::angle);
      const double turn = value(1 - i).scalar().value_or(0) * (subtracts ? -1 : 1);
      if (angle && std::fabs(std::fabs(turn) - kernels::scalar::kPi) < kTolerance) {
        return PhaseStep{turn > 0 ? PhaseStep::angle_plus_pi : PhaseStep::angle_minus_pi, angle->y, angle->x};
      }
    }
    return std::nullopt;
  }

  /// Where(y > 0, a + pi, a - pi).
  std::optional<PhaseStep> choice_of_turn() const {
    const PhaseStep* test = step(WhereInput::kCondition, PhaseStep::is_positive);
    const PhaseStep* up = step(WhereInput::kIfTrue, PhaseStep::angle_plus_pi);
    if (!test || !are_of_one_angle(up, step(WhereInput::kIfFalse, PhaseStep::angle_minus_pi)) ||
        !same_bins(test->y, up->y)) {
      return std::nullopt;
    }
    return PhaseStep{PhaseStep::turned_angle, up->y, up->x};
  }

  const std::vector<Binding>& inputs_;
};

/// Atan(y / x), but 0 for 0 / 0. An x of -0 counts as 0, as it does in the test x < 0.
Expr angle_of(Expr y, Expr x) {
  const Expr zero = like(x, 0);
  const Expr instead_of_zero = to_float(equal(y, zero));
  return apply(Op::atan, y / where(equal(x, zero), instead_of_zero, x));
}

/// The phase, but +pi for a bin on the negative real axis.
Expr with_positive_pi(Expr phase, Expr y, Expr x) {
  const Expr zero = like(x, 0);
  const Expr is_real = equal(y, zero);
  return where(is_real & less(x, zero), like(x, kernels::scalar::kPi), phase);
}

}  // namespace

void follow_phase(const OnnxNode& node, const std::vector<Binding>& inputs, std::vector<Binding>& outputs) {
  if (!node.domain.empty() || inputs.empty() || outputs.empty()) return;
  const std::string_view op = node.op_type;
  const PhaseInputs given(inputs);
  std::optional<PhaseStep> step;
  if (op == "STFT" || op == "DFT") {
    step = PhaseStep{PhaseStep::bins, outputs[0].value, outputs[0].value};
  } else if (std::any_of(inputs.begin(), inputs.end(),
                         [](const Binding& input) { return input.phase_step != nullptr; })) {
    step = given.after(op);
  }

  // The two corrections.
  if (step && op == "Atan") outputs[0] = {angle_of(step->y, step->x), outputs[0].declared};
  if (const PhaseStep* angle = op == "Where" ? given.completed_angle() : nullptr) {
    outputs[0] = {with_positive_pi(outputs[0].value, angle->y, angle->x), outputs[0].declared};
  }
  if (!step) return;
  const auto shared = std::make_shared<const PhaseStep>(*step);
  for (Binding& output : outputs) output.phase_step = shared;
}

}  // namespace sennet::importer
