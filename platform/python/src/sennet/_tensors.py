"""Between NumPy's arrays and the tensors of the native module."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _native
from ._errors import ErrorCode, SennetError

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]
Shape: TypeAlias = tuple[int, ...]
Tensor: TypeAlias = tuple[int, Shape, object]

# Element types, numbered as in ONNX.
_NUMPY_TYPES = {
    1: "float32",
    2: "uint8",
    3: "int8",
    4: "uint16",
    5: "int16",
    6: "int32",
    7: "int64",
    9: "bool",
    10: "float16",
    11: "float64",
    12: "uint32",
    13: "uint64",
}


class _Widened(NamedTuple):
    """A type that NumPy lacks. Arrays have a wider one in its place."""

    name: str
    wider_type: int
    values: range | None = None


_WIDENED = {16: _Widened("bfloat16", 1), 21: _Widened("uint4", 2, range(16)), 22: _Widened("int4", 3, range(-8, 8))}
_DTYPES = {number: np.dtype(name) for number, name in _NUMPY_TYPES.items()}
_NUMBERS = {dtype: number for number, dtype in _DTYPES.items()}


def type_name(number: int) -> str:
    return _WIDENED[number].name if number in _WIDENED else _NUMPY_TYPES[number]


def is_widened(number: int) -> bool:
    return number in _WIDENED


def dtype_of(number: int) -> DType:
    return _DTYPES[_WIDENED[number].wider_type if number in _WIDENED else number]


def number_of_dtype(dtype: DTypeLike, subject: str) -> int:
    """A type that NumPy lacks goes by its name."""
    for widened_number, widened in _WIDENED.items():
        if isinstance(dtype, str) and dtype == widened.name:
            return widened_number
    number = _NUMBERS.get(np.dtype(dtype).newbyteorder("="))
    if number is None:
        raise SennetError(f"{subject}: Sennet has no tensors of type {np.dtype(dtype)}", ErrorCode.UNSUPPORTED)
    return number


def to_tensor(value: ArrayLike, subject: str, number: int | None = None) -> Tensor:
    """A tensor of that type, or else of the value's own. It shares the memory of a C-contiguous array of its type."""
    array = np.asarray(value)
    if number is None:
        number = number_of_dtype(array.dtype, subject)
    if array.dtype != dtype_of(number) or not array.flags.c_contiguous:
        array = _convert(array, number, subject)
    if number not in _WIDENED:
        return number, array.shape, array

    _, wider_type, values = _WIDENED[number]
    if values and array.size > 0 and not (values[0] <= array.min() and array.max() <= values[-1]):
        raise _misfit(array, number, subject)
    return number, array.shape, _native.convert((wider_type, array.shape, array), number)


def _convert(array: Array, number: int, subject: str) -> Array:
    """Rounds to a type of floats. Any other type must hold every value exactly."""
    if not np.can_cast(array.dtype, np.float64, "same_kind"):
        raise _misfit(array, number, subject)
    with np.errstate(invalid="ignore"):
        converted = array.astype(dtype_of(number), order="C")
    if converted.dtype.kind != "f" and not np.array_equal(converted, array):
        raise _misfit(array, number, subject)
    return converted


def _misfit(array: Array, number: int, subject: str) -> SennetError:
    message = f"{subject}: found values of type {array.dtype} that {type_name(number)} cannot hold"
    return SennetError(message, ErrorCode.INVALID_INPUT)


def to_array(tensor: tuple[int, Shape, bytearray]) -> Array:
    """Takes over a copy that the native module has made."""
    number, shape, elements = tensor
    if number in _WIDENED:
        elements = _native.convert(tensor, _WIDENED[number].wider_type)
    return np.ndarray(shape, dtype_of(number), elements)
