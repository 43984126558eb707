#include "support/models.h"

#include <ostream>
#include <stdexcept>

namespace sennet {

std::ostream& operator<<(std::ostream& stream, ErrorCode code) { return stream << "code " << static_cast<int>(code); }

namespace test {

void must(const Status& status) {
  if (!status) throw std::runtime_error(status.message());
}

bool mentions(const Status& status, std::string_view text) {
  return std::string_view(status.message()).find(text) != std::string_view::npos;
}

Result<Model> try_import(const Onnx& onnx, const ImportOptions& options) { return import_onnx(onnx.bytes(), options); }

Model imported(const Onnx& onnx, const ImportOptions& options) { return must(try_import(onnx, options)); }

void set_inputs(Worker& worker, const Tensors& inputs) {
  for (int i = 0; i < std::ssize(inputs); ++i) {
    if (inputs[i].view()) must(worker.set_input(i, inputs[i].view()));
  }
}

Tensors outputs_of(const Worker& worker, const Model& model) {
  Tensors outputs;
  for (int i = 0; i < model.output_count(); ++i) outputs.emplace_back(worker.output(i));
  return outputs;
}

Tensors run(Worker& worker, const Model& model, const Tensors& inputs) {
  set_inputs(worker, inputs);
  must(worker.run());
  return outputs_of(worker, model);
}

Tensors run(const Model& model, const Tensors& inputs, const WorkerOptions& options) {
  Worker worker = must(Worker::create(model, options));
  return run(worker, model, inputs);
}

Tensors random_inputs(const Model& model, uint64_t seed, int64_t free_size) {
  Tensors inputs(model.input_count());
  for (int i = 0; i < model.input_count(); ++i) {
    const TensorInfo info = model.input(i);
    if (info.is_state) continue;
    Shape shape;
    for (const int64_t size : info.shape) shape.push_back(size == kDynamic ? free_size : size);
    const uint64_t own_seed = (seed + 1) * 1000 + i;
    const Tensor values = holds_floats(info.type) ? random_tensor(shape, own_seed)
                                                  : random_tensor(shape, own_seed, 0, 2).cast(DataType::int32);
    inputs[i] = values.cast(info.type);
  }
  return inputs;
}

std::string layer_types(const Model& model) {
  std::string types;
  for (int i = 0; i < model.layer_count(); ++i) {
    if (model.layer(i).shapes_only) continue;
    if (!types.empty()) types += ' ';
    types += model.layer(i).type;
  }
  return types;
}

int count_layers(const Model& model, std::string_view type) {
  int count = 0;
  for (int i = 0; i < model.layer_count(); ++i) count += !model.layer(i).shapes_only && model.layer(i).type == type;
  return count;
}

}  // namespace test
}  // namespace sennet
