#include "boundary/free_batch.h"
#include "boundary/free_batch_roles.h"
#include "platform/assert.h"

// The proof that rows stay apart. It goes through the layers in order, and finds for each value how it relates to the
// same value in a run of one row: its role. A layer for which free_batch_rules.cpp has no answer ends the proof.
//
// Whatever rewrote the graph while it was built holds for a batch of 1, so only the finished graph needs looking at.
namespace sennet::importer {
namespace {

Status batch_refusal(const Node& node, std::string_view reason) {
  return error(ErrorCode::unsupported, "node '{}' prevents a free batch: {}", node.name, reason);
}

/// All outputs have the role of the first, but for a Recurrent's last states, which have no axis of steps.
BatchRole role_of_output(const Node& node, size_t output, const BatchRole& of_first) {
  const bool is_last_state = node.type == LayerType::Recurrent && output > 0;
  return is_last_state && of_first.kind == BatchRole::rows ? BatchRole::rows_at(0, of_first.place.outer) : of_first;
}

/// Records the roles of the node's outputs. False if there is no proof of them.
bool prove_node(BatchRoles& roles, const Node& node) {
  const auto is_shared = [&](const Expr& x) { return roles.is(x, BatchRole::shared); };
  const bool is_all_shared = std::all_of(node.inputs.begin(), node.inputs.end(), is_shared);
  // All rows go the same way through branches and loops.
  if (definition(node.type).has(kControl) || node.outputs.empty()) return is_all_shared;
  // It has no elements, so the loop's own writes decide the variable's role.
  if (node.type == LayerType::Assign && node.as<AssignParams>().role == AssignParams::empty_stack) return true;

  // Rows that shared a draw would all take it from the first one's stream.
  const bool stays_shared = is_all_shared && node.type != LayerType::Random;
  const ProvedRole of_first = stays_shared ? BatchRole() : role_of_result(roles, node);
  if (!of_first) return false;
  for (size_t index = 0; index < node.outputs.size(); ++index) {
    const Expr output = node.out(index);
    const BatchRole role = role_of_output(node, index, *of_first);
    if (role.kind == BatchRole::rows && !roles.is_whole_rows(output.size(role.place.axis))) return false;
    if (output.value().kind == Value::variable && !roles.may_write(output, role)) return false;
    roles.record(output, role);
  }
  return true;
}

Status refusal_of_layer(const BatchRoles& roles, const Node& node) {
  const auto is_sizes = [&](const Expr& x) { return roles.is(x, BatchRole::sizes); };
  if (std::any_of(node.inputs.begin(), node.inputs.end(), is_sizes)) {
    return batch_refusal(node, format("its {} depends on the number of rows", layer_name(node.type)));
  }
  return batch_refusal(node, format("its {} may mix the rows, or fixes their number", layer_name(node.type)));
}

/// A caller must find the rows of an output one after another along their axis.
Status check_output_rows(const BatchRoles& roles, const Expr& output) {
  const BatchRole& role = roles.role_of(output);
  if (role.kind == BatchRole::shared || (role.kind == BatchRole::rows && role.place.outer == 1)) return {};
  SENNET_ASSERT(output.producer() || !output.value().writers.empty());
  const Node& source = output.producer() ? *output.producer() : *output.value().writers.back();
  if (role.kind == BatchRole::rows)
    return batch_refusal(source, "it gives an output in which the rows are interleaved");
  return batch_refusal(source, "it gives an output that depends on the number of rows");
}

Status prove_rows_apart(Graph& graph, Dim batch) {
  BatchRoles roles(graph, batch);
  for (const Expr& input : graph.inputs) {
    const bool has_rows = input.rank() > 0 && roles.is_whole_rows(input.size(0));
    roles.record(input, has_rows ? BatchRole::rows_at(0) : BatchRole());
  }
  // A copy, since following sizes adds constants to the graph.
  const std::vector<Node*> nodes = graph.sweep();
  for (const Node* node : nodes) {
    if (!prove_node(roles, *node)) return refusal_of_layer(roles, *node);
  }
  for (const Expr& output : graph.roots) {
    if (Status status = check_output_rows(roles, output); !status) return status;
  }
  return {};
}

}  // namespace

void check_free_batch(Graph& graph, Dim batch) {
  const Status status = prove_rows_apart(graph, batch);
  if (!status) graph.session.report(status);
}

}  // namespace sennet::importer
