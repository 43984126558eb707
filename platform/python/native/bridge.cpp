#include "bridge.h"

#include <string>

namespace sennet::python {

Buffer::Buffer(nb::handle object, Access access) {
  auto view = std::make_unique<Py_buffer>();
  const int flags = access == Access::write ? PyBUF_WRITABLE : PyBUF_SIMPLE;
  if (PyObject_GetBuffer(object.ptr(), view.get(), flags) != 0) throw nb::python_error();
  view_.reset(view.release());
}

std::span<std::byte> Buffer::bytes() const {
  if (!view_) return {};
  return {static_cast<std::byte*>(view_->buf), static_cast<size_t>(view_->len)};
}

void Buffer::Release::operator()(Py_buffer* view) const {
  PyBuffer_Release(view);
  delete view;
}

HeldTensor::HeldTensor(nb::handle tensor)
    : buffer(tensor[2]),
      view(buffer.bytes().data(), static_cast<DataType>(nb::cast<int32_t>(tensor[0])), to_shape(tensor[1])) {
  if (view.shape.count() < 0 || view.bytes() != buffer.bytes().size()) {
    throw nb::value_error("a tensor's bytes do not suit its type and shape");
  }
}

std::string_view Storage::text(nb::handle string) {
  Py_ssize_t size = 0;
  if (!PyUnicode_Check(string.ptr())) nb::raise_type_error("expected a name, found %s", nb::repr(string).c_str());
  const char* characters = PyUnicode_AsUTF8AndSize(string.ptr(), &size);
  if (!characters) throw nb::python_error();
  return keep(std::string(characters, static_cast<size_t>(size)));
}

Shape to_shape(nb::handle sizes) {
  if (nb::len(sizes) > size_t{kMaxRank}) check(Status(ErrorCode::unsupported, "a tensor has at most 8 axes"));
  Shape shape;
  for (const nb::handle size : sizes) shape.push_back(size.is_none() ? kDynamic : nb::cast<int64_t>(size));
  return shape;
}

nb::bytes to_path(nb::handle path) {
  PyObject* encoded = nullptr;
  if (!PyUnicode_FSConverter(path.ptr(), &encoded)) throw nb::python_error();
  return nb::steal<nb::bytes>(encoded);
}

nb::str from_text(std::string_view text) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.empty() ? "" : text.data(), std::ssize(text), "backslashreplace");
  if (!decoded) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

nb::tuple from_shape(const Shape& shape) {
  return nb::tuple(list_of(shape.rank(), [&](int axis) { return shape[axis]; }));
}

nb::object describe(const TensorView& tensor) {
  if (!tensor) return nb::none();
  return nb::make_tuple(static_cast<int32_t>(tensor.type), from_shape(tensor.shape));
}

nb::object copy_of(const TensorView& tensor) {
  if (!tensor) return nb::none();
  return nb::make_tuple(static_cast<int32_t>(tensor.type), from_shape(tensor.shape),
                        nb::bytearray(tensor.data, tensor.bytes()));
}

std::exception_ptr& pending_exception() {
  thread_local std::exception_ptr pending;
  return pending;
}

void check(const Status& status) {
  if (pending_exception()) std::rethrow_exception(std::exchange(pending_exception(), nullptr));
  if (status) return;
  const nb::object type = nb::module_::import_("sennet._errors").attr("SennetError");
  const nb::object error = type(from_text(status.message()), static_cast<int32_t>(status.code()));
  PyErr_SetObject(type.ptr(), error.ptr());
  throw nb::python_error();
}

}  // namespace sennet::python
