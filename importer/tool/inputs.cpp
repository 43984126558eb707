#include "tool/inputs.h"

#include <algorithm>
#include <map>
#include <random>

#include "core/names.h"
#include "tool/failure.h"
#include "tool/onnx_outline.h"
#include "tool/tensor_files/tensor_files.h"
#include "tool/text.h"

namespace sennet::tool {
namespace {

/// Made-up floats are multiples of one over this, which float16 holds exactly.
constexpr uint32_t kMadeUpLevels = 1024;

Tensor made_up_tensor(DataType type, const Shape& shape) {
  std::vector<float> values(static_cast<size_t>(shape.count()), 1.0f);
  if (is_float(type)) {
    std::minstd_rand random;
    for (float& value : values) value = static_cast<float>(random() % kMadeUpLevels) / kMadeUpLevels;
  }
  return cast(TensorView(values.data(), shape), type);
}

bool has_free_size_behind_first_axis(const Model& model) {
  for (int index = 0; index < model.input_count(); ++index) {
    const TensorInfo input = model.input(index);
    if (input.is_state) continue;
    for (int axis = 1; axis < input.shape.rank(); ++axis) {
      if (input.shape[axis] == kDynamic) return true;
    }
  }
  return false;
}

/// For a file that found no input. `name` is empty if the file was to be placed by its order.
std::string keep_input_hint(const ModelSource* source, const std::string& name) {
  if (!source) return "";
  if (source->is_asset()) return "; an input that has an initializer must be imported with --keep-input";
  const std::span<const std::string_view> kept = source->options().keep_inputs;
  const OnnxOutline outline = read_outline(source->path(), source->options().limits);
  for (const std::string& input : outline.inputs) {
    const auto is_input = [&](std::string_view asked) { return runtime::is_named(input, asked); };
    if (!outline.initializers.contains(input) || std::any_of(kept.begin(), kept.end(), is_input)) continue;
    if (name.empty() || is_input(name)) {
      return "; " + in_quotes(input) + " has an initializer, and is a constant without --keep-input " +
             printable(input);
    }
  }
  return "";
}

}  // namespace

InputFile read_input_file(const NamedFile& source) {
  const std::string contents = read_file(source.path);
  return concerning(source.path, [&] {
    if (is_picture(contents)) return InputFile{.source = source, .contents = decode_picture(contents)};
    return InputFile{.source = source, .contents = parse_tensor(contents)};
  });
}

std::vector<InputFile> read_input_files(const std::vector<std::string>& words) {
  std::vector<InputFile> files;
  for (const std::string& word : words) files.push_back(read_input_file(split_named_file(word)));
  return files;
}

Inputs::Inputs(const Model& model, std::vector<InputFile> files, const InputFlags& flags, const ModelSource* source)
    : model_(model), tensors_(static_cast<size_t>(model.input_count())), paths_(tensors_.size()) {
  assign_named(files, flags, source);
  assign_in_order(files, flags, source);
  take_defaults();
}

void Inputs::assign_named(std::vector<InputFile>& files, const InputFlags& flags, const ModelSource* source) {
  for (InputFile& file : files) {
    const std::string& name = file.source.name;
    if (name.empty()) continue;
    const int index = model_.find_input(name);
    if (index < 0) {
      throw Failure("the model has no input " + in_quotes(name) + ": it has " + names() +
                    keep_input_hint(source, name));
    }
    if (has(index)) throw Failure("input " + in_quotes(name) + " is given twice");
    assign(index, file, flags);
  }
}

void Inputs::assign_in_order(std::vector<InputFile>& files, const InputFlags& flags, const ModelSource* source) {
  int next = 0;
  for (InputFile& file : files) {
    if (!file.source.name.empty()) continue;
    while (next < model_.input_count() && has(next)) ++next;
    if (next == model_.input_count()) {
      throw Failure(file.source.path + ": one file too many: the model has " + names() + keep_input_hint(source, ""));
    }
    assign(next, file, flags);
  }
}

void Inputs::take_defaults() {
  for (int index = 0; index < model_.input_count(); ++index) {
    const TensorView fallback = model_.input_default(index);
    if (fallback && !has(index) && !model_.input(index).is_state) replace(index, cast(fallback, fallback.type));
  }
}

std::map<std::string_view, int64_t> Inputs::sizes_by_name(int64_t first_size) const {
  std::map<std::string_view, int64_t> sizes;
  for (int index = 0; index < model_.input_count(); ++index) {
    const Shape& given = (*this)[index].shape;
    const TensorInfo input = model_.input(index);
    for (int axis = 0; axis < given.rank(); ++axis) sizes.emplace(input.size_names[axis], given[axis]);
  }
  for (int index = 0; index < model_.input_count(); ++index)
    sizes.emplace(model_.input(index).size_names[0], first_size);
  // An exporter's word for "unknown" does not say that two sizes are equal.
  for (const std::string_view unknown : {"", "?", "None"}) sizes.erase(unknown);
  return sizes;
}

void Inputs::make_up_missing(const MadeUpSizes& sizes) {
  const int64_t first_size = has_free_size_behind_first_axis(model_) ? 1 : sizes.free_size;
  const std::map<std::string_view, int64_t> named = sizes_by_name(first_size);
  int64_t room = sizes.most_elements;
  for (int index = 0; index < model_.input_count(); ++index) {
    const TensorInfo input = model_.input(index);
    if (has(index) || input.is_state) continue;
    Shape shape = input.shape;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (shape[axis] != kDynamic) continue;
      const auto known = named.find(input.size_names[axis]);
      if (known != named.end()) {
        shape[axis] = known->second;
      } else {
        shape[axis] = axis == 0 ? first_size : sizes.free_size;
      }
    }
    if (!input.has_shape || shape.count() < 0 || shape.count() > room) {
      throw Failure("cannot make up input " + in_quotes(input.name) + ", " + tensor_text(input) + ": give it with -i");
    }
    room -= shape.count();
    replace(index, made_up_tensor(input.type, shape));
  }
}

