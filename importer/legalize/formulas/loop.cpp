#include "legalize/formulas/loop.h"

#include "legalize/formulas/sequence.h"
#include "legalize/formulas/subgraph.h"
#include "legalize/formulas/variables.h"
#include "platform/assert.h"

// The shapes of carried values are found by trial: the body is legalized for the initial ones, and again for wider ones
// until its results fit. Nothing reads what an abandoned attempt added, so it is dropped as dead code.
namespace sennet::importer {
namespace {

// Each attempt gives up more, and deeply nested loops start further on, which bounds the attempts of a whole nest.
/// The number of the attempt from which carried values keep only their ranks.
constexpr int kAttemptWithoutSizes = 4;
/// The number of the attempt from which they keep only their types, which every result fits.
constexpr int kAttemptWithoutRanks = 6;

int enclosing_loops(const Graph& graph) {
  int count = 0;
  for (const Block* block = graph.current_block(); block->parent; block = block->parent) {
    count += block->markers[0]->type == LayerType::Loop;
  }
  return count;
}

/// Whether a condition is left out or known to hold.
bool is_true(Expr condition) { return !condition || condition.scalar().value_or(0) != 0; }

/// One try at legalizing a loop.
class Attempt {
 public:
  Attempt(Call& call, const LoopSpec& spec)
      : call_(call),
        graph_(call.graph),
        spec_(spec),
        goes_on_(graph_.absent()),
        iteration_(graph_.absent()),
        count_(graph_.absent()) {
    for (const Binding& value : spec.initial) finals_.emplace_back(graph_).assign(value, AssignParams::copy);
  }

  /// Of the initial values, and after run() of the body's results too.
  const Form& form(size_t index) const { return finals_[index].form(); }

  /// Adds the loop, with a body for carried values of these forms. False after an error.
  bool run(const std::vector<Form>& forms) {
    const bool surely_runs = is_true(spec_.condition) && (!spec_.trips || spec_.trips.scalar().value_or(0) > 0);
    open();
    std::vector<Binding> carried;
    for (size_t i = 0; i < finals_.size(); ++i) carried.push_back(finals_[i].copy().read(forms[i]));
    std::optional<LoopResults> pass;
    if (!call_.failed()) pass = spec_.body(iteration_, carried, !surely_runs);
    if (!pass && !surely_runs) pass = failing_pass(carried);
    const bool is_valid = pass && all_valid(pass->carried) && all_valid(pass->stacked) && !call_.failed();
    if (is_valid) end_pass(carried, *pass);
    graph_.mark(LayerType::EndLoop);
    return is_valid && !call_.failed();
  }

  /// What the loop leaves, once a run() with these forms has needed no wider ones.
  LoopResults results(const std::vector<Form>& forms) {
    graph_.insert(start_, [&] {
      for (const Stack& stack : stacks_) clear(stack);
    });
    LoopResults results;
    for (size_t i = 0; i < finals_.size(); ++i) results.carried.push_back(finals_[i].read(forms[i]));
    for (const Stack& stack : stacks_) {
      if (!stack.sequence) {
        results.stacked.push_back({stack.variable, stack.declared});
        continue;
      }
      const PackedSequence initial = spec_.initial[*stack.sequence].sequence->pack(graph_, stack.variable.type());
      results.carried[*stack.sequence].sequence =
          std::make_shared<Sequence>(Sequence{.packed = initial.followed_by(PackedSequence::of_rows(stack.variable))});
    }
    return results;
  }

 private:
  struct Stack {
    Expr variable;
    DataType declared;
    /// Of what one iteration adds.
    Outline outline;
    /// The carried sequence whose new tensors it collects, if it is not an output of its own.
    std::optional<size_t> sequence;
  };

  void assign_condition(Expr condition) {
    graph_.write(goes_on_, {LayerType::Assign, {condition}, numbers(AssignParams{AssignParams::copy})});
  }

  /// Starts the loop's block.
  void open() {
    if (spec_.trips) count_ = maximum(spec_.trips, like(spec_.trips, 0));
    if (spec_.trips && !is_true(spec_.condition)) count_ = count_ * to_int64(spec_.condition);
    if (spec_.condition) {
      goes_on_ = graph_.variable(DataType::boolean, Dims());
      assign_condition(spec_.condition);
    }
    start_ = graph_.node_count();
    iteration_ = graph_.mark(LayerType::Loop, {spec_.trips, goes_on_});
  }

