"""Whether the game will compute what was trained."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._errors import ErrorCode, SennetError, quoted
from ._model import Model
from ._tensors import Array, to_array, to_tensor
from ._worker import Inputs, Worker


@dataclass(frozen=True)
class Deviation:
    """How far one output lies from the reference, over all samples.

    Equal infinities agree, and so do two NaNs. Where only one side is finite, all three errors are infinite.
    """

    absolute: float
    """The largest error."""
    largest: float
    """That error as a share of the reference's largest magnitude."""
    rms: float
    """The root mean square of the errors, as a share of that of the reference."""
    differing: int
    """How many elements are not equal. This is the figure for integers, such as a chosen action."""
    elements: int
    worst_sample: int
    """The index of the first sample that has the largest error."""

    def __str__(self) -> str:
        return (
            f"off by up to {self.absolute:.3g} ({self.largest:.3g} of its largest value, in sample "
            f"{self.worst_sample}), rms {self.rms:.3g}; {self.differing} of {self.elements} elements differ"
        )


def compare(
    model: Model | Worker,
    reference: Callable[[dict[str, Array]], object],
    samples: Inputs | Iterable[Inputs],
) -> dict[str, Deviation]:
    """Runs the model and the reference on each sample, and returns the deviation of each output by name.

    Args:
        model: A worker in its place brings its own options and state. State carries from one sample to the next.
        reference: Gets a copy of the sample, as arrays of the model's types. It returns an array if the model has one
            output, a tuple or list of them in the model's order, or a dict of those to compare. In the first two
            forms, the outputs that are state may be left out. An entry of None is not compared.
        samples: The inputs of one run, or of several.
    """
    worker = model if isinstance(model, Worker) else Worker(model)
    tallies: dict[str, _Tally] = {}
    for index, sample in enumerate([samples] if isinstance(samples, Mapping) else samples):
        inputs = _as_the_model_reads(worker.model, sample)
        worker.run(inputs)
        results = reference({name: array.copy() for name, array in inputs.items()})
        for name, result in _by_name(worker.model, results).items():
            got, expected = worker.output(name), np.asarray(result)
            if got.shape != expected.shape:
                raise _misuse(
                    f"output {name!r} of sample {index} has shape {got.shape}, the reference {expected.shape}"
                )
            tallies.setdefault(name, _Tally()).add(got, expected, index)
    if not tallies:
        raise _misuse("there is nothing to compare: no samples, or no result of the reference")
    return {name: tally.deviation() for name, tally in tallies.items()}


def _misuse(message: str) -> SennetError:
    return SennetError(message, ErrorCode.INVALID_ARGUMENT)


def _as_the_model_reads(model: Model, sample: Inputs) -> dict[str, Array]:
    """So that rounding an input is not taken for an error of the model."""
    arrays = {}
    for name, value in sample.items():
        number, shape, elements = to_tensor(value, f"input {name!r}", model._inputs.types[model._inputs.find(name)])
        arrays[name] = to_array((number, shape, elements)) if isinstance(elements, bytearray) else np.asarray(elements)
    return arrays


def _by_name(model: Model, results: object) -> dict[str, ArrayLike]:
    if isinstance(results, Mapping):
        return {name: result for name, result in results.items() if result is not None}
    listed: list[Any] = list(results) if isinstance(results, tuple | list) else [results]
    names = [info.name for info in model.outputs if len(listed) == len(model.outputs) or not info.is_state]
    if len(listed) != len(names):
        raise _misuse(f"the reference gave {len(listed)} results, expected {quoted(names)}, or a dict by name")
    return {name: result for name, result in zip(names, listed, strict=True) if result is not None}


@dataclass
class _Tally:
    largest_error: float = 0.0
    largest_value: float = 0.0
    squared_errors: float = 0.0
    squared_values: float = 0.0
    differing: int = 0
    elements: int = 0
    worst_sample: int = 0

    def add(self, got: Array, expected: Array, sample: int) -> None:
        wide_got, wide_expected = got.astype(np.float64), expected.astype(np.float64)
        # In their own types, since float64 cannot tell all 64-bit integers apart.
        differs = (got != expected) & ~(np.isnan(wide_got) & np.isnan(wide_expected))
        errors = np.abs(wide_got[differs] - wide_expected[differs])
        errors[np.isnan(errors)] = math.inf
        values = np.abs(wide_expected[np.isfinite(wide_expected)])

        if errors.max(initial=0) > self.largest_error:
            self.largest_error, self.worst_sample = float(errors.max()), sample
        self.largest_value = max(self.largest_value, float(values.max(initial=0)))
        self.squared_errors += float(np.square(errors).sum())
        self.squared_values += float(np.square(values).sum())
        self.differing += errors.size
        self.elements += got.size

    def deviation(self) -> Deviation:
        return Deviation(
            absolute=self.largest_error,
            largest=_share(self.largest_error, self.largest_value),
            rms=math.sqrt(_share(self.squared_errors, self.squared_values)),
            differing=self.differing,
            elements=self.elements,
            worst_sample=self.worst_sample,
        )


def _share(part: float, whole: float) -> float:
    if whole == 0:
        return math.inf if part else 0.0
    return part / whole
