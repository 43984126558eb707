#include "tool/model_chain.h"

#include <algorithm>
#include <set>

#include "core/names.h"
#include "sennet/builder.h"
#include "tool/failure.h"
#include "tool/text.h"

namespace sennet::tool {
namespace {

using Value = Builder::Value;

/// A file in the builder.
struct Link {
  std::string path;
  Builder::Part part;
  std::vector<Value> inputs;
  std::vector<Value> outputs;
  /// The names of the values that a later file reads.
  std::set<std::string_view> passed_on;
};

std::string list_of_names(const std::vector<Value>& values) {
  std::vector<std::string> names;
  for (const Value& value : values) names.push_back(in_quotes(value.name()));
  return names.empty() ? "none" : join(names, ", ");
}

class ChainBuilder {
 public:
  ChainBuilder(const ModelChain& chain, const ImportOptions& options)
      : chain_(chain),
        builder_({.allocator = options.allocator, .limits = options.limits, .follow_links = options.follow_links}),
        is_used_(chain.connections.size()) {}

  Result<Model> build(const ImportOptions& options) {
    for (const std::string& path : chain_.paths) {
      Link link = read(path);
      if (!builder_.status()) return builder_.status();
      if (!links_.empty()) connect_inputs(link);
      links_.push_back(std::move(link));
    }
    if (const auto unused = std::ranges::find(is_used_, false); unused != is_used_.end()) {
      const auto& [from, to] = chain_.connections[unused - is_used_.begin()];
      throw UsageError("--connect: no file with the value " + in_quotes(from) + " comes before one with the input " +
                       in_quotes(to));
    }
    for (auto link = links_.rbegin(); link != links_.rend(); ++link) {
      for (const Value& output : link->outputs) {
        if (!link->passed_on.contains(output.name())) builder_.output(output);
      }
    }
    return builder_.build(options);
  }

 private:
  Link read(const std::string& path) {
    Link link = {.path = path, .part = builder_.add_model(path.c_str())};
    for (int i = 0; i < link.part.input_count(); ++i) link.inputs.push_back(link.part.input(i));
    for (int i = 0; i < link.part.output_count(); ++i) link.outputs.push_back(link.part.output(i));
    return link;
  }

  void connect(Link& from, Value value, Value input) {
    builder_.connect(value, input);
    from.passed_on.insert(value.name());
  }

  bool connect_as_asked(Value input) {
    for (size_t i = 0; i < chain_.connections.size(); ++i) {
      const auto& [from, to] = chain_.connections[i];
      for (auto link = links_.rbegin(); link != links_.rend() && runtime::is_named(input.name(), to); ++link) {
        const Value value = link->part.find(from);
        if (!builder_.take_error()) continue;
        connect(*link, value, input);
        is_used_[i] = true;
        return true;
      }
    }
    return false;
  }

  bool connect_by_name(Value input) {
    Link& before = links_.back();
    const auto output = std::ranges::find(before.outputs, input.name(), &Value::name);
    if (output != before.outputs.end()) connect(before, *output, input);
    return output != before.outputs.end();
  }

  void connect_inputs(const Link& link) {
    bool is_connected = false;
    for (const Value& input : link.inputs) is_connected |= connect_as_asked(input) || connect_by_name(input);
    if (is_connected) return;

    Link& before = links_.back();
    if (before.outputs.size() != link.inputs.size()) {
      throw UsageError("give --connect OUT=IN to say which outputs of " + printable(before.path) + " (" +
                       list_of_names(before.outputs) + ") go to which inputs of " + printable(link.path) + " (" +
                       list_of_names(link.inputs) + ")");
    }
    for (size_t i = 0; i < link.inputs.size(); ++i) connect(before, before.outputs[i], link.inputs[i]);
  }

  const ModelChain& chain_;
  Builder builder_;
  std::vector<Link> links_;
  /// For each of the chain's connections.
  std::vector<bool> is_used_;
};

}  // namespace

Result<Model> ModelChain::import_all(const ImportOptions& options) const {
  if (paths.size() == 1) return import_onnx(paths.front().c_str(), options);
  return ChainBuilder(*this, options).build(options);
}

}  // namespace sennet::tool
