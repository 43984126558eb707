"""Running a Model: at once, or in steps that fit a frame."""

import math
import threading
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias, get_args

from numpy.typing import ArrayLike

from . import _native
from ._custom import CustomLayer, NativeLayer
from ._errors import ErrorCode, SennetError, number_of
from ._model import Bytes, Model
from ._outputs import Outputs
from ._tensors import Array, to_tensor

# In the order of the C++ enumerators.
Isa: TypeAlias = Literal["best", "sse4.2", "avx2", "avx512", "neon", "wasm", "neon-unfused", "unfused"]
Inputs: TypeAlias = Mapping[str, ArrayLike]


class Progress(NamedTuple):
    fraction: float
    """From 0 to 1, and never falling."""
    outputs: dict[str, Array] | None
    """What `Worker.run` would have returned, once the run is done."""

    @property
    def done(self) -> bool:
        return self.outputs is not None


class Worker:
    """Runs a model, and holds all that changes while it does. It stays usable after any error.

    Threads that share a worker take turns.

    Args:
        threads: How many work on one run, the caller's included. The results do not depend on it.
        isa: The kernel set. "unfused" gives the bits of browsers and older CPUs.
        seed: For the model's random operators.
        state_capacity: The tokens that a language model's past can hold. The default is 2,048, or the model's limit.
        data_sized_memory: Bounds the bytes for all whose size depends on data. A run that needs more fails.
        max_memory, max_loop_iterations, max_work: The limits of a run. They default to those of the `sennet` command.
    """

    def __init__(
        self,
        model: Model,
        *,
        threads: int = 1,
        isa: Isa = "best",
        seed: int = 0,
        state_capacity: int | None = None,
        data_sized_memory: int | None = None,
        custom_layers: Iterable[CustomLayer] = (),
        max_memory: int | None = None,
        max_loop_iterations: int | None = None,
        max_work: int | None = None,
    ) -> None:
        self._model = model
        self._layers = [NativeLayer(layer) for layer in custom_layers]  # The native worker only borrows them.
        options: dict[str, object] = {
            "threads": threads,
            "isa": number_of("isa", isa, get_args(Isa)),
            "seed": seed,
            "state_capacity": state_capacity,
            "data_sized_memory": data_sized_memory,
            "custom_layers": self._layers,
            "max_memory": max_memory,
            "max_loop_iterations": max_loop_iterations,
            "max_work": max_work,
        }
        self._native = _native.Worker(model._native, options)
        self._lock = threading.RLock()  # A run releases the GIL, so that does not keep other threads out.
        self._outputs = Outputs(model._outputs)
        self._has_result = False

    def run(self, inputs: Inputs | None = None, *, out: Mapping[str, Array] | None = None) -> dict[str, Array]:
        """Runs the model without the GIL, and returns its outputs by name, but for those that are state.

        An input stays set until it is given again. A C-contiguous array of the input's type is read in place by each
        run. Anything else is converted: rounded for an input of floats, and otherwise only if every value fits. A
        state's input is copied into the state. Results go into new arrays, or into those of `out`. Where a size
        depends on data, the array in `out` only needs enough room, and the result is a view of its start.
        """
        with self._lock:
            self._begin(inputs, out)
            self._native.run()
            return self._finish()

    def start(self, inputs: Inputs | None = None, *, out: Mapping[str, Array] | None = None) -> None:
        """Begins a run that `step` carries out. The inputs must stay unchanged until it is done or cancelled."""
        with self._lock:
            self._begin(inputs, out)
            self._native.start()

    def step(self, *, seconds: float | None = None, work: int | None = None) -> Progress:
        """Advances the run by at least one tile, within one of two budgets. An error ends the run.

        `work` counts about one multiply-add, and gives the same number of steps on every machine.
        """
        with self._lock:
            if seconds is not None and work is None:
                done, fraction = self._native.step(math.ceil(seconds * 1e9))
            elif work is not None and seconds is None:
                done, fraction = self._native.step_work(work)
            else:
                raise TypeError("step() takes either `seconds` or `work`")
            return Progress(fraction, self._finish() if done else None)

    def cancel(self) -> None:
        """Drops a started run. State and the random generator stay as they were before it."""
        with self._lock:
            self._native.cancel()

    def output(self, name: str) -> Array:
        """A copy of any output of the last run. That of a state shows the state as it now is."""
        with self._lock:
            index = self._model._outputs.find(name)
            if not self._has_result:
                raise SennetError(f"output {name!r} has no result: finish a run first", ErrorCode.INVALID_ARGUMENT)
            return self._outputs.copy(self._native, index)

    def reserve(self, largest: Mapping[str, Sequence[int]]) -> None:
        """Takes the memory for these shapes of the inputs, as a game would. State needs no entry."""
        ports, defaults = self._model._inputs, self._model.defaults
        shapes = {ports.find(name): shape for name, shape in largest.items()}
        for index, info in enumerate(ports.infos):
            if index not in shapes and not info.is_state and info.name not in defaults:
                raise SennetError(f"the shape of input {info.name!r} is missing", ErrorCode.INVALID_INPUT)
            shapes.setdefault(index, defaults[info.name].shape if info.name in defaults else ())
        with self._lock:
            self._has_result = False
            self._native.reserve([shapes[index] for index in sorted(shapes)])

    def _begin(self, inputs: Inputs | None, out: Mapping[str, Array] | None) -> None:
        if inputs is not None and not isinstance(inputs, Mapping):
            raise TypeError(f"expected the inputs as a dict by name, found {type(inputs).__name__}")
        ports = self._model._inputs
        # All are converted first, so that a wrong name or value changes nothing.
        tensors = {}
        for name, value in (inputs or {}).items():
            index = ports.find(name)
            tensors[index] = to_tensor(value, f"input {name!r}", ports.types[index])
        for index, tensor in tensors.items():
            self._native.set_input(index, tensor)
        self._has_result = False
        self._native.prepare()
        self._outputs.bind(self._native, out)

    def _finish(self) -> dict[str, Array]:
        self._has_result = True
        return self._outputs.collect(self._native)

    def seed(self, seed: int) -> None:
        """Restarts the random generator. Each run that completes then draws new numbers."""
        with self._lock:
            self._native.seed(seed)

    def set_random_streams(self, streams: Iterable[int]) -> None:
        """Row i of a random tensor draws from `streams[i]`, so that an agent keeps its draws in any batch."""
        with self._lock:
            self._native.set_random_streams(streams)

    def reset_state(self, row: int | None = None) -> None:
        """Sets all state, or that of one row of the batch, to zero or to its input's default."""
        with self._lock:
            if row is None:
                self._native.reset_state()
            else:
                self._native.reset_state_row(row)

    def truncate_state(self, length: int) -> None:
        """Forgets all but the first `length` tokens of state that grows, which takes no time."""
        with self._lock:
            self._native.truncate_state(length)

    def save_state(self) -> bytes:
        """The state and the random generator, which any worker of the same model restores, in a game too."""
        with self._lock:
            return self._native.save_state()

    def restore_state(self, saved: Bytes) -> None:
        """Changes nothing if it fails."""
        with self._lock:
            self._native.restore_state(saved)

    def read_state_row(self, row: int) -> bytes:
        """One agent's state, for `write_state_row` on any worker of the same model."""
        with self._lock:
            return self._native.read_state_row(row)

    def write_state_row(self, row: int, saved: Bytes) -> None:
        with self._lock:
            self._native.write_state_row(row, saved)

    def move_state_row(self, source: int, target: int) -> None:
        """Gives row `target` the state of row `source`, and resets that."""
        with self._lock:
            self._native.move_state_row(source, target)

    @property
    def model(self) -> Model:
        return self._model

    @property
    def running(self) -> bool:
        """Whether a run was started, and is neither done nor cancelled."""
        with self._lock:
            return self._native.running()

    @property
    def state_length(self) -> int:
        """The tokens that state which grows, a language model's past, holds."""
        with self._lock:
            return self._native.state_length()

    @property
    def state_capacity(self) -> int:
        """The most that it can hold, or 0 if the model has no such state."""
        with self._lock:
            return self._native.state_capacity()

    @property
    def isa(self) -> str:
        """The kernel set in use."""
        with self._lock:
            return self._native.isa()

    @property
    def threads(self) -> int:
        with self._lock:
            return self._native.threads()

    @property
    def arithmetic_version(self) -> int:
        """Equal between two workers, here or in a game, when they give equal bits for the same asset and inputs."""
        with self._lock:
            return self._native.arithmetic_version()

    @property
    def data_sized_bytes(self) -> int:
        """The most that a run so far has needed of `data_sized_memory`, with or without that bound."""
        with self._lock:
            return self._native.data_sized_bytes()

    @property
    def memory_bytes(self) -> int:
        """All that the worker holds, beside the model and the arrays."""
        with self._lock:
            return self._native.memory_bytes()
