#include "legalize/variables.h"

#include "legalize/sequence.h"

namespace sennet::importer {

Expr guarded(Expr x, Expr holds, std::string_view problem) {
  Graph& graph = x.graph();
  if (const std::optional<double> known = holds.scalar()) {
    if (*known == 0) graph.fail(error(ErrorCode::invalid_input, "{}", problem));
    return x;
  }
  const std::string message = graph.origin + ": " + std::string(problem);
  const Expr text = graph.constant({message.data(), DataType::uint8, {std::ssize(message)}}, DataType::uint8);
  const Expr result = graph.variable(x.type(), Outline::of(x).instance(graph));
  graph.mark(LayerType::If, {holds});
  graph.write(result, {LayerType::Assign, {x}, numbers(AssignParams{AssignParams::branch_result})});
  graph.mark(LayerType::Else);
  graph.mark(LayerType::Fail, {text});
  graph.mark(LayerType::EndIf);
  return result;
}

Expr presence_of(Graph& graph, const Binding& binding) {
  return binding.is_present ? *binding.is_present : graph.scalar_int(1, DataType::boolean);
}

Form Form::merged(const Form& other) const {
  return {declared,
          is_sequence,
          is_optional || other.is_optional,
          data.merged(other.data),
          table.merged(other.table),
          tensors.merged(other.tensors)};
}

Form Form::without_sizes() const {
  const Outline any_table(Dims{Outline::kFree, PackedSequence::kColumns});
  return {declared,
          is_sequence,
          is_optional,
          data.without_sizes(),
          is_sequence ? any_table : table,
          tensors.without_sizes()};
}

Form Form::most_general() const {
  Form result = without_sizes();
  (is_sequence ? result.tensors : result.data) = Outline::any();
  return result;
}

void Variable::write(Expr& variable, Expr value, AssignParams::Role role) {
  if (!variable) variable = graph_.variable(value.type(), std::nullopt);
  graph_.write(variable, {LayerType::Assign, {value}, numbers(AssignParams{role})});
}

void Variable::assign(const Binding& value, AssignParams::Role role) {
  Form form = {value.declared, value.sequence != nullptr, value.is_present.has_value()};
  if (form_ && form_->is_sequence != form.is_sequence) {
    return graph_.fail(
        {ErrorCode::invalid_model, "a result of a branch or loop is a sequence in one place and a tensor in another"});
  }
  if (value.sequence) {
    const PackedSequence packed = value.sequence->pack(graph_, compute_type(value.declared));
    write(data_, packed.elements, role);
    write(table_, packed.table, role);
    form.data = Outline::of(packed.elements);
    form.table = Outline::of(packed.table);
    form.tensors = packed.outline;
  } else if (value.value) {
    write(data_, value.value, role);
    form.data = Outline::of(value.value);
  } else {
    write(data_, zeros(graph_.ints({0}), compute_type(value.declared)), role);
  }
  write(presence_, presence_of(graph_, value), role);
  form_ = form_ ? form_->merged(form) : form;
}

Variable Variable::copy() const {
  Variable result(graph_);
  result.write(result.data_, data_, AssignParams::copy);
  if (table_) result.write(result.table_, table_, AssignParams::copy);
  result.write(result.presence_, presence_, AssignParams::copy);
  result.form_ = form_;
  return result;
}

Binding Variable::read(const Form& form) const {
  graph_.set_variable_shape(data_, form.data.instance(graph_));
  graph_.set_variable_shape(table_, form.table.instance(graph_));
  graph_.set_variable_shape(presence_, Dims());
  Binding result = {form.is_sequence || form.data.is_empty() ? graph_.absent() : data_, form.declared};
  if (form.is_sequence)
    result.sequence = std::make_shared<Sequence>(Sequence{.packed = PackedSequence{data_, table_, form.tensors}});
  if (form.is_optional) result.is_present = presence_;
  return result;
}

}  // namespace sennet::importer
