#include "builder/compose.h"

#include "boundary/boundary.h"
#include "builder/renaming.h"
#include "builder/seams.h"
#include "legalize/legalize.h"
#include "onnx/node_order.h"

namespace sennet::importer {
namespace {

using NamedValue = Composition::NamedValue;

/// The names that any node of the graph reads.
NameSet names_read_in(const OnnxGraph& graph) {
  std::vector<std::string_view> names;
  for (const OnnxNode& node : graph.nodes) collect_reads(node, names);
  return {names.begin(), names.end()};
}

/// The outputs of the parts that neither a node of the builder nor a connection reads.
std::vector<Composition::Output> unread_outputs(const Composition& composition) {
  const NameSet read = names_read_in(composition.own_graph());
  std::unordered_set<BuilderId> connected;
  for (BuilderId id = 1; id <= composition.last_value(); ++id) connected.insert(composition.value(id)->connection);
  std::vector<Composition::Output> outputs;
  for (const Composition::Part& part : composition.parts()) {
    for (const BuilderId id : part.outputs) {
      if (!connected.contains(id) && !read.contains(Composition::own_name(id))) outputs.push_back({id});
    }
  }
  return outputs;
}

class Composer {
 public:
  Composer(const Composition& composition, Session& session)
      : composition_(composition),
        session_(session),
        renaming_(composition, session),
        outputs_(composition.outputs().begin(), composition.outputs().end()) {
    if (outputs_.empty()) outputs_ = unread_outputs(composition);
  }

  ComposedModel compose() {
    result_.onnx.opset = Builder::kOpset;
    result_.onnx.producer = "Sennet's builder";
    name_inputs_and_outputs();
    for (BuilderId part = 1; part <= std::ssize(composition_.parts()); ++part) add_part(part);
    append(renaming_.renamed(kNoId, composition_.own_graph(), nullptr));
    add_inputs();
    add_outputs();
    if (session_.failed()) return {};

    if (session_.options.outputs.empty() && !composition_.outputs().empty()) keep_what_outputs_need();
    drop_unread_constants();
    graph().size = size_of_graph(graph());
    if (has_free_sizes()) settle_free_sizes();
    return std::move(result_);
  }

 private:
  OnnxGraph& graph() { return result_.onnx.graph; }

  /// In the order in which they were added.
  std::vector<BuilderId> main_inputs() const {
    std::vector<BuilderId> ids;
    for (BuilderId id = 1; id <= composition_.last_value(); ++id) {
      if (composition_.value(id)->is_input && composition_.value(id)->subgraph == kNoId) ids.push_back(id);
    }
    return ids;
  }

  /// They ask first, so that they keep their names.
  void name_inputs_and_outputs() {
    for (const BuilderId id : main_inputs()) {
      if (composition_.value(id)->part == kNoId) renaming_.reserve(composition_.value(id)->name, id);
    }
    for (const auto& [id, name] : outputs_) {
      if (!name.empty()) renaming_.reserve(name, name == composition_.value(id)->name ? id : kNoId);
    }
    for (const Composition::Part& part : composition_.parts()) {
      for (const BuilderId id : part.inputs) {
        if (composition_.value(id)->connection == kNoId) renaming_.name_of(id);
      }
    }
    for (const auto& [id, name] : outputs_) {
      if (name.empty()) renaming_.name_of(id);
    }
  }

  /// Takes the nodes and initializers.
  void append(OnnxGraph more) {
    for (OnnxNode& node : more.nodes) graph().nodes.push_back(std::move(node));
    for (OnnxTensor& tensor : more.initializers) graph().initializers.push_back(std::move(tensor));
  }

  void add_part(BuilderId part) {
    const FilePart& file = *composition_.part(part)->file;
    const OnnxModel& model = file.model();
    const auto source = std::make_shared<NodeSource>(NodeSource{.file = file.title(), .opset = model.opset});
    append(renaming_.renamed(part, model.graph, source));
    for (const OnnxFunction& function : model.functions)
      result_.onnx.functions.push_back(renaming_.renamed(part, function));
    for (const FilePart::Memory& memory : file.memories()) {
      result_.memories.push_back({renaming_.name_of(part, memory.input), renaming_.name_of(part, memory.next)});
    }
    result_.onnx.metadata.insert(result_.onnx.metadata.end(), model.metadata.begin(), model.metadata.end());
    for (const std::string& warning : file.warnings()) session_.warn(warning);
  }

  /// A connected input becomes the result of a node, in place of any initializer.
  void add_inputs() {
    std::unordered_set<std::string> connected;
    for (const BuilderId id : main_inputs()) {
      const NamedValue& input = *composition_.value(id);
      const std::string name = renaming_.name_of(id);
      if (input.connection == kNoId) {
        graph().inputs.push_back({name, input.type});
        continue;
      }
      const NodeSource source = {
          .call = format("connect() from '{}' to '{}' of {}", composition_.value(input.connection)->name, input.name,
                         composition_.part(input.part)->file->title()),
          .legalize = connection_to(input.type, settled_)};
      graph().nodes.push_back({.op_type = "Identity",
                               .name = input.name,
                               .inputs = {renaming_.name_of(input.connection)},
                               .outputs = {name},
                               .source = std::make_shared<NodeSource>(source)});
      connected.insert(name);
    }
    has_connections_ = !connected.empty();
    std::erase_if(graph().initializers, [&](const OnnxTensor& tensor) { return connected.contains(tensor.name); });
  }

