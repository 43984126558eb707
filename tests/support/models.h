#pragma once

#include <iosfwd>
#include <string>
#include <utility>

#include "sennet/import.h"
#include "sennet/worker.h"
#include "support/onnx.h"
#include "support/tensor.h"

namespace sennet {
std::ostream& operator<<(std::ostream& stream, ErrorCode code);
}

// Those that return no Status throw its message, which fails the test.
namespace sennet::test {

void must(const Status& status);
template <class T>
T must(Result<T> result) {
  must(result.status());
  return *std::move(result);
}

/// Whether the message holds this text.
bool mentions(const Status& status, std::string_view text);

Result<Model> try_import(const Onnx& onnx, const ImportOptions& options = {});
Model imported(const Onnx& onnx, const ImportOptions& options = {});

/// Binds the inputs in order, but for tensors without a type. They must outlive the runs.
void set_inputs(Worker& worker, const Tensors& inputs);
Tensors outputs_of(const Worker& worker, const Model& model);
Tensors run(Worker& worker, const Model& model, const Tensors& inputs);
/// On a worker of its own.
Tensors run(const Model& model, const Tensors& inputs, const WorkerOptions& options = {});

/// For the inputs that are not state, with `free_size` for each dynamic size. Floats lie in [-1, 1), others are 0 or 1.
Tensors random_inputs(const Model& model, uint64_t seed = 0, int64_t free_size = 2);

/// Of the layers that a run executes, in order: "Transpose Conv Transpose".
std::string layer_types(const Model& model);
int count_layers(const Model& model, std::string_view type);

}  // namespace sennet::test
