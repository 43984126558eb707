#include "builder/composition.h"

#include "core/names.h"

// The calls that concern parts, inputs, outputs and subgraphs. composition_nodes.cpp has nodes and constants.
namespace sennet::importer {

Composition::Composition(const BuilderOptions& options)
    : options_(options), heap_(options.allocator, options.limits.max_memory), open_(1) {}

const Composition::Part* Composition::part(BuilderId id) const {
  return id > 0 && id <= std::ssize(parts_) ? &parts_[id - 1] : nullptr;
}

const Composition::NamedValue* Composition::value(BuilderId id) const {
  return id > 0 && id <= last_value() ? &values_[id - 1] : nullptr;
}

BuilderId Composition::new_value(NamedValue value) {
  values_.push_back(std::move(value));
  return last_value();
}

const char* Composition::obstacle_to_reading(BuilderId id) const {
  if (id == kNoId) return "is empty";
  if (!value(id)) return "comes from a call that failed, or from another builder";
  if (std::ranges::count(open_, value(id)->subgraph, &OpenGraph::id) == 0) return "lies in a subgraph that has ended";
  return nullptr;
}

Result<BuilderId> Composition::add_model(const char* path) {
  if (!path) return Status(ErrorCode::invalid_argument, "add_model(): the path is null");
  return add_part([&](FilePart& file) { return file.read(path); });
}

Result<BuilderId> Composition::add_model(std::span<const std::byte> contents) {
  return add_part([&](FilePart& file) { return file.read(contents, format("model {}", parts_.size() + 1)); });
}

Result<BuilderId> Composition::add_part(const std::function<Status(FilePart&)>& read) {
  if (has_open_subgraph()) return Status(ErrorCode::invalid_argument, "add_model(): a subgraph cannot hold a model");
  auto file = std::make_unique<FilePart>(options_, heap_.limit() - heap_.held());
  if (const Status status = read(*file); !status) return error(status.code(), "add_model(): {}", status.message());
  // The file had only the room that is left, so this fits.
  heap_.count(file->held_memory());

  const OnnxGraph& graph = file->model().graph;
  Part& added = parts_.emplace_back(Part{.file = std::move(file)});
  const auto id = static_cast<BuilderId>(parts_.size());
  std::unordered_set<std::string_view> initialized;
  for (const OnnxTensor& tensor : graph.initializers) initialized.insert(tensor.name);
  for (const OnnxValue& input : graph.inputs) {
    if (added.values.contains(input.name)) continue;
    const BuilderId value_id = value_in_part(id, input.name);
    values_[value_id - 1].is_input = true;
    values_[value_id - 1].type = input.type;
    if (!initialized.contains(input.name)) added.inputs.push_back(value_id);
  }
  for (const OnnxValue& output : graph.outputs) {
    added.outputs.push_back(value_in_part(id, output.name));
    NamedValue& named = values_[added.outputs.back() - 1];
    if (!named.is_input) named.type = output.type;
  }
  return id;
}

BuilderId Composition::value_in_part(BuilderId part_id, std::string_view name) {
  BuilderId& id = parts_[part_id - 1].values[name];
  if (id == kNoId) id = new_value({.name = std::string(name), .part = part_id});
  return id;
}

Result<BuilderId> Composition::port_of_part(const char* call, BuilderId part_id, std::vector<BuilderId> Part::*list,
                                            int index) const {
  const Part* found = part(part_id);
  if (!found) return error(ErrorCode::invalid_argument, "{}({}): there is no such part", call, index);
  const std::vector<BuilderId>& ports = found->*list;
  if (index >= 0 && index < std::ssize(ports)) return ports[index];
  return error(ErrorCode::invalid_argument, "{}({}): {} has only {}", call, index, found->file->title(), ports.size());
}

Result<BuilderId> Composition::part_input(BuilderId part_id, int index) const {
  return port_of_part("input", part_id, &Part::inputs, index);
}

Result<BuilderId> Composition::part_output(BuilderId part_id, int index) const {
  return port_of_part("output", part_id, &Part::outputs, index);
}

Result<BuilderId> Composition::find_in_part(BuilderId part_id, std::string_view name) {
  const Part* found = part(part_id);
  if (!found) return error(ErrorCode::invalid_argument, "find('{}'): there is no such part", name);
  const auto own = find_named_in(found->file->names(), std::string(name));
  if (own != found->file->names().end()) return value_in_part(part_id, *own);
  return error(ErrorCode::invalid_argument, "find('{}'): {} has no value of that name", name, found->file->title());
}

Status Composition::connect(BuilderId value_id, BuilderId input_id) {
  const NamedValue* input = value(input_id);
  if (!input || !input->is_input || input->part == kNoId) {
    return {ErrorCode::invalid_argument, "connect(): the second value is not an input of a part"};
  }
  const auto refuse = [&](std::string_view reason) {
    return error(ErrorCode::invalid_argument, "connect() to '{}' of {}: {}", input->name,
                 part(input->part)->file->title(), reason);
  };
  if (const char* obstacle = obstacle_to_reading(value_id)) return refuse(format("the value {}", obstacle));
  if (value(value_id)->subgraph != kNoId) return refuse("the value lies in a subgraph");
  if (input->connection != kNoId) return refuse("that input is connected already");
  values_[input_id - 1].connection = value_id;
  return {};
}

Result<BuilderId> Composition::add_input(std::string_view name, DataType type, const Shape& shape) {
  const auto refuse = [&](std::string_view reason) {
    return error(ErrorCode::invalid_argument, "input('{}'): {}", name, reason);
  };
  const bool is_main = !has_open_subgraph();
  if (name.empty()) return refuse("it needs a name");
  if (is_main && given_names_.contains(std::string(name))) return refuse("an input or an output has that name already");
  if (type_bits(type) == 0) return refuse(format("there is no type {}", static_cast<int>(type)));
  if (std::ranges::any_of(shape, [](int64_t size) { return size < 1 && size != kDynamic; })) {
    return refuse(format("expected at most {} sizes, each above 0 or -1 for a free one", kMaxRank));
  }

  const OnnxType declared = {.kind = OnnxType::tensor,
                             .element = static_cast<int>(type),
                             .has_shape = true,
                             .sizes = {shape.begin(), shape.end()}};
  const BuilderId id =
      new_value({.name = std::string(name), .subgraph = open_.back().id, .is_input = true, .type = declared});
  if (is_main) {
    given_names_.emplace(name, id);
  } else {
    open_.back().graph.inputs.push_back({own_name(id), declared});
  }
  return id;
}

Status Composition::add_output(BuilderId value_id, std::string_view name) {
  if (const char* obstacle = obstacle_to_reading(value_id)) {
    return error(ErrorCode::invalid_argument, "output('{}'): the value {}", name, obstacle);
  }
  if (has_open_subgraph()) {
    open_.back().graph.outputs.push_back({own_name(value_id)});
    return {};
  }
  if (!name.empty()) {
    // An input may pass through under its own name.
    const auto [named, is_new] = given_names_.emplace(name, value_id);
    if (!is_new && named->second != value_id) {
      return error(ErrorCode::invalid_argument, "output('{}'): an input or an output has that name already", name);
    }
  }
  outputs_.push_back({value_id, std::string(name)});
  return {};
}

Status Composition::begin_subgraph() {
  const int most = most_depth_of(options_.limits);
  if (std::ssize(open_) > most) {
    return error(ErrorCode::limit_exceeded, "begin_subgraph(): subgraphs nest past the max_depth limit of {}", most);
  }
  subgraphs_.push_back({.parent = open_.back().id});
  open_.push_back({.id = static_cast<BuilderId>(subgraphs_.size())});
  return {};
}

Result<BuilderId> Composition::end_subgraph() {
  if (!has_open_subgraph()) return Status(ErrorCode::invalid_argument, "end_subgraph(): none has been begun");
  const BuilderId id = open_.back().id;
  subgraphs_[id - 1].graph = std::make_shared<OnnxGraph>(std::move(open_.back().graph));
  open_.pop_back();
  return id;
}

}  // namespace sennet::importer
