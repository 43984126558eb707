#include "sennet/model.h"

#include "bridge.h"

// A model describes itself in plain tuples, in the order of the fields of the package's classes.
namespace sennet::python {
namespace {

nb::tuple from_info(const TensorInfo& info) {
  const nb::list size_names = list_of(info.shape.rank(), [&](int axis) { return from_text(info.size_names[axis]); });
  const nb::object shape = info.has_shape ? nb::object(from_shape(info.shape)) : nb::none();
  return nb::make_tuple(from_text(info.name), static_cast<int32_t>(info.type), shape, size_names,
                        info.layout == Layout::channels_last, info.is_state);
}

Model load_model(nb::handle path, bool check_hash) {
  const nb::bytes encoded = to_path(path);
  const char* const name = encoded.c_str();
  return check_without_gil([&] { return Model::load(name, {.check_hash = check_hash}); });
}

Model copy_model(nb::handle asset, bool check_hash) {
  const Buffer buffer(asset);
  return check_without_gil([&] { return Model::copy(buffer.bytes(), {.check_hash = check_hash}); });
}

void save_model(const Model& model, nb::handle path) {
  const nb::bytes encoded = to_path(path);
  const char* const name = encoded.c_str();
  check_without_gil([&] { return model.save(name); });
}

nb::list inputs_of(const Model& model) {
  return list_of(model.input_count(), [&](int index) { return from_info(model.input(index)); });
}

nb::list outputs_of(const Model& model) {
  return list_of(model.output_count(), [&](int index) { return from_info(model.output(index)); });
}

nb::list states_of(const Model& model) {
  return list_of(model.state_count(), [&](int index) {
    const StateInfo state = model.state(index);
    return nb::make_tuple(state.input, state.output, state.batch_axis);
  });
}

nb::list constants_of(const Model& model) {
  return list_of(model.constant_count(), [&](int index) {
    const NamedTensor constant = model.constant(index);
    return nb::make_tuple(from_text(constant.name), copy_of(constant.tensor));
  });
}

nb::list metadata_of(const Model& model) {
  return list_of(model.metadata_count(), [&](int index) {
    const MetadataEntry entry = model.metadata(index);
    return nb::make_tuple(from_text(entry.key), from_text(entry.value));
  });
}

nb::list warnings_of(const Model& model) {
  return list_of(model.warning_count(), [&](int index) { return from_text(model.warning(index)); });
}

}  // namespace

void define_model(nb::module_& module) {
  nb::class_<Model>(module, "Model")
      .def("save", save_model)
      .def("asset", [](const Model& model) { return nb::bytes(model.bytes().data(), model.bytes().size()); })
      .def("content_hash", &Model::content_hash)
      .def("weight_bytes", &Model::weight_bytes)
      .def("inputs", inputs_of)
      .def("outputs", outputs_of)
      .def("input_default", [](const Model& model, int index) { return copy_of(model.input_default(index)); })
      .def("states", states_of)
      .def("constants", constants_of)
      .def("metadata", metadata_of)
      .def("warnings", warnings_of);
  module.def("load", load_model);
  module.def("copy", copy_model);
}

}  // namespace sennet::python