  /// Stands in for a body that fails. Its writes are never reached, but keep the loop and so the failure alive.
  LoopResults failing_pass(const std::vector<Binding>& carried) {
    LoopResults pass = {carried};
    for (const DataType type : spec_.stacked_types) {
      pass.stacked.push_back({graph_.scalar(0, compute_type(type)), type});
    }
    return pass;
  }

  /// Writes what a pass gives: its condition, its rows of the stacks, and the values for the next pass.
  void end_pass(const std::vector<Binding>& carried, const LoopResults& pass) {
    SENNET_ASSERT(pass.carried.size() == finals_.size());
    const bool may_stop = goes_on_ && pass.condition && !is_true(*pass.condition);
    if (may_stop) assign_condition(*pass.condition);
    if (may_stop || !count_) count_ = iteration_ + 1;
    for (const Binding& value : pass.stacked) {
      if (call_.require(value.value && !value.is_present, "a scan output must be a tensor")) {
        add_stack(value.value, value.declared, {});
      }
    }
    for (size_t i = 0; i < finals_.size(); ++i) {
      finals_[i].assign(pass.carried[i], AssignParams::copy);
      // A sequence that gains one tensor in each pass is a stack. Its carried form stays only if the body reads it.
      const Sequence* before = carried[i].sequence.get();
      const Sequence* after = pass.carried[i].sequence.get();
      if (!before || !after || !after->growth || after->growth->table != before->packed->table) continue;
      const Expr added = after->growth->tensor;
      if (Outline::of(added).fixed().is_uniform() && added.rank() < kMaxRank) add_stack(added, carried[i].declared, i);
    }
  }

  void add_stack(Expr tensor, DataType declared, std::optional<size_t> sequence) {
    const Outline outline = Outline::of(tensor).fixed();
    std::optional<Dims> shape = outline.instance(graph_);
    if (shape) {
      const std::vector<Dim>& count = count_.value().elements;
      const Outline rows(Dims{count.empty() ? Outline::kFree : count[0]});
      shape = rows.fixed().instance(graph_)->append(*shape);
    }
    stacks_.push_back({.variable = graph_.variable(tensor.type(), shape),
                       .declared = declared,
                       .outline = outline,
                       .sequence = sequence});
    graph_.write(stacks_.back().variable, {LayerType::Stack, {tensor, iteration_, count_}});
  }

  /// Gives a stack what it holds if the loop never runs.
  void clear(const Stack& stack) {
    Dims sizes = {0};
    for (const Dim size : stack.outline.sizes()) sizes.push_back(size == Outline::kFree ? 0 : size);
    const Expr empty = zeros(sizes_from_inputs(graph_, sizes), stack.variable.type());
    graph_.write(stack.variable, {LayerType::Assign, {empty}, numbers(AssignParams{AssignParams::empty_stack})});
  }

  Call& call_;
  Graph& graph_;
  const LoopSpec& spec_;
  /// What the next iteration starts with, and what the loop leaves.
  std::vector<Variable> finals_;
  std::vector<Stack> stacks_;
  Expr goes_on_;
  Expr iteration_;
  /// Of the stacks: all iterations if that is known before the first, and else those so far.
  Expr count_;
  /// The place of the Loop marker among the graph's nodes.
  size_t start_ = 0;
};

}  // namespace

LoopResults add_loop(Call& call, const LoopSpec& spec) {
  std::vector<Form> forms;
  for (int level = std::max(enclosing_loops(call.graph) - 1, 0); !call.failed(); ++level) {
    Attempt attempt(call, spec);
    for (size_t i = 0; i < spec.initial.size(); ++i) {
      if (i == forms.size()) forms.push_back(attempt.form(i));
      if (level >= kAttemptWithoutSizes) forms[i] = forms[i].without_sizes();
      if (level >= kAttemptWithoutRanks) forms[i] = forms[i].most_general();
    }
    if (!attempt.run(forms)) break;

    // The attempt stands if its body gave nothing that the forms do not cover.
    bool fits = true;
    for (size_t i = 0; i < forms.size(); ++i) {
      const Form wider = forms[i].merged(attempt.form(i));
      fits &= wider == forms[i];
      forms[i] = wider;
    }
    if (fits) return attempt.results(forms);
  }
  const Binding none = {call.graph.absent()};
  return {std::vector(spec.initial.size(), none), std::vector(spec.stacked_types.size(), none)};
}

}  // namespace sennet::importer
