#include "legalize/legalizer.h"

#include "asset/format.h"
#include "onnx/node_order.h"

namespace sennet::importer {

Legalizer::Legalizer(Graph& target, const OnnxModel& model) : graph(target), model_(model) {
  for (const OperatorDef* def : all_operators()) operators_[{def->domain, def->name}] = def;
  for (const OnnxFunction& function : model.functions)
    functions_[{function.domain, function.name, function.overload}] = &function;
}

Binding Legalizer::constant(const OnnxTensor& tensor) {
  if (!tensor.data) graph.fail(error(tensor.problem_code, "tensor '{}': {}", tensor.name, tensor.problem));
  return Binding::of(graph.constant(tensor.type, tensor.shape, tensor.data));
}

Binding Legalizer::look_up(std::string_view name) {
  for (const Scope* scope = scope_; scope; scope = scope->outer) {
    if (const auto found = scope->values.find(name); found != scope->values.end()) return found->second;
    if (const auto found = scope->initializers.find(name); found != scope->initializers.end())
      return constant(*found->second);
  }
  graph.fail(error(ErrorCode::invalid_model, "nothing produces the value '{}'", name));
  return {graph.absent()};
}

bool Legalizer::is_omitted(std::string_view name) const {
  const Scope* outermost = scope_;
  while (outermost->outer) outermost = outermost->outer;
  return name.empty() ||
         std::find(outermost->omitted.begin(), outermost->omitted.end(), name) != outermost->omitted.end();
}

std::vector<OnnxAttribute> Legalizer::resolve_references(const OnnxNode& node) const {
  const Scope* outermost = scope_;
  while (outermost->outer) outermost = outermost->outer;
  std::vector<OnnxAttribute> resolved;
  for (const OnnxAttribute& attribute : node.attributes) {
    const auto& given = outermost->call_attributes;
    const auto found =
        std::find_if(given.begin(), given.end(), [&](const OnnxAttribute& a) { return a.name == attribute.reference; });
    if (!attribute.reference.empty() && found != given.end()) resolved.emplace_back(*found).name = attribute.name;
  }
  return resolved;
}

void Legalizer::call_function(Call& call, const OnnxFunction& function) {
  Scope scope = {.opset = function.opset ? function.opset : call.opset};
  for (const OnnxAttribute& attribute : call.node.attributes) {
    if (const OnnxAttribute* given = call.attribute(attribute.name)) scope.call_attributes.push_back(*given);
  }
  scope.call_attributes.insert(scope.call_attributes.end(), function.defaults.begin(), function.defaults.end());
  std::vector<Binding> arguments;
  for (int i = 0; i < static_cast<int>(function.body.inputs.size()); ++i) {
    if (!call.has(i)) scope.omitted.push_back(function.body.inputs[i].name);
    arguments.push_back(call.has(i) ? call.binding(i) : Binding{graph.absent()});
  }
  const std::vector<Binding> results = run_body(function.body, scope, arguments);
  for (size_t i = 0; i < results.size(); ++i) call.bind(static_cast<int>(i), results[i]);
}

void Legalizer::dispatch(Call& call) {
  const OnnxNode& node = call.node;
  for (const CustomLayer& custom : graph.session.options.custom_layers) {
    if (custom.domain && custom.name && node.domain == custom.domain && node.op_type == custom.name)
      return legalize_custom(call, custom);
  }
  if (const auto found = functions_.find({node.domain, node.op_type, node.overload}); found != functions_.end())
    return call_function(call, *found->second);
  if (const auto found = operators_.find({node.domain, node.op_type}); found != operators_.end())
    return found->second->legalize(call);
  if (const std::string_view reason = refusal_of(node.domain, node.op_type); !reason.empty())
    return call.refuse("{} are not supported", reason);
  if (node.domain.empty()) return call.refuse("unknown operator; expected one of ONNX's, up to opset {}", kNewestOpset);
  call.refuse("unknown operator of domain '{}'; register a custom layer for it", node.domain);
}

void Legalizer::report(const OnnxNode& node, const Status& status, const std::vector<Binding>& inputs,
                       std::vector<Binding>& outputs) {
  const std::string text = format("{} node '{}': {}", node.op_type, label_of(node), status.message());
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
    return session.report(error(ErrorCode::limit_exceeded, "the model is past the max_nodes limit of {}",
                                session.options.limits.max_nodes));
  }
  graph.origin = label_of(node);
  std::vector<Binding> inputs;
  bool follows_an_error = false;
  for (const std::string& name : node.inputs) {
    inputs.push_back(is_omitted(name) ? Binding{graph.absent()} : look_up(name));
    follows_an_error |= !is_omitted(name) && !inputs.back() && !graph.failed();
  }
  const std::vector<OnnxAttribute> referenced = resolve_references(node);
  std::vector<const OnnxAttribute*> attributes;
  for (const auto* source : {&node.attributes, &referenced}) {
    for (const OnnxAttribute& attribute : *source) {
      if (attribute.reference.empty()) attributes.push_back(&attribute);
    }
  }

