// Puts a model together in a script. help/SennetBuilder.xml holds the contracts of its methods.
#pragma once

#include <vector>

#include "source/errors.h"

namespace sennet::godot {

/// It only writes the calls down, and a SennetImporter carries them out. So the importer's limits hold for all that is
/// read, and the small library can have the class too.
class SennetBuilder : public Instance {
 public:
  static constexpr const char* kName = "SennetBuilder";
  static void register_class();

  enum class Action { model, part_input, part_output, find, connect, input, constant, node, output, begin, end };
  struct Step {
    Action action;
    /// Those of the method, in its order.
    std::vector<Variant> arguments;
    /// The numbers that it has given out, which follow those of the steps before it.
    int64_t results = 0;
  };
  /// The key under which end_subgraph() gives its number, since a bare one would be an integer attribute.
  static constexpr const char* kSubgraphKey = "subgraph";

  const std::vector<Step>& steps() const { return steps_; }

 private:
  int64_t add_file(const std::string& path) { return record(Action::model, {path}); }
  int64_t add_buffer(const Variant& bytes) { return record(Action::model, {bytes}); }
  int64_t part_input(int64_t part, int64_t index) { return record(Action::part_input, {part, index}); }
  int64_t part_output(int64_t part, int64_t index) { return record(Action::part_output, {part, index}); }
  int64_t find(int64_t part, const std::string& name) { return record(Action::find, {part, name}); }
  void connect_input(int64_t value, int64_t input) { record(Action::connect, {value, input}, 0); }
  int64_t add_input(const std::string& name, const Variant& shape, const std::string& type);
  int64_t add_constant(const Variant& values, const Variant& shape, const std::string& type);
  int64_t add_node(const std::string& op, const Variant& inputs, const Variant& attributes);
  Variant add_node_with_outputs(int64_t count, const std::string& op, const Variant& inputs, const Variant& attributes);
  void add_output(int64_t value, const std::string& name) { record(Action::output, {value, name}, 0); }
  void begin_subgraph() { record(Action::begin, {}, 0); }
  Variant end_subgraph();

  /// Returns the first of its numbers.
  int64_t record(Action action, std::initializer_list<Variant> arguments, int64_t results = 1);

  std::vector<Step> steps_;
  /// 0 leaves an input out.
  int64_t last_number_ = 0;
};

}  // namespace sennet::godot
