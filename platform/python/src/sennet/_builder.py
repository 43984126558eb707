"""Puts a model together in code, from files and from single operators."""

import contextlib
import dataclasses
import enum
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _native
from ._errors import ErrorCode, SennetError
from ._model import Bytes, Path
from ._tensors import number_of_dtype, to_tensor

_LEFT_OUT = 0


class _Kind(enum.IntEnum):
    """Of an attribute, numbered as in ONNX."""

    REAL = 1
    INTEGER = 2
    TEXT = 3
    TENSOR = 4
    SUBGRAPH = 5
    REALS = 6
    INTEGERS = 7
    TEXTS = 8


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Value:
    """A tensor that a Builder's model will compute or be given."""

    _owner: _native.Builder
    _number: int

    @property
    def name(self) -> str:
        return self._owner.name(self._number)

    def __repr__(self) -> str:
        return f"Value({self.name!r})"


@dataclasses.dataclass(frozen=True, eq=False)
class Part:
    """A file in a Builder. Its `inputs` lack those that have an initializer."""

    _owner: _native.Builder = dataclasses.field(repr=False)
    _number: int = dataclasses.field(repr=False)
    inputs: tuple[Value, ...]
    outputs: tuple[Value, ...]

    def find(self, name: str) -> Value:
        """An input, an output or an inner value, by its name in the file."""
        return Value(self._owner, self._owner.find(self._number, name))


@dataclasses.dataclass(eq=False, repr=False)
class Subgraph:
    """A branch or a loop's body. It can be an attribute once its `with` block has ended."""

    _owner: _native.Builder
    _number: int = 0


class Builder:
    """Holds files, inputs, constants and nodes, until `import_onnx(builder)` imports them as one graph.

    A call that raises changes nothing. Operators, attributes, types and shapes are judged by the import. The arguments
    are those of `import_onnx`, and apply to the files and constants that are added.
    """

    def __init__(
        self,
        *,
        follow_links: bool = False,
        read_weights: Callable[[str], Bytes] | None = None,
        max_file_bytes: int | None = None,
        max_nodes: int | None = None,
        max_depth: int | None = None,
        max_memory: int | None = None,
        max_bake_work: int | None = None,
    ) -> None:
        self._read_weights = read_weights
        self._native = _native.Builder(
            {
                "follow_links": follow_links,
                "read_weights": read_weights,
                "max_file_bytes": max_file_bytes,
                "max_nodes": max_nodes,
                "max_depth": max_depth,
                "max_memory": max_memory,
                "max_bake_work": max_bake_work,
            }
        )

    def add_model(self, source: Path | Bytes) -> Part:
        """Adds an ONNX or .nn file, from its contents, or from a path that must not be overwritten meanwhile."""
        is_path = not isinstance(source, bytes | bytearray | memoryview)
        number, inputs, outputs = self._native.add_model(source, is_path, self._read_weights)
        return Part(self._native, number, self._values(inputs), self._values(outputs))

    def connect(self, value: Value | ArrayLike, input: Value) -> None:
        """Gives an input of a part its value, which must have the type and the sizes that the file declares."""
        self._native.connect(self._operand(value), self._number_of(input))

    def input(self, name: str, dtype: DTypeLike, shape: Sequence[int | None]) -> Value:
        """None is a free size. "bfloat16", "int4" and "uint4" are types too."""
        return Value(self._native, self._native.input(name, number_of_dtype(dtype, f"input({name!r})"), shape))

    def constant(self, elements: ArrayLike) -> Value:
        """An array keeps its type. Python's own floats become float32."""
        array = np.asarray(elements)
        if array.dtype == np.float64 and not hasattr(elements, "dtype"):
            array = array.astype(np.float32)
        return Value(self._native, self._native.constant(to_tensor(array, "constant()")))

    def node(self, op: str, /, *inputs: Value | ArrayLike | None, **attributes: object) -> Value:
        """Adds an operator of ONNX's opset 26, or one such as "ai.onnx.ml.Scaler", and returns its first output.

        An input that is no Value becomes a constant, and None leaves one out. An attribute is a number, a string, a
        list of either, a NumPy type as Cast takes it, an array for a tensor, or a Subgraph.
        """
        return self.node_with_outputs(1, op, *inputs, **attributes)[0]

    def node_with_outputs(
        self, count: int, op: str, /, *inputs: Value | ArrayLike | None, **attributes: object
    ) -> tuple[Value, ...]:
        """As `node`, with that many outputs."""
        listed = [(name, *self._attribute(f"node({op!r}): {name}", value)) for name, value in attributes.items()]
        operands = [_LEFT_OUT if given is None else self._operand(given) for given in inputs]
        return self._values(self._native.node(op, operands, listed, count))

    def output(self, value: Value, name: str = "") -> None:
        """Adds an output. Until the first is added, the model has those outputs of its parts that nothing reads."""
        self._native.output(self._number_of(value), name)

    @contextlib.contextmanager
    def subgraph(self) -> Iterator[Subgraph]:
        """In its `with` block, `input`, `node` and `output` make a subgraph, which can read the values around it."""
        subgraph = Subgraph(self._native)
        self._native.begin_subgraph()
        try:
            yield subgraph
        finally:
            subgraph._number = self._native.end_subgraph()

    def _values(self, numbers: list[int]) -> tuple[Value, ...]:
        return tuple(Value(self._native, number) for number in numbers)

    def _number_of(self, handle: Value | Subgraph) -> int:
        if handle._owner is not self._native:
            raise SennetError("a value or a subgraph comes from another builder", ErrorCode.INVALID_ARGUMENT)
        return handle._number

    def _operand(self, given: Value | ArrayLike) -> int:
        return self._number_of(given if isinstance(given, Value) else self.constant(given))

    def _attribute(self, subject: str, value: object) -> tuple[int, object]:
        if isinstance(value, Subgraph):
            return _Kind.SUBGRAPH, self._number_of(value)
        if isinstance(value, np.ndarray):
            return _Kind.TENSOR, to_tensor(value, subject)
        if isinstance(value, type | np.dtype):
            return _Kind.INTEGER, number_of_dtype(value, subject)

        array = np.asarray(value)
        if array.ndim <= 1 and array.dtype.kind == "U":
            return _Kind.TEXTS if array.ndim else _Kind.TEXT, array.tolist()
        if array.ndim <= 1 and (array.dtype.kind in "biu" or array.size == 0):
            return _Kind.INTEGERS if array.ndim else _Kind.INTEGER, array.astype(np.int64).tolist()
        if array.ndim <= 1 and array.dtype.kind == "f":
            return _Kind.REALS if array.ndim else _Kind.REAL, array.astype(np.float32).tolist()
        raise SennetError(f"{subject} cannot be {value!r}", ErrorCode.INVALID_ARGUMENT)