  Call call(*this, node, inputs, std::move(attributes), scope_->opset);
  const size_t errors_before = session.error_count();
  if (!graph.failed()) dispatch(call);
  std::vector<Binding> outputs = call.finish();
  const Status status = graph.take_error();
  // An error that only follows from another is not worth a message, but an unknown operator always is.
  follows_an_error |= session.error_count() > errors_before || (deferred_error_ && !deferred_error_->empty());
  if (!status &&
      (!follows_an_error || status.code() == ErrorCode::unsupported || status.code() > ErrorCode::invalid_input)) {
    report(node, status, inputs, outputs);
  } else if (!status) {
    outputs.assign(node.outputs.size(), {graph.absent()});
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!node.outputs[i].empty()) scope_->values.insert_or_assign(node.outputs[i], outputs[i]);
  }
}

std::vector<Binding> Legalizer::run(const OnnxGraph& body, Scope& scope, std::span<const std::string_view> wanted) {
  const int most_depth = std::min(graph.session.options.limits.max_depth, kMaxNesting / 4);
  if (depth_ > most_depth) {
    graph.fail(error(ErrorCode::limit_exceeded,
                     "subgraphs or functions nest past the max_depth limit of {}, or a function calls itself",
                     most_depth));
  }
  const Result<std::vector<const OnnxNode*>> order = needed_nodes(body, wanted);
  if (!order) graph.fail(order.status());
  if (graph.failed()) return std::vector<Binding>(wanted.size(), {graph.absent()});

  for (const OnnxTensor& tensor : body.initializers) scope.initializers[tensor.name] = &tensor;
  Scope* const caller = std::exchange(scope_, &scope);
  const std::string origin = graph.origin;
  ++depth_;
  for (size_t i = 0; i < order->size() && !graph.session.stopped() && (!deferred_error_ || deferred_error_->empty());
       ++i) {
    constexpr size_t kNodesPerReport = 64;
    if (i % kNodesPerReport == 0)
      graph.session.progress(depth_ > 1 ? 0 : 0.1f + 0.4f * static_cast<float>(i) / static_cast<float>(order->size()));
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
  for (size_t i = 0; i < std::min(arguments.size(), body.inputs.size()); ++i)
    scope.values.insert_or_assign(body.inputs[i].name, arguments[i]);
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
  (void)graph.take_error();  // About the outputs that the body never got to.
  graph.mark(LayerType::Fail,
             {graph.constant({shape_error.data(), DataType::uint8, {static_cast<int64_t>(shape_error.size())}},
                             DataType::uint8)});
  return {};
}

std::vector<Binding> Legalizer::run_main(const std::vector<std::pair<std::string_view, Binding>>& inputs,
                                         std::span<const std::string_view> wanted) {
  Scope scope = {.values = {inputs.begin(), inputs.end()}, .opset = model_.opset};
  std::vector<Binding> results = run(model_.graph, scope, wanted);
  if (const Status status = graph.take_error(); !status) graph.session.report(status);
  return results;
}

}  // namespace sennet::importer
