#include "legalize/legalizer.h"

#include "legalize/formulas/classic.h"
#include "legalize/formulas/guard.h"
#include "onnx/node_order.h"
#include "platform/assert.h"

// Errors travel in two steps. The graph keeps the first error of the current node, and legalize() then decides what it
// becomes: a message, a warning, or a Fail layer in a block that may never run.
namespace sennet::importer {
namespace {

/// The part of an import's progress, from 0 to 1, that the nodes of the main graph take. Reading comes before it, and
/// the passes after.
constexpr float kProgressAtFirstNode = 0.1f;
constexpr float kProgressOfAllNodes = 0.4f;
/// A report is also the host's chance to cancel. Most nodes are too quick to be worth a callback each.
constexpr size_t kNodesPerReport = 64;

float progress_at(size_t node, size_t count) {
  return kProgressAtFirstNode + kProgressOfAllNodes * static_cast<float>(node) / static_cast<float>(count);
}

/// What an error starts with.
std::string title_of(const OnnxNode& node) {
  if (node.source && !node.source->call.empty()) return node.source->call;
  const std::string title = format("{} node '{}'", node.op_type, label_of(node));
  return node.source ? node.source->file + ": " + title : title;
}

}  // namespace

Legalizer::Legalizer(Graph& target, const OnnxModel& model) : graph(target), model_(model) {
  for (const OnnxNode& node : model.graph.nodes) is_classic_ |= node.domain == kClassic;
  for (const OnnxFunction& function : model.functions) {
    functions_[{function.domain, function.name, function.overload}] = &function;
  }
}

Binding Legalizer::constant(const OnnxTensor& tensor) {
  if (!tensor.strings.empty() && is_classic_) return text_labels(graph, tensor.strings);
  if (!tensor.data) graph.fail(error(tensor.problem_code, "tensor '{}': {}", tensor.name, tensor.problem));
  return Binding::of(graph.constant(tensor.type, tensor.shape, tensor.data));
}

Binding Legalizer::look_up(std::string_view name) {
  for (const Scope* scope = scope_; scope; scope = scope->outer) {
    if (const auto found = scope->values.find(name); found != scope->values.end()) return found->second;
    if (const auto found = scope->initializers.find(name); found != scope->initializers.end()) {
      return constant(*found->second);
    }
  }
  graph.fail(error(ErrorCode::invalid_model, "nothing produces the value '{}'", name));
  return {graph.absent()};
}

const Legalizer::Scope& Legalizer::outermost_scope() const {
  SENNET_ASSERT(scope_ != nullptr);
  const Scope* scope = scope_;
  while (scope->outer) scope = scope->outer;
  return *scope;
}

bool Legalizer::is_omitted(std::string_view name) const {
  return name.empty() || outermost_scope().omitted.contains(name);
}

std::vector<NamedAttribute> Legalizer::attributes_of(const OnnxNode& node) const {
  const auto& call_attributes = outermost_scope().call_attributes;
  std::vector<NamedAttribute> attributes;
  for (const OnnxAttribute& attribute : node.attributes) {
    if (attribute.reference.empty()) {
      attributes.push_back({attribute.name, &attribute});
    } else if (const auto given = call_attributes.find(attribute.reference); given != call_attributes.end()) {
      attributes.push_back({attribute.name, given->second});
    }
  }
  return attributes;
}

const OnnxFunction* Legalizer::function_for(const OnnxNode& node) const {
  const auto found = functions_.find({node.domain, node.op_type, node.overload});
  return found == functions_.end() ? nullptr : found->second;
}

bool Legalizer::check_depth(int depth) {
  const int most = graph.session.most_depth();
  if (depth > most) {
    graph.fail(error(ErrorCode::limit_exceeded, "subgraphs or functions nest past the max_depth limit of {}", most));
  }
  return !graph.failed();
}

Status Legalizer::too_many_nodes() const {
  return error(ErrorCode::limit_exceeded,
               "with its functions and loops expanded, the model is past the max_nodes limit of {}",
               graph.session.options.limits.max_nodes);
}

int64_t Legalizer::count_nodes(const OnnxGraph& body, int depth) {
  int64_t count = 0;
  for (auto node = body.nodes.begin(); node != body.nodes.end() && check_depth(depth); ++node) {
    count += 1;
    for (const OnnxAttribute& attribute : node->attributes) {
      if (attribute.graph) count += count_nodes(*attribute.graph, depth + 1);
    }
    if (const OnnxFunction* function = function_for(*node)) {
      const auto [known, is_new] = node_counts_.emplace(function, -1);
      if (is_new) known->second = count_nodes(function->body, depth + 1);
      if (known->second < 0) {
        graph.fail(error(ErrorCode::invalid_model, "the function '{}' calls itself", function->name));
      }
      count += std::max<int64_t>(known->second, 0);
    }
    if (count > std::min<int64_t>(graph.session.options.limits.max_nodes, INT32_MAX)) graph.fail(too_many_nodes());
  }
  return count;
}

void Legalizer::call_function(Call& call, const OnnxFunction& function) {
  Scope scope = {.opset = function.opset ? function.opset : call.opset};
  for (const OnnxAttribute& attribute : call.node.attributes) {
    if (const OnnxAttribute* given = call.attribute(attribute.name)) {
      scope.call_attributes.emplace(attribute.name, given);
    }
  }
  // The defaults come second, so they fill only what the call leaves out.
  for (const OnnxAttribute& fallback : function.defaults) scope.call_attributes.emplace(fallback.name, &fallback);
  std::vector<Binding> arguments;
  for (int i = 0; i < static_cast<int>(function.body.inputs.size()); ++i) {
    if (!call.has(i)) scope.omitted.insert(function.body.inputs[i].name);
    arguments.push_back(call.has(i) ? call.binding(i) : Binding{graph.absent()});
  }
  const std::vector<Binding> results = run_body(function.body, scope, arguments);
  for (size_t i = 0; i < results.size(); ++i) call.bind(static_cast<int>(i), results[i]);
}

void Legalizer::dispatch(Call& call) {
  const OnnxNode& node = call.node;
  if (handles_text(call)) return;
  if (node.source && node.source->legalize) {
    node.source->legalize(call);
    return;
  }
  for (const CustomLayer& custom : graph.session.options.custom_layers) {
    if (custom.domain && custom.name && node.domain == custom.domain && node.op_type == custom.name) {
      legalize_custom(call, custom);
      return;
    }
  }
  if (const OnnxFunction* function = function_for(node)) {
    call_function(call, *function);
  } else if (const OperatorDef* def = find_operator(node.domain, node.op_type)) {
    def->legalize(call);
  } else if (const std::string_view reason = refusal_of(node.domain, node.op_type); !reason.empty()) {
    call.refuse("{} are not supported", reason);
  } else if (node.domain == "com.microsoft.nchwc") {
    call.refuse("ONNX Runtime laid this file out for one CPU; import the original, or save it at ORT_ENABLE_EXTENDED");
  } else if (node.domain.empty()) {
    call.refuse("unknown operator; expected one of ONNX's, up to opset {}", kNewestOpset);
  } else {
    call.refuse("unknown operator of domain '{}'; register a custom layer for it", node.domain);
  }
}

void Legalizer::report(const OnnxNode& node, const Status& status, const std::vector<Binding>& inputs,
                       std::vector<Binding>& outputs) {
  const std::string text = format("{}: {}", title_of(node), status.message());
  const bool is_in_model = status.code() == ErrorCode::invalid_model || status.code() == ErrorCode::invalid_input ||
                           status.code() == ErrorCode::unsupported;
  outputs.assign(node.outputs.size(), {graph.absent()});
  if (status.code() == ErrorCode::invalid_input && deferred_error_) {
    *deferred_error_ = text;
  } else if (graph.session.options.allow_unsupported && is_in_model) {
    graph.session.warn(text + "; its first input is passed through, so results are wrong");
    outputs.assign(node.outputs.size(), !inputs.empty() && inputs[0] ? inputs[0] : Binding::of(graph.scalar(0)));
  } else {
    graph.session.report({status.code(), text});
  }
}

void Legalizer::legalize(const OnnxNode& node) {
  Session& session = graph.session;
  if (++visited_nodes_ > session.options.limits.max_nodes) {
    session.report(too_many_nodes());
    return;
  }
  graph.origin = label_of(node);

  // An input that is empty without an error here has been lost to that of an earlier node.
  std::vector<Binding> inputs;
  bool follows_an_error = false;
  for (const std::string& name : node.inputs) {
    inputs.push_back(is_omitted(name) ? Binding{graph.absent()} : look_up(name));
    follows_an_error |= !is_omitted(name) && !inputs.back() && !graph.failed();
  }

  Call call(*this, node, inputs, attributes_of(node), node.source ? node.source->opset : scope_->opset);
  const size_t errors_before = session.error_count();
  const auto states_before = std::ssize(hidden_states);
  if (!graph.failed()) dispatch(call);
  std::vector<Binding> outputs = call.finish();
  const Status status = graph.take_error();
  // The import may go on without a node that has failed, which then has no state.
  if (!status) hidden_states.erase(hidden_states.begin() + states_before, hidden_states.end());

  // An error that only follows from another is not worth a message, but an unknown operator or a limit always is.
  follows_an_error |= session.error_count() > errors_before || has_deferred_error();
  const bool stands_alone = status.code() == ErrorCode::unsupported || status.code() > ErrorCode::invalid_input;
  if (!status && (!follows_an_error || stands_alone)) {
    report(node, status, inputs, outputs);
  } else if (!status) {
    outputs.assign(node.outputs.size(), {graph.absent()});
  }
  define_outputs(node, outputs);
}

void Legalizer::define_outputs(const OnnxNode& node, const std::vector<Binding>& outputs) {
  SENNET_ASSERT(outputs.size() == node.outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::string& name = node.outputs[i];
    if (name.empty()) continue;
    const bool is_new = !scope_->initializers.contains(name) && scope_->values.emplace(name, outputs[i]).second;
    if (!is_new) {
      graph.session.report(error(ErrorCode::invalid_model,
                                 "{} node '{}': its output '{}' is already an input or an initializer", node.op_type,
                                 label_of(node), name));
    }
  }
}

void Legalizer::declare_initializers(const OnnxGraph& body, Scope& scope) {
  for (const OnnxTensor& tensor : body.initializers) {
    const auto [first, is_new] = scope.initializers.emplace(tensor.name, &tensor);
    // Some exporters repeat an initializer, which is harmless. Equal constants are one value.
    if (!is_new && tensor.data && constant(*first->second).stored() != constant(tensor).stored()) {
      graph.fail(error(ErrorCode::invalid_model, "the initializer '{}' is defined twice", tensor.name));
    }
  }
}

std::vector<Binding> Legalizer::run(const OnnxGraph& body, Scope& scope, std::span<const std::string_view> wanted) {
  // Functions, loops and SequenceMap walk one body many times.
  if (!check_depth(depth_) || !graph.session.spend(body.size * kScalarWork)) {
    return std::vector<Binding>(wanted.size(), {graph.absent()});
  }
  const Result<std::vector<const OnnxNode*>> order = needed_nodes(body, wanted);
  if (!order) graph.fail(order.status());
  declare_initializers(body, scope);
  if (graph.failed()) return std::vector<Binding>(wanted.size(), {graph.absent()});

  Scope* const caller = std::exchange(scope_, &scope);
  const std::string origin = graph.origin;
  ++depth_;
  for (size_t i = 0; i < order->size() && !graph.session.stopped() && !has_deferred_error(); ++i) {
    if (i % kNodesPerReport == 0) graph.session.progress(depth_ > 1 ? 0 : progress_at(i, order->size()));
    legalize(*(*order)[i]);
  }
  std::vector<Binding> results;
  for (const std::string_view name : wanted) results.push_back(look_up(name));
  --depth_;
  graph.origin = origin;
  scope_ = caller;
  return results;
}

std::vector<Binding> Legalizer::run_body(const OnnxGraph& body, Scope& scope, const std::vector<Binding>& arguments) {
  // Old files list a subgraph's initializers among its inputs.
  if (arguments.size() > body.inputs.size() || arguments.size() + body.initializers.size() < body.inputs.size()) {
    graph.fail(
        error(ErrorCode::invalid_model, "its body has {} inputs, expected {}", body.inputs.size(), arguments.size()));
  }
  for (size_t i = 0; i < std::min(arguments.size(), body.inputs.size()); ++i) {
    scope.values.insert_or_assign(body.inputs[i].name, arguments[i]);
  }
  std::vector<std::string_view> wanted;
  for (const OnnxValue& output : body.outputs) wanted.push_back(output.name);
  return run(body, scope, wanted);
}

std::vector<Binding> Legalizer::run_subgraph(const OnnxGraph& body, const std::vector<Binding>& arguments,
                                             bool may_not_run) {
  Scope scope = {.outer = scope_, .opset = scope_->opset};
  std::string shape_error;
  std::string* const outer_error = std::exchange(deferred_error_, may_not_run ? &shape_error : deferred_error_);
  std::vector<Binding> results = run_body(body, scope, arguments);
  deferred_error_ = outer_error;
  if (shape_error.empty()) return results;

  // The body stopped at a shape error, which now fails the runs that get here.
  (void)graph.take_error();  // About the outputs that the body never got to.
  graph.mark(LayerType::Fail, {text_constant(graph, shape_error)});
  return {};
}

std::vector<Binding> Legalizer::run_main(const std::vector<std::pair<std::string_view, Binding>>& inputs,
                                         std::span<const std::string_view> wanted) {
  Scope scope = {.values = {inputs.begin(), inputs.end()}, .opset = model_.opset};
  // Counting refuses functions that multiply each other before any of them takes memory.
  if (!functions_.empty()) count_nodes(model_.graph, 0);
  std::vector<Binding> results = run(model_.graph, scope, wanted);
  if (const Status status = graph.take_error(); !status) graph.session.report(status);
  return results;
}

}  // namespace sennet::importer
