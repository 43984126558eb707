#pragma once

#include <doctest/doctest.h>

#include "emit/emitter.h"
#include "support/models.h"

namespace sennet::test {

/// A graph that a test builds without ONNX, as another front end would.
class HandBuiltGraph {
  ImportOptions options_;

 public:
  importer::Session session{options_};
  importer::Graph graph{session};

  /// An input of the model, which holds this tensor in run().
  importer::Expr input(const Tensor& tensor) {
    graph.inputs.push_back(graph.input(tensor.type, runtime::Dims(tensor.shape)));
    graph.declared_inputs.push_back(graph.inputs.back());
    interface_.inputs.push_back({.name = "input" + std::to_string(given_.size())});
    given_.push_back(tensor);
    return graph.inputs.back();
  }

  importer::Expr constant(const Tensor& tensor) { return graph.constant(tensor.view(), tensor.type); }

  /// Emits an asset with these outputs and runs it. Call it once.
  Tensors run(const std::vector<importer::Expr>& outputs) {
    must(graph.take_error());
    for (const importer::Expr& output : outputs) {
      interface_.outputs.push_back({.name = "output" + std::to_string(graph.roots.size())});
      graph.roots.push_back(output);
    }
    const Model model = importer::emit_asset(graph, interface_);
    if (session.failed()) must(session.failure());
    return test::run(model, given_);
  }

 private:
  importer::Interface interface_;
  Tensors given_;
};

}  // namespace sennet::test
