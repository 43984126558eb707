#include "legalize/formulas/guard.h"
#include "legalize/formulas/sequence.h"
#include "legalize/formulas/variables.h"
#include "legalize/operators.h"

// Optionals do not exist at run time. One is the value that it may hold, and a bool scalar that says whether it does.
namespace sennet::importer {
namespace {

void make_optional(Call& call) {
  Graph& graph = call.graph;
  const OnnxAttribute* attribute = call.attribute("type");
  Binding result = {graph.absent()};
  if (call.has(kFirstInput)) {
    result = call.binding(kFirstInput);
  } else if (!attribute || !attribute->type) {
    call.require(false, "it needs an input or a type");
    return;
  } else {
    const Result<DataType> type = supported_type(attribute->type->element);
    if (!type) {
      graph.fail(type.status());
      return;
    }
    const OnnxType::Kind kind = attribute->type->kind;
    if (kind == OnnxType::sequence || kind == OnnxType::optional_sequence) result = sequence_binding(graph, {}, *type);
    result.declared = *type;
  }
  result.is_present = graph.scalar_int(call.has(kFirstInput), DataType::boolean);
  call.bind(std::move(result));
}

void optional_has_element(Call& call) {
  const Expr answer = call.has(kFirstInput) ? presence_of(call.graph, call.binding(kFirstInput))
                                            : call.graph.scalar_int(0, DataType::boolean);
  call.out_as(answer, DataType::boolean);
}

void optional_get_element(Call& call) {
  constexpr std::string_view kProblem = "the optional is empty";
  Binding result = call.binding(kFirstInput);
  const Expr is_present = presence_of(call.graph, result);
  result.is_present.reset();
  if (!result || is_present.scalar() == 0) {
    call.graph.fail(error(ErrorCode::invalid_input, "{}", kProblem));
    return;
  }
  if (is_present.is_constant()) {
    call.bind(std::move(result));
    return;
  }
  if (!result.sequence) {
    call.out_as(guarded(result.value, is_present, kProblem), result.declared);
    return;
  }
  PackedSequence packed = result.sequence->pack(call.graph, compute_type(result.declared));
  packed.elements = guarded(packed.elements, is_present, kProblem);
  packed.table = guarded(packed.table, is_present, kProblem);
  out_sequence(call, {.packed = packed}, result.declared);
}

constexpr OperatorDef kOperators[] = {
    {"Optional", 15, make_optional},
    {"OptionalGetElement", 15, optional_get_element},
    {"OptionalHasElement", 15, optional_has_element},
};

}  // namespace

std::span<const OperatorDef> optional_operators() { return kOperators; }

}  // namespace sennet::importer
