#include "quantize/survey.h"

#include "quantize/step_kinds.h"

namespace sennet::importer {

Survey::Survey(Graph& graph, QuantizeMode mode) {
  // A copy, since looking at weights adds constants to the graph.
  const std::vector<Node*> nodes = graph.sweep();
  std::map<const Node*, int> step_of;
  std::map<std::pair<ValueId, const Block*>, int> link_of;

  const auto add_reader = [&](const Expr& value, const Node& reader, Step& step) {
    const auto [entry, is_new] = link_of.try_emplace({value.id(), reader.block}, static_cast<int>(links.size()));
    if (is_new) links.emplace_back();
    Link& link = links[entry->second];
    link.readers.push_back(static_cast<int>(steps.size()));
    link.has_float_reader = std::ssize(link.readers) < value.value().uses;

    const auto maker = step_of.find(value.producer());
    if (maker != step_of.end() && maker->first->block == reader.block) {
      link.maker = maker->second;
      steps[link.maker].result = entry->second;
      link.is_inner = value.value().uses == 1 && finishes(reader, step.kind, steps[link.maker].kind);
      // A clamp that ends a sum starts no table.
      if (link.is_inner && steps[link.maker].kind != StepKind::function) step.kind = StepKind::arithmetic;
    }
    return entry->second;
  };

  for (const Node* listed : nodes) {
    const Node& node = *listed;
    const std::optional<StepKind> kind = step_kind_of(node, mode);
    if (!kind) continue;
    Step step = {.kind = *kind, .output = node.out().id(), .name = node.name};
    for (size_t input = 0; input < node.inputs.size(); ++input) {
      step.inputs.push_back(takes_levels(node, input) ? add_reader(node.inputs[input], node, step) : kNone);
    }
    step_of[&node] = static_cast<int>(steps.size());
    steps.push_back(std::move(step));
  }
}

bool Survey::comes_in_levels(const Link& link, const StepSet& integers) const {
  if (link.maker != kNone && integers[link.maker]) return true;
  const auto is_product = [&](int reader) { return integers[reader] && steps[reader].kind == StepKind::product; };
  return std::any_of(link.readers.begin(), link.readers.end(), is_product);
}

bool Survey::lies_between_products(const Step& step, const StepSet& integers) const {
  if (step.result == kNone || links[step.result].has_float_reader) return false;
  const std::vector<int>& readers = links[step.result].readers;
  const auto has_levels = [&](int input) { return input == kNone || comes_in_levels(links[input], integers); };
  return std::all_of(readers.begin(), readers.end(), [&](int reader) -> bool { return integers[reader]; }) &&
         std::all_of(step.inputs.begin(), step.inputs.end(), has_levels);
}

StepSet Survey::integer_steps(StepSet allowed, Session& session) const {
  // A step that goes back to float takes its neighbours along, so the walks go both ways until none does.
  size_t dropped = 0;
  const auto check = [&](size_t step) {
    if (!allowed[step] || steps[step].kind == StepKind::product || lies_between_products(steps[step], allowed)) return;
    allowed[step] = false;
    ++dropped;
  };
  do {
    dropped = 0;
    for (size_t step = steps.size(); step > 0; --step) check(step - 1);
    for (size_t step = 0; step < steps.size(); ++step) check(step);
  } while (dropped > 0 && session.spend(std::ssize(steps) * kScalarWork));
  return allowed;
}

bool Survey::is_rounded(const Link& link, const StepSet& integers) const {
  if (link.is_inner) return false;
  if (link.maker != kNone && integers[link.maker] && steps[link.maker].kind == StepKind::movement) return false;
  return std::any_of(link.readers.begin(), link.readers.end(), [&](int reader) -> bool { return integers[reader]; });
}

void rewrite_steps(Graph& graph, const Survey& survey, const std::function<Expr(const Node&, size_t)>& rule) {
  std::map<ValueId, size_t> step_of;
  for (size_t step = 0; step < survey.steps.size(); ++step) step_of[survey.steps[step].output] = step;
  graph.rewrite([&](const Node& node) {
    const auto found = step_of.find(node.out().id());
    if (found == step_of.end()) return graph.absent();
    SENNET_ASSERT(node.name == survey.steps[found->second].name);
    return rule(node, found->second);
  });
}

}  // namespace sennet::importer