void Inputs::bind(Worker& worker, const Model& model) const {
  std::map<std::string_view, int> own_indices;
  for (int index = 0; index < model_.input_count(); ++index) own_indices[model_.input(index).name] = index;
  // State comes last, since the other inputs decide the batch.
  for (const bool state : {false, true}) {
    for (int target = 0; target < model.input_count(); ++target) {
      const TensorInfo input = model.input(target);
      const auto own = own_indices.find(input.name);
      if (own == own_indices.end()) throw Failure("input " + in_quotes(input.name) + " is missing");
      const int index = own->second;
      if (input.is_state != state || (state && !has(index))) continue;
      if (!has(index)) {
        throw Failure("input " + in_quotes(input.name) + " is missing: give " + tensor_text(input) + " with -i");
      }
      const Status status = worker.set_input(target, (*this)[index].view());
      const std::string& path = paths_[static_cast<size_t>(index)];
      if (!status) throw Failure((path.empty() ? path : path + ": ") + status.message());
    }
  }
}

void Inputs::assign(int index, InputFile& file, const InputFlags& flags) {
  const TensorInfo input = model_.input(index);
  paths_[static_cast<size_t>(index)] = file.source.path;
  tensors_[static_cast<size_t>(index)] = concerning(file.source.path + ": input " + in_quotes(input.name), [&] {
    if (const auto* picture = std::get_if<Picture>(&file.contents)) return picture_to_input(*picture, input, flags);
    Tensor& tensor = std::get<Tensor>(file.contents);
    if (tensor.type == input.type) return std::move(tensor);
    return cast_without_loss(tensor.view(), input.type);
  });
}

std::string Inputs::names() const {
  std::vector<std::string> list(tensors_.size());
  for (size_t i = 0; i < list.size(); ++i) list[i] = in_quotes(model_.input(static_cast<int>(i)).name);
  return list.empty() ? "no inputs" : join(list);
}

Worker run_with(const Model& model, const Inputs& inputs, Worker worker) {
  inputs.bind(worker, model);
  check(worker.run());
  return worker;
}

}  // namespace sennet::tool
