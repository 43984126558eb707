#pragma once

#include <nanobind/nanobind.h>

#include <cstddef>
#include <exception>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "sennet/status.h"
#include "sennet/tensor.h"

// What crosses between Python and Sennet. This module knows nothing of NumPy, and leaves the public API to the package
// around it: a tensor is a tuple of its type's number, its shape, and an object that holds its bytes.
namespace sennet::python {

namespace nb = nanobind;

/// The bytes of a contiguous object, which keeps them in place for as long as this lives. Needs the GIL to end.
class Buffer {
 public:
  enum class Access { read, write };

  Buffer() = default;
  explicit Buffer(nb::handle object, Access access = Access::read);

  std::span<std::byte> bytes() const;

 private:
  struct Release {
    void operator()(Py_buffer* view) const;
  };
  std::unique_ptr<Py_buffer, Release> view_;
};

/// A tensor in memory that Python owns.
struct HeldTensor {
  explicit HeldTensor(nb::handle tensor);

  Buffer buffer;
  TensorView view;
};

/// Keeps what the views and spans of an options struct point at.
class Storage {
 public:
  /// Zero-terminated.
  std::string_view text(nb::handle string);
  TensorView tensor(nb::handle tensor) { return keep(HeldTensor(tensor)).view; }

  template <class T>
  T& keep(T value) {
    const auto kept = std::make_shared<T>(std::move(value));
    kept_.push_back(kept);
    return *kept;
  }

  /// What `convert` makes of each of the items.
  template <class Convert, class T = std::invoke_result_t<Convert, nb::handle>>
  std::span<const T> list(nb::handle items, Convert convert) {
    std::vector<T> converted;
    for (const nb::handle item : items) converted.push_back(convert(item));
    return keep(std::move(converted));
  }

 private:
  std::vector<std::shared_ptr<void>> kept_;
};

/// Sets a number, a truth value or an enumerator from `given[name]`. None leaves its default.
template <class T>
void read_option(const nb::dict& given, const char* name, T& option) {
  const nb::object value = given[name];
  if (value.is_none()) return;
  std::conditional_t<std::is_enum_v<T>, int32_t, T> converted{};
  if (!nb::try_cast(value, converted)) nb::raise_type_error("%s cannot be %s", name, nb::repr(value).c_str());
  option = static_cast<T>(converted);
}

/// None stands for a free size.
Shape to_shape(nb::handle sizes);
/// A str or a path-like object, as Sennet's functions take it.
nb::bytes to_path(nb::handle path);

/// A model's names may be any bytes. Those that are not UTF-8 come out as escapes.
nb::str from_text(std::string_view text);
nb::tuple from_shape(const Shape& shape);
/// None for an empty view.
nb::object describe(const TensorView& tensor);
nb::object copy_of(const TensorView& tensor);

/// The list of `item(0)` to `item(count - 1)`.
template <class Item>
nb::list list_of(std::ptrdiff_t count, Item item) {
  nb::list items;
  for (int index = 0; index < count; ++index) items.append(item(index));
  return items;
}

/// Raises what a callback has raised on this thread since the last check, or else the status unless it is a success.
void check(const Status& status);

template <class T>
T check(Result<T> result) {
  check(result.status());
  return *std::move(result);
}

/// Calls Sennet while other Python threads run, and checks the outcome.
template <class Call>
auto check_without_gil(Call call) {
  return check([&] {
    const nb::gil_scoped_release release;
    return call();
  }());
}

/// Sennet is built without exceptions, so none may pass through it. One that a callback throws waits here for `check`.
std::exception_ptr& pending_exception();

/// Runs the body of a callback with the GIL. Returns false if it, or an earlier one, has thrown.
template <class Body>
bool call_back(Body body) noexcept {
  const nb::gil_scoped_acquire acquire;
  if (pending_exception()) return false;
  try {
    body();
    return true;
  } catch (...) {
    pending_exception() = std::current_exception();
    return false;
  }
}

// The parts of the module.
void define_model(nb::module_& module);
void define_import(nb::module_& module);
void define_builder(nb::module_& module);
void define_worker(nb::module_& module);

}  // namespace sennet::python
