#include "boundary/growing_inputs.h"

#include "asset/asset.h"
#include "boundary/port_options.h"
#include "graph/ops.h"

namespace sennet::importer {
namespace {

constexpr int kTokenAxis = 1;

/// The names that exporters give to the present of a past, such as "present.0.key" for "past_key_values.0.key" and
/// "present_key_self_0" for "past_key_self_0". The keys and values of an encoder have none, since they never change.
std::vector<std::string> usual_presents(std::string_view input) {
  const auto mentions = [&](std::string_view word) { return input.find(word) != std::string_view::npos; };
  std::vector<std::string> names;
  if (mentions(".encoder.") || mentions("_cross_")) return names;
  for (const std::string_view prefix : {"past_key_values", "past"}) {
    if (input.starts_with(prefix)) names.push_back("present" + std::string(input.substr(prefix.size())));
  }
  return names;
}

bool is_mask(std::string_view input) { return input == "attention_mask" || input == "decoder_attention_mask"; }

/// Whether it holds what follows from the length, when no row of the batch is padded.
bool restates_length(const DeclaredInput& input) {
  const size_t rank = input.sizes ? input.sizes->size() : 0;
  if (input.name == "cache_position") return rank == 1;
  return rank == 2 && (is_mask(input.name) || input.name == "position_ids");
}

/// After the options have pinned it. The axis must exist.
int64_t size_in_force(const ImportOptions& options, const DeclaredInput& input, int axis) {
  const InputShape* pinned = option_for(options.shapes, input.name);
  const bool is_pinned = pinned && axis < pinned->shape.rank() && pinned->shape[axis] != kDynamic;
  return is_pinned ? pinned->shape[axis] : (*input.sizes)[axis];
}

/// The first axis of a past is never its length.
bool can_grow(const ImportOptions& options, const DeclaredInput& input, std::string_view batch_name) {
  for (int axis = 1; input.sizes && axis < std::ssize(*input.sizes); ++axis) {
    const bool is_batch =
        !batch_name.empty() && axis < std::ssize(input.size_names) && input.size_names[axis] == batch_name;
    if (!is_batch && size_in_force(options, input, axis) == kDynamic) return true;
  }
  return false;
}

}  // namespace

void GrowingInputs::choose_tokens(std::span<const DeclaredInput> inputs) {
  const DeclaredInput* tokens = nullptr;
  for (const DeclaredInput& input : inputs) {
    if (!input.sizes || input.sizes->size() <= kTokenAxis || option_for(session_.options.constants, input.name))
      continue;
    const bool has_usual_name = input.name.ends_with("input_ids") || input.name.ends_with("inputs_embeds");
    const auto is_its_pair = [&](const StatePair& pair) { return is_named(input.name, pair.input); };
    const bool is_other = restates_length(input) || input.name.starts_with("past") ||
                          std::ranges::any_of(session_.options.states, is_its_pair);
    if (has_usual_name || (!tokens && !is_other)) tokens = &input;
  }
  if (!tokens) return;
  token_input_ = tokens->name;
  if (!tokens->size_names.empty()) batch_name_ = tokens->size_names.front();
  batch_ = std::max<int64_t>(size_in_force(session_.options, *tokens, 0), 1);
}

void GrowingInputs::choose(std::span<const DeclaredInput> inputs, const std::unordered_set<std::string_view>& values,
                           const std::function<bool(const StatePair&)>& is_extension,
                           std::vector<std::string_view>& wanted) {
  const ImportOptions& options = session_.options;
  choose_tokens(inputs);
  if (token_input_.empty()) return;
  for (const DeclaredInput& input : inputs) {
    if (option_for(options.constants, input.name) || !can_grow(options, input, batch_name_)) continue;
    std::vector<std::string> names = usual_presents(input.name);
    const auto is_its_pair = [&](const StatePair& pair) { return is_named(input.name, pair.input); };
    if (const auto pair = std::ranges::find_if(options.states, is_its_pair); pair != options.states.end()) {
      if (std::ranges::count(names, pair->output) == 0 && !is_extension(*pair)) continue;
      names = {std::string(pair->output)};
    } else if (!options.auto_state) {
      continue;
    }
    for (const std::string& name : names) {
      const auto present = find_named_in(values, name);
      if (present == values.end() || is_cache(input.name)) continue;
      const auto place = static_cast<int>(std::ranges::find(wanted, *present) - wanted.begin());
      if (place == std::ssize(wanted)) wanted.push_back(*present);
      outputs_[input.name] = place;
    }
    if (outputs_.size() > kMaxStates) {
      session_.report(error(ErrorCode::unsupported, "at most {} tensors can be carried as state", kMaxStates));
      return;
    }
  }
  if (outputs_.empty()) return;

  if (options.any_batch) {
    session_.report({ErrorCode::invalid_argument, "state that grows needs a fixed batch, so any_batch cannot free it"});
  }
  for (const DeclaredInput& input : inputs) {
    if (restates_length(input) && !option_for(options.constants, input.name)) implied_.insert(input.name);
  }
}

bool GrowingInputs::is_batch(const DeclaredInput& input, int axis) const {
  if (axis == 0 && (is_cache(input.name) || input.name == token_input_)) return true;
  return !batch_name_.empty() && axis < std::ssize(input.size_names) && input.size_names[axis] == batch_name_;
}

void GrowingInputs::refine(const DeclaredInput& input, Dims& shape) {
  if (outputs_.empty()) return;
  const auto index = static_cast<int>(graph_.inputs.size());
  Axes free_axes;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const bool counts_tokens = input.name == token_input_ && axis == kTokenAxis;
    if (!shape[axis].known() && !counts_tokens && is_batch(input, axis)) shape[axis] = batch_;
    if (!shape[axis].known()) free_axes.push_back(axis);
  }
  if (input.name == token_input_) {
    added_ = shape[kTokenAxis];
    interface_.growth = {.token_input = index, .token_axis = kTokenAxis};
  }
  if (!is_cache(input.name)) return;

  if (free_axes.size() != 1 || shape.contains(0)) {
    refuse_input(
        session_, ErrorCode::unsupported, input.name,
        format("to grow as state, its shape {} must have one free size beside the batch; pin the others", shape));
    return;
  }
  const auto axis = static_cast<int>(free_axes.front());
  if (!past_) past_ = shape[axis];
  shape[axis] = *past_;
  interface_.caches.push_back({.input = index, .output = outputs_.at(input.name), .axis = axis});
}

bool GrowingInputs::finish() {
  if (outputs_.empty() || session_.failed()) return false;
  if (!past_ || !added_ || *added_ == 0) {
    session_.report({ErrorCode::unsupported, "state cannot grow, since the outputs need no past or no new tokens"});
    return false;
  }
  graph_.symbols.set_growth(*past_, *added_);
  return true;
}

Expr GrowingInputs::implied(std::string_view input, DataType type) {
  graph_.origin = input;
  session_.detail(format("input '{}' is left out, since it follows from the length of the state", input));
  const auto number = [&](Dim size) { return squeeze(sizes_from_inputs(graph_, {size}), {0}); };
  const Expr total = number(*past_ + *added_);
  if (is_mask(input)) return expand(graph_.scalar_int(1, type), list(graph_, {batch_, total}));
  const Expr positions = graph_.add({LayerType::Range, {number(*past_), total, graph_.scalar_int(1)}});
  return cast(input == "cache_position" ? positions : expand(positions, graph_.ints({batch_, 1})), type);
}

}  // namespace sennet::importer
