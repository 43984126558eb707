#include "legalize/legalizer.h"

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
  return name.empty() || outermost->omitted.contains(name);
}

std::vector<NamedAttribute> Legalizer::attributes_of(const OnnxNode& node) const {
  const Scope* outermost = scope_;
  while (outermost->outer) outermost = outermost->outer;
  std::vector<NamedAttribute> attributes;
  for (const OnnxAttribute& attribute : node.attributes) {
    if (attribute.reference.empty()) {
      attributes.push_back({attribute.name, &attribute});
    } else if (const auto given = outermost->call_attributes.find(attribute.reference);
               given != outermost->call_attributes.end()) {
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
  if (depth > most)
    graph.fail(error(ErrorCode::limit_exceeded, "subgraphs or functions nest past the max_depth limit of {}", most));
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
    for (const OnnxAttribute& attribute : node->attributes)
      count += attribute.graph ? count_nodes(*attribute.graph, depth + 1) : 0;
    if (const OnnxFunction* function = function_for(*node)) {
      const auto [known, is_new] = node_counts_.emplace(function, -1);
      if (is_new) known->second = count_nodes(function->body, depth + 1);
      if (known->second < 0)
        graph.fail(error(ErrorCode::invalid_model, "the function '{}' calls itself", function->name));
      count += std::max<int64_t>(known->second, 0);
    }
    if (count > std::min<int64_t>(graph.session.options.limits.max_nodes, INT32_MAX)) graph.fail(too_many_nodes());
  }
  return count;
}

void Legalizer::call_function(Call& call, const OnnxFunction& function) {
  Scope scope = {.opset = function.opset ? function.opset : call.opset};
  for (const OnnxAttribute& attribute : call.node.attributes) {
    if (const OnnxAttribute* given = call.attribute(attribute.name))
      scope.call_attributes.emplace(attribute.name, given);
  }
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
  for (const CustomLayer& custom : graph.session.options.custom_layers) {
    if (custom.domain && custom.name && node.domain == custom.domain && node.op_type == custom.name)
      return legalize_custom(call, custom);
  }
  if (const OnnxFunction* function = function_for(node)) return call_function(call, *function);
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
  if (++visited_nodes_ > session.options.limits.max_nodes) return session.report(too_many_nodes());
  graph.origin = label_of(node);
  std::vector<Binding> inputs;
  bool follows_an_error = false;
  for (const std::string& name : node.inputs) {
    inputs.push_back(is_omitted(name) ? Binding{graph.absent()} : look_up(name));
    follows_an_error |= !is_omitted(name) && !inputs.back() && !graph.failed();
  }
  Call call(*this, node, inputs, attributes_of(node), scope_->opset);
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
    const std::string& name = node.outputs[i];
    if (name.empty() || (!scope_->initializers.contains(name) && scope_->values.emplace(name, outputs[i]).second))
      continue;
    session.report(error(ErrorCode::invalid_model,
                         "{} node '{}': its output '{}' is already an input or an initializer", node.op_type,
                         label_of(node), name));
  }
}

void Legalizer::declare_initializers(const OnnxGraph& body, Scope& scope) {
  for (const OnnxTensor& tensor : body.initializers) {
    const auto [first, is_new] = scope.initializers.emplace(tensor.name, &tensor);
    // Some exporters repeat an initializer, which is harmless. Equal constants are one value.
    if (!is_new && tensor.data && constant(*first->second).stored() != constant(tensor).stored())
      graph.fail(error(ErrorCode::invalid_model, "the initializer '{}' is defined twice", tensor.name));
  }
}

std::vector<Binding> Legalizer::run(const OnnxGraph& body, Scope& scope, std::span<const std::string_view> wanted) {
  // Functions, loops and SequenceMap walk one body many times.
  if (!check_depth(depth_) || !graph.session.spend(body.size * kScalarWork))
    return std::vector<Binding>(wanted.size(), {graph.absent()});
  const Result<std::vector<const OnnxNode*>> order = needed_nodes(body, wanted);
  if (!order) graph.fail(order.status());
  declare_initializers(body, scope);
  if (graph.failed()) return std::vector<Binding>(wanted.size(), {graph.absent()});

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
  // Counting refuses functions that multiply each other before any of them takes memory.
  if (!functions_.empty()) count_nodes(model_.graph, 0);
  std::vector<Binding> results = run(model_.graph, scope, wanted);
  if (const Status status = graph.take_error(); !status) graph.session.report(status);
  return results;
}

}  // namespace sennet::importer
