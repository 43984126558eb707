#include "legalize/formulas/variables.h"

#include "legalize/formulas/sequence.h"

namespace sennet::importer {

Expr presence_of(Graph& graph, const Binding& binding) {
  return binding.is_present ? *binding.is_present : graph.scalar_int(1, DataType::boolean);
}

Form Form::merged(const Form& other) const {
  return {
      .declared = declared,
      .is_sequence = is_sequence,
      .is_optional = is_optional || other.is_optional,
      .data = data.merged(other.data),
      .table = table.merged(other.table),
      .tensors = tensors.merged(other.tensors),
  };
}

Form Form::without_sizes() const {
  Form result = *this;
  result.data = data.without_sizes();
  if (is_sequence) result.table = Outline(Dims{Outline::kFree, PackedSequence::kColumns});
  result.tensors = tensors.without_sizes();
  return result;
}

Form Form::most_general() const {
  Form result = without_sizes();
  if (is_sequence) {
    result.tensors = Outline::any();
  } else {
    result.data = Outline::any();
  }
  return result;
}

void Variable::write(Expr& variable, Expr value, AssignParams::Role role) {
  if (!variable) variable = graph_.variable(value.type(), std::nullopt);
  graph_.write(variable, {LayerType::Assign, {value}, numbers(AssignParams{role})});
}

void Variable::assign(const Binding& value, AssignParams::Role role) {
  Form form = {.declared = value.declared,
               .is_sequence = value.sequence != nullptr,
               .is_optional = value.is_present.has_value()};
  if (form_ && form_->is_sequence != form.is_sequence) {
    graph_.fail(
        {ErrorCode::invalid_model, "a result of a branch or loop is a sequence in one place and a tensor in another"});
    return;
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
    // An empty optional still writes, so that the variable is defined on every path.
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
  if (form.is_sequence) {
    result.sequence = std::make_shared<Sequence>(Sequence{.packed = PackedSequence{data_, table_, form.tensors}});
  }
  if (form.is_optional) result.is_present = presence_;
  return result;
}

}  // namespace sennet::importer
