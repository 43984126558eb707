"""Operators that the host implements."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from numpy.typing import ArrayLike, DTypeLike

from ._tensors import Array, Shape, Tensor, dtype_of, number_of_dtype, to_array, to_tensor

_Copy: TypeAlias = tuple[int, Shape, bytearray]


class TensorSpec(NamedTuple):
    dtype: DTypeLike
    shape: Shape


@dataclass(frozen=True)
class CustomLayer:
    """Stands in for an operator of the game. Give the same list to `import_onnx` and to each `Worker`.

    Both functions get the node's inputs, with None for one that is absent, and its attributes, in which a string is an
    array of bytes. They return a list with an entry for each output. What they raise ends the import or the run.
    """

    domain: str
    name: str
    infer: Callable[[list[TensorSpec | None], dict[str, Array]], Sequence[TensorSpec]]
    """Import calls it too, with 1 in place of each size that it does not know."""
    run: Callable[[list[Array | None], dict[str, Array]], Sequence[ArrayLike]]


class NativeLayer:
    """A custom layer as the native module calls it."""

    def __init__(self, layer: CustomLayer) -> None:
        self.domain = layer.domain
        self.name = layer.name
        self._layer = layer
        self._subject = f"an output of {layer.name!r}"

    def infer(self, inputs: list[tuple[int, Shape] | None], attributes: dict[str, _Copy]) -> list[tuple[int, Shape]]:
        specs = [TensorSpec(dtype_of(entry[0]), entry[1]) if entry else None for entry in inputs]
        outputs = self._layer.infer(specs, _to_arrays(attributes))
        return [(number_of_dtype(dtype, self._subject), shape) for dtype, shape in outputs]

    def run(self, inputs: list[_Copy | None], attributes: dict[str, _Copy]) -> list[Tensor]:
        outputs = self._layer.run([to_array(entry) if entry else None for entry in inputs], _to_arrays(attributes))
        return [to_tensor(output, self._subject) for output in outputs]


def _to_arrays(attributes: dict[str, _Copy]) -> dict[str, Array]:
    return {name: to_array(tensor) for name, tensor in attributes.items()}
