#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sennet_onnx.pb.h"
#include "support/tensor.h"
#include "support/tokens.h"

namespace sennet::test {

void add_initializer(proto::Graph& graph, std::string_view name, const Tensor& value);

/// The parser of the syntax that support/onnx.h describes. Each `read` takes the whole text into the main graph.
class OnnxText {
 public:
  using Declarations = google::protobuf::RepeatedPtrField<proto::ValueInfo>;

  /// `unnamed_values` counts the names and seeds that were made up for this model.
  OnnxText(std::string_view text, proto::Model& model, int& unnamed_values)
      : tokens_(text), model_(model), unnamed_values_(unnamed_values) {}

  void read_graph();
  void read_statements();
  void read_declarations(Declarations& into) { declarations(into, ""); }

 private:
  void graph(proto::Graph& into);
  void declarations(Declarations& into, std::string_view close);
  void statement(proto::Graph& into);
  void call(proto::Graph& into, const std::vector<std::string>& outputs);
  std::string argument(proto::Graph& into);
  void attribute(proto::Attribute& into);
  void import_domain(const std::string& domain);
  std::string name();

  bool at_tensor() const;
  Tensor tensor();
  std::vector<std::string> words_until(std::string_view close);

  Tokens tokens_;
  proto::Model& model_;
  int& unnamed_values_;
};

}  // namespace sennet::test
