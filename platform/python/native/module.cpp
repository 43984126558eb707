#include "bridge.h"
#include "sennet/isa.h"

namespace sennet::python {
namespace {

/// For the types that NumPy lacks.
nb::bytearray convert_tensor(nb::handle tensor, int32_t type) {
  const HeldTensor from(tensor);
  const auto to = static_cast<DataType>(type);
  const int64_t count = from.view.shape.count();
  nb::bytearray converted;
  converted.resize(byte_size(to, count));
  convert(from.view.data, from.view.type, converted.data(), to, count);
  return converted;
}

}  // namespace
}  // namespace sennet::python

NB_MODULE(_native, module) {
  module.def("version", sennet::version);
  module.def("convert", sennet::python::convert_tensor);
  sennet::python::define_model(module);
  sennet::python::define_import(module);
  sennet::python::define_builder(module);
  sennet::python::define_worker(module);
}