  void add_outputs() {
    std::unordered_set<std::string> added;
    for (const auto& [id, given] : outputs_) {
      const std::string own = renaming_.name_of(id);
      const std::string& name = given.empty() ? own : given;
      if (!added.insert(name).second) continue;
      if (name != own) graph().nodes.push_back({.op_type = "Identity", .inputs = {own}, .outputs = {name}});
      graph().outputs.push_back({name, composition_.value(id)->type});
    }
  }

  /// All that the outputs depend on. After a cycle, which the import will report, that is all there is.
  std::unordered_set<std::string> needed_names() {
    std::vector<std::string_view> names;
    for (const OnnxValue& output : graph().outputs) names.push_back(output.name);
    session_.spend(size_of_graph(graph()) * kScalarWork);
    const Result<std::vector<const OnnxNode*>> nodes = needed_nodes(graph(), names);
    for (const OnnxNode* node : *nodes) collect_reads(*node, names);
    for (size_t i = 0; !nodes && i < graph().inputs.size(); ++i) names.push_back(graph().inputs[i].name);
    std::unordered_set<std::string> needed;
    for (const std::string_view name : names) needed.emplace(name);
    return needed;
  }

  /// Returns whether it has added an output.
  bool add_next_of_memories(const std::unordered_set<std::string>& needed) {
    const size_t before = graph().outputs.size();
    for (const FilePart::Memory& memory : result_.memories) {
      if (!session_.spend(std::ssize(graph().outputs) * kScalarWork)) return false;
      if (needed.contains(memory.input) && std::ranges::count(graph().outputs, memory.next, &OnnxValue::name) == 0) {
        graph().outputs.push_back({memory.next});
      }
    }
    return graph().outputs.size() > before;
  }

  void keep_what_outputs_need() {
    std::unordered_set<std::string> needed = needed_names();
    // Carrying a memory may need further ones.
    while (session_.options.auto_state && add_next_of_memories(needed)) needed = needed_names();

    // As in a file, an input that nothing reads at all stays. So do the builder's own.
    for (const BuilderId id : main_inputs()) {
      if (composition_.value(id)->part == kNoId) needed.insert(renaming_.name_of(id));
    }
    const NameSet read = names_read_in(graph());
    std::erase_if(graph().inputs,
                  [&](const OnnxValue& input) { return read.contains(input.name) && !needed.contains(input.name); });
  }

  /// The asset would keep them as a file's named constants.
  void drop_unread_constants() {
    std::unordered_set<std::string> unread;
    for (const OnnxTensor& tensor : composition_.own_graph().initializers)
      unread.insert(renaming_.name_of(kNoId, tensor.name));
    for (const std::string_view name : names_read_in(graph())) unread.erase(std::string(name));
    for (const OnnxValue& output : graph().outputs) unread.erase(output.name);
    std::erase_if(graph().initializers, [&](const OnnxTensor& tensor) { return unread.contains(tensor.name); });
  }

  bool has_free_sizes() {
    const auto has_free_size = [](const OnnxValue& input) {
      return std::ranges::any_of(input.type.sizes, [](int64_t size) { return size < 1; });
    };
    return has_connections_ && std::ranges::any_of(graph().inputs, has_free_size);
  }

  /// A check in the run would stand between layers that could fuse, and only a trial shows which sizes reach a
  /// connection. Its errors are left to the import.
  void settle_free_sizes() {
    ImportOptions options = silent_options(session_);
    options.any_batch = false;
    Session trial(options);
    Graph trial_graph(trial);
    const Interface interface = legalize_model(trial_graph, result_.onnx);

    std::unordered_map<std::string_view, std::vector<int64_t>*> sizes;
    for (OnnxValue& input : graph().inputs) sizes[input.name] = &input.type.sizes;
    for (const auto [input, axis, size] : *settled_) {
      // A hidden state is no input of the file, and the options may have given an input its rank.
      const auto found = input < std::ssize(interface.inputs) ? sizes.find(interface.inputs[input].name) : sizes.end();
      if (found == sizes.end() || axis >= std::ssize(*found->second)) continue;
      int64_t& declared = (*found->second)[axis];
      if (declared < 1) declared = size;
    }
  }

  const Composition& composition_;
  Session& session_;
  Renaming renaming_;
  std::vector<Composition::Output> outputs_;
  std::shared_ptr<std::vector<SettledSize>> settled_ = std::make_shared<std::vector<SettledSize>>();
  bool has_connections_ = false;
  ComposedModel result_;
};

}  // namespace

ComposedModel compose(const Composition& composition, Session& session) {
  if (!composition.has_open_subgraph()) return Composer(composition, session).compose();
  session.report({ErrorCode::invalid_argument, "build(): a subgraph has been begun and not ended"});
  return {};
}

void carry_memories(const ComposedModel& model, Interface& interface) {
  for (const FilePart::Memory& memory : model.memories) {
    const int input = find_port(interface.inputs, memory.input);
    const int output = find_port(interface.outputs, memory.next);
    const bool is_paired = std::ranges::count(interface.states, input, &StateRecord::input) > 0;
    if (input >= 0 && output >= 0 && !is_paired)
      interface.states.push_back({.input = input, .output = output, .batch_axis = 0});
  }
}

}  // namespace sennet::importer
