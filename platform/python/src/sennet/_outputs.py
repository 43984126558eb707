"""How a run's results become arrays."""

from collections.abc import Mapping

import numpy as np

from . import _native
from ._errors import ErrorCode, SennetError
from ._model import Ports
from ._tensors import Array, is_widened, to_array


class Outputs:
    """Makes a worker write each result straight into an array, where its shape is known before the run."""

    def __init__(self, ports: Ports) -> None:
        self._ports = ports
        # State stays in the worker: it can be large, and copying it out would cost every run.
        self._returned = [index for index, info in enumerate(ports.infos) if not info.is_state]
        self._unplanned: set[int] = set()
        self._bound: dict[int, Array] = {}

    def bind(self, worker: _native.Worker, out: Mapping[str, Array] | None) -> None:
        """For a worker that is prepared. Those that `out` lacks get new arrays, so that earlier results stay."""
        arrays = {self._ports.find(name): array for name, array in (out or {}).items()}
        for index, array in arrays.items():
            self._check_fit(worker, index, array)
        for index in self._returned:
            if index not in arrays and (new := self._new_array(worker, index)) is not None:
                arrays[index] = new
        indices = self._bound.keys() | arrays.keys()
        self._bound = arrays
        for index in indices:
            worker.bind_output(index, arrays.get(index))

    def collect(self, worker: _native.Worker) -> dict[str, Array]:
        """After a run that has succeeded."""
        return {self._ports.names[index]: self._result(worker, index) for index in self._returned}

    def copy(self, worker: _native.Worker, index: int) -> Array:
        tensor = worker.copy_output(index)
        assert tensor, "a run that succeeds leaves every output"
        return to_array(tensor)

    def _result(self, worker: _native.Worker, index: int) -> Array:
        if index not in self._bound:
            return self.copy(worker, index)
        array, described = self._bound[index], worker.describe_output(index)
        assert described, "a run that succeeds leaves every output"
        return array if array.shape == described[1] else np.ndarray(described[1], array.dtype, array)

    def _planned_shape(self, worker: _native.Worker, index: int) -> tuple[int, ...] | None:
        """None if it may depend on data."""
        described = worker.describe_output(index)
        # A new plan shows one whose size depends on data as empty. Later it shows the last result, so remember it.
        if described is None or described[1] == (0,):
            self._unplanned.add(index)
            return None
        return None if index in self._unplanned else described[1]

    def _new_array(self, worker: _native.Worker, index: int) -> Array | None:
        shape = self._planned_shape(worker, index)
        if shape is None or is_widened(self._ports.types[index]):
            return None
        return np.empty(shape, self._ports.infos[index].dtype)

    def _check_fit(self, worker: _native.Worker, index: int, array: Array) -> None:
        info, shape = self._ports.infos[index], self._planned_shape(worker, index)
        if is_widened(self._ports.types[index]):
            problem = f"NumPy has no {info.type}"
        elif not (isinstance(array, np.ndarray) and array.flags.c_contiguous and array.flags.writeable):
            problem = "expected an array that is writable and C-contiguous"
        elif array.dtype != info.dtype:
            problem = f"found type {array.dtype}, expected {info.dtype}"
        elif shape is not None and array.shape != shape:
            problem = f"found shape {array.shape}, expected {shape}"
        else:
            return
        raise SennetError(f"output {info.name!r} cannot go to `out`: {problem}", ErrorCode.INVALID_ARGUMENT)
