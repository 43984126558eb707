// A SennetWorker's inputs and outputs.
#include "source/images.h"
#include "source/tensors.h"
#include "source/worker.h"

namespace sennet::godot {

Error SennetWorker::set_input(const std::string& name, const Variant& values, const Variant& shape) {
  if (const Status status = check_idle(); !status) return report(status);
  const Result<int> input = find_input(*model_, name);
  return report(input ? bind_numbers(*input, values, shape) : input.status());
}

Error SennetWorker::set_input_image(const std::string& name, const Variant& image, const Variant& options) {
  const Variant images = Variant::make(kArray);
  images.call("append", {image});
  return set_input_images(name, images, options);
}

Error SennetWorker::set_input_images(const std::string& name, const Variant& images, const Variant& options) {
  if (const Status status = check_idle(); !status) return report(status);
  const Result<int> input = find_input(*model_, name);
  if (!input) return report(input.status());
  const Result<Shape> shape = images_to_tensor(images, model_->input(*input), options, image_values_);
  if (!shape) return report(about("input '" + name + "'", shape.status()));
  return report(bind_copy(*input, {image_values_.data(), *shape}));
}

Status SennetWorker::bind_numbers(int input, const Variant& values, const Variant& shape) {
  const TensorInfo info = model_->input(input);
  const auto refuse = [&](const Status& error) { return about("input '" + std::string(info.name) + "'", error); };
  const Result<Numbers> numbers = read_numbers(values);
  if (!numbers) return refuse(numbers.status());
  const int64_t count = numbers->view.shape.count();
  const bool is_given = shape.size() > 0;
  if (!is_given && !info.has_shape && count != 1) {
    return refuse({ErrorCode::invalid_input, "the model does not know its shape, so pass one"});
  }
  Result<Shape> sizes = is_given ? read_shape(shape) : info.shape;
  if (sizes) sizes = shape_for(*sizes, count);
  if (!sizes) return refuse(sizes.status());
  return bind_copy(input, {numbers->view.data, numbers->view.type, *sizes});
}

Status SennetWorker::bind_copy(int input, const TensorView& tensor) {
  const TensorInfo info = model_->input(input);
  if (const Status status = convert_checked(tensor, info.type, spare_input_); !status) {
    return about("input '" + std::string(info.name) + "'", status);
  }
  const Status status = worker_.set_input(input, {spare_input_.data(), info.type, tensor.shape});
  if (status) spare_input_.swap(inputs_[input]);
  return status;
}

TensorView SennetWorker::result(const std::string& name) {
  Status status = check_idle();
  if (status) status = find_output(*model_, name).status();
  const TensorView tensor = status && has_result_ ? worker_.output(name) : TensorView();
  if (status && !tensor) status = {ErrorCode::invalid_argument, "output '" + name + "' has no result: run the model"};
  report(status);
  return tensor;
}

Variant SennetWorker::output_floats(const std::string& name) { return to_floats(result(name)); }

Variant SennetWorker::output_ints(const std::string& name) { return to_ints(result(name)); }

Variant SennetWorker::output_shape(const std::string& name) { return to_ints(result(name).shape); }

Variant SennetWorker::output_image(const std::string& name, const Variant& options, int64_t row) {
  const TensorView tensor = result(name);
  if (!tensor) return {};
  const Result<Variant> image = tensor_to_image(tensor, model_->output(model_->find_output(name)).layout, row, options);
  if (!image) report(about("output '" + name + "'", image.status()));
  return *image;
}

}  // namespace sennet::godot
