"""Turns an ONNX file into a Model."""

import enum
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias, get_args

from numpy.typing import ArrayLike

from . import _native
from ._builder import Builder
from ._custom import CustomLayer, NativeLayer
from ._errors import number_of
from ._model import Bytes, Model, Path
from ._tensors import Tensor, to_tensor

# In the order of the C++ enumerators.
WeightFormat: TypeAlias = Literal["float32", "float16", "int8", "int4"]
QuantizeMode: TypeAlias = Literal["none", "int8", "dynamic"]


class Severity(enum.IntEnum):
    DETAIL = 0
    WARNING = 1
    ERROR = 2


class QuantizedOutput(NamedTuple):
    """An output's distance from that of the float model, measured as in `Deviation`."""

    name: str
    largest: float
    rms: float


class QuantizedLayer(NamedTuple):
    """A convolution or a matrix product. `loss` is the `rms` error of the outputs when it alone is quantized."""

    name: str
    loss: float
    is_quantized: bool


class QuantizeReport(NamedTuple):
    """What quantizing loses on the samples. The layers come from the largest loss."""

    outputs: list[QuantizedOutput]
    layers: list[QuantizedLayer]


def import_onnx(
    source: Path | Bytes | Builder,
    *,
    shapes: Mapping[str, Sequence[int | None]] | None = None,
    constants: Mapping[str, ArrayLike] | None = None,
    keep_inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    renames: Mapping[str, str] | None = None,
    any_batch: bool = False,
    states: Mapping[str, str] | None = None,
    auto_state: bool = False,
    last_logits: bool = False,
    channels_last_io: bool = False,
    prefer_size: bool = False,
    weights: WeightFormat = "float32",
    quantize: QuantizeMode = "none",
    samples: Iterable[Mapping[str, ArrayLike]] = (),
    keep_float: Sequence[str] = (),
    max_error: float | None = None,
    optimize: bool = True,
    allow_unsupported: bool = False,
    custom_layers: Iterable[CustomLayer] = (),
    follow_links: bool = False,
    read_weights: Callable[[str], Bytes] | None = None,
    on_message: Callable[[Severity, str], object] | None = None,
    on_progress: Callable[[float], object] | None = None,
    on_quantized: Callable[[QuantizeReport], object] | None = None,
    max_file_bytes: int | None = None,
    max_nodes: int | None = None,
    max_depth: int | None = None,
    max_memory: int | None = None,
    max_bake_work: int | None = None,
) -> Model:
    """Imports an ONNX file, from its path or its contents, to the asset that `sennet import` would write.

    A Builder is imported as it stands, and stays as it is.

    Names are those of the file, before `renames`. What a callback raises ends the import. The `max_` limits default
    to those of the `sennet` command.

    Args:
        shapes: Pins free sizes of inputs, in the file's axis order. None leaves a size as it is.
        constants: Turns inputs into constants. A single element fills the input's shape.
        keep_inputs: Inputs that have an initializer, and are to stay inputs with that as their default.
        outputs: Replaces the file's outputs. May name inner values.
        renames: New names for inputs and outputs.
        any_batch: Frees a first axis that the exporter fixed at 1, or fails with the node that prevents it.
        states: For each of these outputs, the input that a worker feeds it to in the next run.
        auto_state: Pairs the usual names of state, and gives a memory to recurrent layers that start from zeros.
            A language model's past becomes state that grows.
        last_logits: Computes a language model's logits only for the last token.
        channels_last_io: Makes image inputs and outputs NHWC.
        prefer_size: Leaves out what makes convolutions faster and their weights larger.
        weights: Any but "float32" rounds the weights, which changes the results.
        quantize: Makes a float model compute in 8-bit integers. "int8" needs `samples`.
        samples: Inputs like the game's, with the names, types and axes that the imported model has.
        keep_float: Nodes whose layers are not quantized.
        max_error: Leaves the layers that lose most in float32, until no output's largest error exceeds it.
        optimize: False leaves out fusion and the channels-last pass.
        allow_unsupported: Passes over failing nodes with a warning. The results are then wrong.
        follow_links: Lets symbolic links lead to weight files outside the model's folder. Only for one you trust.
        read_weights: Returns the contents of a weight file. The location comes from the model, and is untrusted.
        on_message: Gets every error and warning, and what each pass did.
        on_progress: Gets a fraction that rises from 0 to 1.
        on_quantized: Gets what quantizing lost. Asking for it takes a trial import and a few runs for each layer.
    """

    def pass_message(severity: int, text: str) -> None:
        assert on_message
        on_message(Severity(severity), text)

    def pass_report(errors: list[tuple[str, float, float]], layers: list[tuple[str, float, bool]]) -> None:
        assert on_quantized
        on_quantized(QuantizeReport([*map(QuantizedOutput._make, errors)], [*map(QuantizedLayer._make, layers)]))

    options: dict[str, object] = {
        "shapes": list((shapes or {}).items()),
        "constants": _named_tensors(constants or {}),
        "keep_inputs": _names(keep_inputs),
        "outputs": _names(outputs),
        "renames": list((renames or {}).items()),
        "any_batch": any_batch,
        "states": list((states or {}).items()),
        "auto_state": auto_state,
        "last_logits": last_logits,
        "channels_last_io": channels_last_io,
        "prefer_size": prefer_size,
        "weights": number_of("weights", weights, get_args(WeightFormat)),
        "quantize": number_of("quantize", quantize, get_args(QuantizeMode)),
        "samples": [_named_tensors(sample) for sample in samples],
        "keep_float": _names(keep_float),
        "max_error": max_error,
        "optimize": optimize,
        "allow_unsupported": allow_unsupported,
        "custom_layers": [NativeLayer(layer) for layer in custom_layers],
        "follow_links": follow_links,
        "read_weights": read_weights,
        "on_message": None if on_message is None else pass_message,
        "on_progress": on_progress,
        "on_quantized": None if on_quantized is None else pass_report,
        "max_file_bytes": max_file_bytes,
        "max_nodes": max_nodes,
        "max_depth": max_depth,
        "max_memory": max_memory,
        "max_bake_work": max_bake_work,
    }
    if isinstance(source, Builder):
        return Model(source._native.build(options))
    if isinstance(source, bytes | bytearray | memoryview):
        return Model(_native.import_bytes(source, options))
    return Model(_native.import_file(source, options))


def _names(names: Sequence[str]) -> list[str]:
    """A string is a sequence too, but nobody means its letters."""
    return [names] if isinstance(names, str) else list(names)


def _named_tensors(values: Mapping[str, ArrayLike]) -> list[tuple[str, Tensor]]:
    return [(name, to_tensor(value, f"input {name!r}")) for name, value in values.items()]
