"""An imported network, and what it tells about itself."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from . import _native
from ._errors import ErrorCode, SennetError, quoted
from ._tensors import Array, DType, Shape, dtype_of, to_array, type_name

Path: TypeAlias = str | os.PathLike[str]
Bytes: TypeAlias = bytes | bytearray | memoryview


@dataclass(frozen=True)
class TensorInfo:
    """An input or an output."""

    name: str
    type: str
    """The model's element type, such as "float32" or "bfloat16"."""
    dtype: DType
    """That of its arrays: float32 for bfloat16, and 8 bits for integers of 4."""
    shape: tuple[int | None, ...] | None
    """None stands for a free size, or for a shape whose rank is known only once there are inputs."""
    size_names: tuple[str, ...]
    """What the file calls each free size, or an empty string."""
    channels_last: bool
    """Whether import moved the file's second axis to the end."""
    is_state: bool


@dataclass(frozen=True)
class StateInfo:
    """An output that a worker feeds to an input in the next run."""

    input: str
    output: str
    batch_axis: int | None
    """The axis that counts agents."""


class Ports:
    """The inputs or the outputs of a model, by index."""

    def __init__(self, kind: str, described: list[tuple[str, int, Shape | None, list[str], bool, bool]]) -> None:
        self._kind = kind
        self.types = [number for _, number, *_ in described]
        self.infos = tuple(
            TensorInfo(
                name=name,
                type=type_name(number),
                dtype=dtype_of(number),
                shape=None if shape is None else tuple(None if size < 0 else size for size in shape),
                size_names=tuple(size_names),
                channels_last=channels_last,
                is_state=is_state,
            )
            for name, number, shape, size_names, channels_last, is_state in described
        )
        self.names = [info.name for info in self.infos]
        self._indices = {name: index for index, name in enumerate(self.names)}

    def find(self, name: str) -> int:
        """As in C++, TensorFlow's "name:0" is also found as "name"."""
        for spelling in (name, f"{name}:0"):
            if spelling in self._indices:
                return self._indices[spelling]
        message = f"the model has no {self._kind} {name!r}; expected one of {quoted(self.names)}"
        raise SennetError(message, ErrorCode.INVALID_INPUT)


class Model:
    """A network that `import_onnx` or `load` has made. It never changes, and any workers and threads may share it."""

    def __init__(self, native: _native.Model) -> None:
        self._native = native
        self._inputs = Ports("input", native.inputs())
        self._outputs = Ports("output", native.outputs())

    @property
    def inputs(self) -> tuple[TensorInfo, ...]:
        return self._inputs.infos

    @property
    def outputs(self) -> tuple[TensorInfo, ...]:
        return self._outputs.infos

    @property
    def states(self) -> tuple[StateInfo, ...]:
        return tuple(
            StateInfo(self.inputs[fed].name, self.outputs[feeding].name, None if axis < 0 else axis)
            for fed, feeding, axis in self._native.states()
        )

    @property
    def defaults(self) -> dict[str, Array]:
        """What the inputs named in `keep_inputs` hold until they are set."""
        found = {name: self._native.input_default(index) for index, name in enumerate(self._inputs.names)}
        return {name: to_array(tensor) for name, tensor in found.items() if tensor}

    @property
    def constants(self) -> dict[str, Array]:
        """Outputs that never change, and named constants of up to 1 KB that no node reads."""
        return {name: to_array(tensor) for name, tensor in self._native.constants()}

    @property
    def metadata(self) -> dict[str, str]:
        """The file's metadata_props, and "onnx.producer", "onnx.opset" and "onnx.nodes"."""
        return dict(self._native.metadata())

    @property
    def warnings(self) -> list[str]:
        """What import had to say."""
        return self._native.warnings()

    @property
    def content_hash(self) -> int:
        """Tells assets apart, and equals the one that a game sees for the same asset."""
        return self._native.content_hash()

    @property
    def weight_bytes(self) -> int:
        return self._native.weight_bytes()

    def save(self, path: Path) -> None:
        """Writes the .sennet asset that a game loads. A failure leaves an existing file as it was."""
        self._native.save(path)

    def __bytes__(self) -> bytes:
        """The asset."""
        return self._native.asset()

    def __reduce__(self) -> tuple[Callable[[bytes], "Model"], tuple[bytes]]:
        return load, (bytes(self),)

    def __repr__(self) -> str:
        return f"<sennet.Model from {quoted(self._inputs.names)} to {quoted(self._outputs.names)}>"


def load(asset: Path | Bytes, *, check_hash: bool = False) -> Model:
    """Maps a .sennet file, which must then not be changed in place, or copies its contents.

    The structure is always checked. `check_hash` also reads every weight.
    """
    if isinstance(asset, bytes | bytearray | memoryview):
        return Model(_native.copy(asset, check_hash))
    return Model(_native.load(asset, check_hash))
